"""Records what a caller can see of one call, in the form of `viewsmith run --json`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from viewsmith.plugin import ALL_DTYPES
from viewsmith.worker.channel import Message

_DTYPES = {getattr(torch, name) for name in ALL_DTYPES}


class MalformedError(Exception):
    """A result, or an argument after the call, is not a plain tensor on the run's device."""


def _find_flaw(tensor: torch.Tensor, device: torch.device) -> str | None:
    if type(tensor) is not torch.Tensor:
        return f"is of type {type(tensor).__name__}"
    if tensor.device != device:
        return f"is on {tensor.device}, and not on {device}"
    if tensor.is_nested or tensor.layout != torch.strided:
        return "is nested" if tensor.is_nested else f"has the layout {tensor.layout}"
    if tensor.dtype not in _DTYPES:
        return f"has the dtype {tensor.dtype}"
    if tensor.is_neg() or tensor._is_zerotensor():
        return "does not hold its values in memory: it is a lazy negation or zero"
    return None


class Watch:
    """Made before a call, because the call may resize or replace its arguments' storages."""

    def __init__(self, arguments: Sequence[torch.Tensor], device: str) -> None:
        self._device = torch.empty(0, device=device).device  # "cuda" becomes "cuda:0"
        self.arguments: list[torch.Tensor] = []
        # Holding a storage keeps its address from being given to another.
        self._storages: list[torch.UntypedStorage] = []
        self._numbers: dict[int, int] = {}
        self._lengths: list[int] = []
        self.add(arguments)

    def add(self, arguments: Sequence[torch.Tensor]) -> None:
        """Those of one more call."""
        self.arguments += arguments
        for argument in arguments:
            self._storage_number(argument)
        self._lengths += [storage.nbytes() for storage in self._storages[len(self._lengths) :]]

    def require_plain(self, outputs: Sequence[torch.Tensor]) -> None:
        for part, tensors in (("input", self.arguments), ("output", outputs)):
            for i, tensor in enumerate(tensors):
                if flaw := _find_flaw(tensor, self._device):
                    raise MalformedError(f"{part} {i} {flaw}")

    def observe(self, outputs: Sequence[torch.Tensor]) -> Message:
        self.require_plain(outputs)
        return {
            "status": "ok",
            "inputs": [self._describe(tensor) for tensor in self.arguments],
            "outputs": [self._describe(tensor) for tensor in outputs],
            "storages": [_to_hex(self._storages[i], n) for i, n in enumerate(self._lengths)],
        }

    def _storage_number(self, tensor: torch.Tensor) -> int:
        storage = tensor.untyped_storage()
        if storage._cdata not in self._numbers and storage.nbytes():
            # A runtime may wrap one buffer twice, as two calls of from_numpy do.
            for number, other in enumerate(self._storages):
                if other.nbytes() == storage.nbytes() and other.data_ptr() == storage.data_ptr():
                    return number
        number = self._numbers.setdefault(storage._cdata, len(self._storages))
        if number == len(self._storages):
            self._storages.append(storage)
        return number

    def _describe(self, tensor: torch.Tensor) -> Message:
        with torch.no_grad():  # autograd refuses any use of some views
            values = tensor.detach().flatten().tolist()
        if tensor.is_floating_point():
            values = [value if math.isfinite(value) else repr(value) for value in values]
        return {
            "dtype": str(tensor.dtype).partition(".")[2],
            "size": tensor.size(),
            "stride": tensor.stride(),
            "offset": tensor.storage_offset(),
            "storage": self._storage_number(tensor),
            "values": values,
            "requires_grad": tensor.requires_grad,
        }


def _to_hex(storage: torch.UntypedStorage, length: int) -> str:
    as_bytes = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    return bytes(as_bytes[:length].tolist()).hex()
