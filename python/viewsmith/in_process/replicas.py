"""Copies of tensors that keep their strides, offsets, aliasing and need of a gradient."""

from __future__ import annotations

import copy
from collections.abc import Iterable
from typing import Any

import torch

from viewsmith.in_process.precision import Precision
from viewsmith.state.tensors import elements_of, is_plain, layout_of, storage_key
from viewsmith.worker.calling import with_history


class Replicator:
    """Unlike deepcopy alone, keeps a view a view and a parameter on its shared storage."""

    def __init__(self, precision: Precision | None = None, memo: dict[Any, Any] | None = None):
        self.storages: dict[int, torch.UntypedStorage] = {}  # the copies, by the originals' keys
        self._precision = precision
        self._memo = {} if memo is None else memo
        self._dtypes: dict[int, tuple[torch.dtype, torch.dtype]] = {}  # before and after converting

    def copy_all(self, values: Iterable[Any]) -> list[Any]:
        return [self.copy(each) if isinstance(each, torch.Tensor) else each for each in values]

    def copy(self, tensor: torch.Tensor) -> torch.Tensor:
        if id(tensor) not in self._memo:
            with torch.inference_mode(tensor.is_inference()), torch.enable_grad():
                self._memo[id(tensor)] = self._make(tensor)
        return self._memo[id(tensor)]

    def _make(self, tensor: torch.Tensor) -> torch.Tensor:
        size, stride, offset = layout_of(tensor)
        base = tensor._base
        if is_plain(base) and _manner(base) == _manner(tensor):
            return self.copy(base).as_strided(size, stride, offset)
        storage, dtype = self._memory_for(tensor)
        replica = torch.empty(0, dtype=dtype, device=tensor.device)
        replica.set_(storage, offset, size, stride)
        torch._C._set_conj(replica, tensor.is_conj())
        torch._C._set_neg(replica, tensor.is_neg())
        if isinstance(tensor, torch.nn.Parameter):
            return torch.nn.Parameter(replica, tensor.requires_grad)
        if tensor.is_leaf:
            return replica.requires_grad_(tensor.requires_grad)
        return with_history(replica)

    def _memory_for(self, tensor: torch.Tensor) -> tuple[torch.UntypedStorage, torch.dtype]:
        key, original = storage_key(tensor), tensor.untyped_storage()
        if key not in self.storages and self._precision is None:
            self.storages[key] = copy.deepcopy(original, self._memo)
        elif key not in self.storages and self._precision is not None:
            converted = self._precision.convert(elements_of(original, tensor.dtype))
            self.storages[key] = converted.untyped_storage()
            self._dtypes[key] = tensor.dtype, converted.dtype
        before, after = self._dtypes.get(key, (tensor.dtype, tensor.dtype))
        if before != tensor.dtype and self.storages[key].nbytes() != original.nbytes():
            raise NotImplementedError("a storage with two dtypes has no other precision")
        return self.storages[key], after if before == tensor.dtype else tensor.dtype


def _manner(tensor: torch.Tensor) -> tuple[object, ...]:
    flags = tensor.requires_grad, tensor.is_conj(), tensor.is_neg()
    return storage_key(tensor), tensor.dtype, flags
