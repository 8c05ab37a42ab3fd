"""All that a caller sees after a call, kept so that putting state back does not change it."""

from __future__ import annotations

import contextlib
from collections.abc import Container, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from viewsmith.in_process.copies import is_array
from viewsmith.state.reach import VALUES
from viewsmith.state.tensors import (
    Layout,
    bytes_of,
    bytes_under,
    has_memory,
    is_dense,
    layout_of,
    storage_key,
)


@dataclass(frozen=True)
class Seen:
    identity: int
    shape: str
    values: Any  # a dense tensor, or a plain value; None if there is none to see
    is_tensor: bool = False
    storage: int | None = None  # and the layout, of a tensor that has elements in memory
    layout: Layout | None = None
    requires_grad: bool = False


@dataclass(frozen=True)
class Observation:
    passed: dict[str, Seen]  # the tensors that were there before, wherever they are now
    inputs: dict[str, Seen]  # what each place holds now
    outputs: dict[str, Seen]
    owners: dict[int, str]  # for each of the caller's storages, the first tensor on it
    hidden: dict[str, torch.Tensor]  # Memory.hidden_bytes(), by owner
    gradients: dict[str, Seen] = field(default_factory=dict)  # their values, and no layout
    unwritten: Container[str] = ()  # inputs that must keep their very bits

    def places(self) -> dict[str, Seen]:
        former = {former_name(name): seen for name, seen in self.passed.items()}
        return self.inputs | self.outputs | self.gradients | former


def former_name(name: str) -> str:
    return f"the former {name}"


def see(leaves: Mapping[str, Any], restored: Container[int]) -> dict[str, Seen]:
    """`restored` has the storages whose bytes are about to be put back."""
    return {name: _see(leaf, restored) for name, leaf in leaves.items()}


def see_gradients(gradients: Mapping[str, torch.Tensor]) -> dict[str, Seen]:
    """A gradient's layout and aliasing promise nothing."""
    return {
        name: replace(seen, identity=0, storage=None, layout=None, requires_grad=False)
        for name, seen in see(gradients, ()).items()
    }


def _see(leaf: Any, restored: Container[int]) -> Seen:
    if not isinstance(leaf, torch.Tensor):
        if isinstance(leaf, VALUES):
            return Seen(id(leaf), type(leaf).__name__, leaf)
        if type(leaf).__module__ == "numpy" and hasattr(leaf, "shape"):
            values = None
            with contextlib.suppress(TypeError):  # PyTorch lacks its dtype
                values = torch.as_tensor(leaf.copy())
            return Seen(
                id(leaf), f"{leaf.dtype}{list(leaf.shape)} in NumPy", values, is_array(leaf)
            )
        return Seen(id(leaf), type(leaf).__name__, None)
    if leaf.is_nested or torch.nn.parameter.is_lazy(leaf):
        return Seen(id(leaf), f"{leaf.dtype} of no fixed size", None, True)
    shape = f"{leaf.dtype}{list(leaf.shape)} on {leaf.device}"
    if leaf.is_meta or leaf.numel() == 0:
        return Seen(id(leaf), shape, None, True)
    values = leaf.detach()
    if not has_memory(leaf):
        dense = values.dequantize() if leaf.is_quantized else values.to_dense()
        return Seen(id(leaf), shape, dense.clone(), True)
    values = values.clone() if storage_key(leaf) in restored else values
    return Seen(
        id(leaf), shape, values, True, storage_key(leaf), layout_of(leaf), leaf.requires_grad
    )


class Memory:
    """The caller's storages, which a call may take away from the tensors that were on them."""

    def __init__(self, tensors: Mapping[str, torch.Tensor]) -> None:
        self.owners: dict[int, str] = {}
        self._storages: dict[str, torch.UntypedStorage] = {}
        self._hidden: dict[str, torch.Tensor] = {}  # true for each byte outside every tensor
        filled: set[str] = set()  # most are, and a mask would double their memory
        for name, tensor in tensors.items():
            if not has_memory(tensor):
                continue
            storage = tensor.untyped_storage()
            owner = self.owners.setdefault(storage._cdata, name)
            if owner == name:
                self._storages[name] = storage
            if is_dense(tensor) and tensor.nbytes == storage.nbytes():
                filled.add(owner)
            if owner in filled:
                self._hidden.pop(owner, None)
                continue
            if owner == name:
                self._hidden[name] = torch.ones(storage.nbytes(), dtype=torch.bool, device="cpu")
            bytes_under(tensor, self._hidden[owner]).fill_(False)
        self._hidden = {owner: mask for owner, mask in self._hidden.items() if mask.any()}

    def hidden_bytes(self) -> dict[str, torch.Tensor]:
        """Each storage as it is now, with -1 for each byte that a tensor showed or that is gone."""
        found = {}
        for owner, hidden in self._hidden.items():
            now = bytes_of(self._storages[owner])[: len(hidden)]
            padded = torch.full(hidden.shape, -1, dtype=torch.int16, device="cpu")
            padded[: len(now)] = now
            found[owner] = padded.masked_fill_(~hidden, -1)
        return found
