"""Finds the tensors that a call uses by watching its operators, however it comes by them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import torch
import torch._dynamo  # else PyTorch imports it under the mode, and that calls operators
from torch.utils._python_dispatch import TorchDispatchMode

from viewsmith.state.tensors import has_memory, storage_key, tensors_in


class Probe(TorchDispatchMode):
    """Tells `found` of each tensor that is neither `known` nor the call's own, before its use."""

    supports_higher_order_operators = True

    def __init__(
        self, known: Iterable[torch.Tensor], found: Callable[[str, torch.Tensor], None]
    ) -> None:
        super().__init__()
        self.used: set[int] = set()  # ids
        self._found = found
        # A tensor that was there before the call never has the address of one that died in it.
        self._accounted = set(map(_memory_key, known))

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is not torch.ops.aten.lift_fresh.default:  # which shows a new constant
            for tensor in tensors_in((args, kwargs)):
                self.used.add(id(tensor))
                if _memory_key(tensor) not in self._accounted:
                    self._accounted.add(_memory_key(tensor))
                    self._found(str(func), tensor)
        result = func(*args, **(kwargs or {}))
        self._accounted.update(map(_memory_key, tensors_in(result)))
        return result


def _memory_key(tensor: torch.Tensor) -> int:
    return storage_key(tensor) if has_memory(tensor) else int(tensor._cdata)
