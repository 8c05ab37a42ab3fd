"""Records what a caller can see of one call, in the form of `viewsmith run --json`."""

from __future__ import annotations

import math
from collections.abc import Sequence

import torch

from viewsmith.worker.channel import Message


def flatten(result: object) -> list[torch.Tensor]:
    """The tensors that a program's function returned, in order."""
    if isinstance(result, torch.Tensor):
        return [result]
    if isinstance(result, (tuple, list)):
        return [tensor for item in result for tensor in flatten(item)]
    if result is None:
        return []
    raise TypeError(f"expected tensors, but the function returned {type(result).__name__}")


class Watch:
    """Made before a call, because the call may resize or replace its arguments' storages."""

    def __init__(self, arguments: Sequence[torch.Tensor]) -> None:
        self.arguments = arguments
        # Holding a storage keeps its address from being given to another.
        self._storages: list[torch.UntypedStorage] = []
        self._numbers: dict[int, int] = {}
        for argument in arguments:
            self._storage_number(argument)
        self._lengths = [storage.nbytes() for storage in self._storages]

    def observe(self, result: object) -> Message:
        return {
            "status": "ok",
            "inputs": [self._describe(tensor) for tensor in self.arguments],
            "outputs": [self._describe(tensor) for tensor in flatten(result)],
            "storages": [_to_hex(self._storages[i], n) for i, n in enumerate(self._lengths)],
        }

    def _storage_number(self, tensor: torch.Tensor) -> int:
        storage = tensor.untyped_storage()
        number = self._numbers.setdefault(storage._cdata, len(self._storages))
        if number == len(self._storages):
            self._storages.append(storage)
        return number

    def _describe(self, tensor: torch.Tensor) -> Message:
        values = tensor.flatten().tolist()
        if tensor.is_floating_point():
            values = [value if math.isfinite(value) else repr(value) for value in values]
        return {
            "dtype": str(tensor.dtype).partition(".")[2],
            "size": tensor.size(),
            "stride": tensor.stride(),
            "offset": tensor.storage_offset(),
            "storage": self._storage_number(tensor),
            "values": values,
        }


def _to_hex(storage: torch.UntypedStorage, length: int) -> str:
    as_bytes = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)
    return bytes(as_bytes[:length].tolist()).hex()
