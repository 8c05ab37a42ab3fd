"""Which bytes of its storage a tensor covers, even if its sizes are symbolic."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch


def _number(value: Any) -> int:
    """Without a guard, if it is symbolic."""
    return value if isinstance(value, int) else int(value.node.hint)


def plain_layout(tensor: torch.Tensor) -> tuple[list[int], list[int], int]:
    size, stride = ([_number(n) for n in each] for each in (tensor.shape, tensor.stride()))
    return size, stride, _number(tensor.storage_offset())


def _bytes_at(width: int, size: Sequence[Any], stride: Sequence[Any], offset: Any) -> set[int]:
    found = {width * _number(offset) + i for i in range(width)}
    for n, step in zip(map(_number, size), map(_number, stride), strict=True):
        found = {byte + width * step * i for byte in found for i in range(n)}
    return found


def bytes_of(tensor: torch.Tensor) -> set[int]:
    return _bytes_at(tensor.element_size(), *plain_layout(tensor))


def reach_outside(as_strided: Mapping[str, Any]) -> set[int]:
    """The bytes that a call with these arguments reaches, and its tensor does not."""
    tensor, offset = as_strided["self"], as_strided.get("storage_offset")
    offset = tensor.storage_offset() if offset is None else offset
    reach = _bytes_at(tensor.element_size(), as_strided["size"], as_strided["stride"], offset)
    return reach - bytes_of(tensor)
