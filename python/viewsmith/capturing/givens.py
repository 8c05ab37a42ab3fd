"""A program's arguments as plain data, which no run can change."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

import torch

from viewsmith.state.tensors import Layout, bytes_of, layout_of, storage_key

# An inner tensor has a history, so unlike a leaf it may be written.
Grad = Literal["", "leaf", "inner"]


@dataclass(frozen=True, eq=False)
class Memory:
    """The bytes of a storage. Arguments alias if they have the same Memory object."""

    data: torch.Tensor
    is_made_up: bool = False

    @classmethod
    def copy_of(cls, tensor: torch.Tensor) -> Memory:
        return cls(bytes_of(tensor.untyped_storage()).clone())


@dataclass(frozen=True, eq=False)
class Given:
    name: str
    memory: Memory
    dtype: torch.dtype
    layout: Layout
    grad: Grad = ""

    @classmethod
    def of(cls, name: str, tensor: torch.Tensor, memory: Memory) -> Given:
        base = tensor if tensor._base is None else tensor._base
        grad: Grad = "" if not tensor.requires_grad else "leaf" if base.is_leaf else "inner"
        return cls(name, memory, tensor.dtype, layout_of(tensor), grad)

    def on(self, data: torch.Tensor) -> torch.Tensor:
        """A tensor with this layout on those bytes."""
        size, stride, offset = self.layout
        return torch.empty(0, dtype=self.dtype).set_(data.untyped_storage(), offset, size, stride)

    def values(self) -> torch.Tensor:
        """Not to be written."""
        return self.on(self.memory.data)


# The name of each parameter, and its argument. One object may be passed twice.
Parameters = list[tuple[str, Given]]


def parameters_of(named: Iterable[tuple[str, torch.Tensor]]) -> Parameters:
    memories: dict[int, Memory] = {}
    givens: dict[int, Given] = {}
    parameters = []
    for name, tensor in named:
        if storage_key(tensor) not in memories:
            memories[storage_key(tensor)] = Memory.copy_of(tensor)
        if id(tensor) not in givens:
            givens[id(tensor)] = Given.of(name, tensor, memories[storage_key(tensor)])
        parameters.append((name, givens[id(tensor)]))
    return parameters


def without_grad(parameters: Parameters) -> Parameters:
    plain = {given: replace(given, grad="") for _, given in parameters}
    return [(name, plain[given]) for name, given in parameters]


def by_memory(parameters: Parameters) -> dict[Memory, list[Given]]:
    groups: dict[Memory, list[Given]] = {}
    for given in dict.fromkeys(given for _, given in parameters):
        groups.setdefault(given.memory, []).append(given)
    return groups


def count_elements(parameters: Parameters) -> int:
    """In the storages."""
    groups = by_memory(parameters).items()
    return sum(len(memory.data) // givens[0].dtype.itemsize for memory, givens in groups)
