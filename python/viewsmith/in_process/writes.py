"""Finds the elements of arguments that no operator writes, which no rounding can change."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from viewsmith.state.tensors import bytes_under, has_memory, storage_key


class WriteLog(TorchDispatchMode):
    """An operator that writes to a tensor is taken to write all of it."""

    supports_higher_order_operators = True

    def __init__(self, tensors: Iterable[torch.Tensor]) -> None:
        super().__init__()
        self._untouched = {
            storage_key(each): torch.ones(
                each.untyped_storage().nbytes(), dtype=torch.bool, device="cpu"
            )
            for each in tensors
        }

    def untouched(self, tensor: torch.Tensor) -> torch.Tensor:
        """True for each such element."""
        return bytes_under(tensor, self._untouched[storage_key(tensor)]).all(-1).to(tensor.device)

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        for tensor in pytree.tree_leaves(_written(func, args, kwargs or {})):
            if has_memory(tensor) and storage_key(tensor) in self._untouched:
                bytes_under(tensor, self._untouched[storage_key(tensor)]).fill_(False)
        return result


def _written(func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> object:
    # Batch norm's schema hides that it writes, and a higher-order operator has none.
    if not isinstance(func, torch._ops.OpOverload) or "batch_norm" in func.name():
        return args, kwargs
    declared = func._schema.arguments
    given = dict(zip((each.name for each in declared), args, strict=False)) | dict(kwargs)
    return [given.get(it.name) for it in declared if it.alias_info and it.alias_info.is_write]
