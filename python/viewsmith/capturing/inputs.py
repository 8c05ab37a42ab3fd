"""The tensors that captured code finds and does not make, as they were before it ran."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field

import torch

from viewsmith.capturing import spelling
from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.givens import Given, Memory, Parameters
from viewsmith.state.tensors import restore_bytes, restore_layout, storage_key


def require_plain(tensor: torch.Tensor, name: str, devices: Container[str] = ("cpu",)) -> None:
    if type(tensor).__torch_dispatch__ is not torch.Tensor.__torch_dispatch__:
        fault = f"is a {type(tensor).__name__}"
    elif tensor.device.type not in devices:
        fault = f"is on {tensor.device}"
    elif tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        fault = "is sparse, nested or quantized"
    else:
        return
    raise CaptureError(f"{name} {fault}; a program has only dense tensors on the CPU")


def require_input(tensor: torch.Tensor, name: str) -> None:
    require_plain(tensor, name)
    if tensor.is_conj() or tensor.is_neg():
        raise CaptureError(f"{name} is a conjugate or negative view; pass it resolved")


@dataclass
class Input:
    tensor: torch.Tensor
    given: Given

    @property
    def name(self) -> str:
        return self.given.name


@dataclass
class Block:
    """A storage, its bytes before the run, and the inputs on it."""

    storage: torch.UntypedStorage
    before: Memory
    inputs: list[Input] = field(default_factory=list)


class Inputs:
    def __init__(self, names: spelling.Names) -> None:
        self._names = names
        self._blocks: dict[int, Block] = {}
        self._by_object: dict[int, Input] = {}
        self.parameters: list[tuple[str, Input]] = []  # one object may be passed twice

    def add(self, tensor: torch.Tensor, wanted_name: str) -> str:
        """Makes the tensor a parameter, and gives the name that it first got."""
        name = self._names.like(wanted_name)
        if id(tensor) not in self._by_object:
            require_input(tensor, f"`{name}`")
            key = storage_key(tensor)
            if key not in self._blocks:
                self._blocks[key] = Block(tensor.untyped_storage(), Memory.copy_of(tensor))
            block = self._blocks[key]
            block.inputs.append(Input(tensor, Given.of(name, tensor, block.before)))
            self._by_object[id(tensor)] = block.inputs[-1]
        self.parameters.append((name, self._by_object[id(tensor)]))
        return self._by_object[id(tensor)].name

    def require_separate_storages(self) -> None:
        """Two calls of torch.from_numpy can put two storages on one piece of memory."""
        blocks = [block for block in self._blocks.values() if block.storage.nbytes()]
        blocks.sort(key=lambda block: block.storage.data_ptr())
        for low, high in zip(blocks, blocks[1:], strict=False):
            if low.storage.data_ptr() + low.storage.nbytes() > high.storage.data_ptr():
                raise CaptureError(
                    f"`{low.inputs[0].name}` and `{high.inputs[0].name}` share memory but not a "
                    "storage; make one a view of the other"
                )

    def restore(self) -> None:
        for block in self._blocks.values():
            restore_bytes(block.storage, block.before.data)
            for each in block.inputs:
                restore_layout(each.tensor, block.storage, each.given.layout)

    def before_the_run(self) -> Parameters:
        return [(name, each.given) for name, each in self.parameters]
