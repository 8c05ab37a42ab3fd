"""Keeps a call away from the caller's objects: by copying them, or else by putting them back."""

from __future__ import annotations

import copy
from collections.abc import Container, Iterable
from typing import Any

import torch

from viewsmith.command import InputError
from viewsmith.in_process.precision import Precision
from viewsmith.in_process.replicas import Replicator
from viewsmith.state import tensors
from viewsmith.state.reach import Surroundings
from viewsmith.state.slots import Slots
from viewsmith.state.tensors import has_memory, is_plain, layout_of, storage_key

Memo = dict[Any, Any]


def copy_call(
    fn: object, args: object, world: Surroundings, precision: Precision | None = None
) -> tuple[Any, Any, list[torch.Tensor]]:
    """Copies of both, and every tensor that was copied for them.

    Code cannot be copied, so what it refers to stays shared, with all that aliases it.
    """
    memo: Memo = dict(world.ambient.objects)
    shared = {storage_key(each) for each in world.ambient.tensors.values() if has_memory(each)}
    given = [each for each in world.given.tensors.values() if has_memory(each)]
    memo |= {id(each): each for each in given if storage_key(each) in shared}
    replicator = Replicator(precision, memo)
    replicas = {id(each): (each, replicator.copy(each)) for each in given if is_plain(each)}
    seeded = set(memo)
    try:
        for tensor, replica in replicas.values():
            if replica is not tensor:
                vars(replica).update(copy.deepcopy(vars(tensor), memo))
                if tensor.is_leaf:
                    replica.grad = copy.deepcopy(tensor.grad, memo)
        fn, args = copy.deepcopy((fn, args), memo)
    except Exception as error:
        raise InputError(
            f"cannot copy {_uncopyable(world) or 'the function and its arguments'}, and each run "
            f"needs its own: {type(error).__name__}: {error}"
        ) from error
    copied = [it for key, it in memo.items() if key not in seeded and isinstance(it, torch.Tensor)]
    return fn, args, copied


def _uncopyable(world: Surroundings) -> str:
    for name, leaf in world.given.leaves.items():
        try:
            if not is_plain(leaf):
                copy.deepcopy(leaf)
        except Exception:
            return name
    return ""


def is_array(value: object) -> bool:
    return type(value).__module__ == "numpy" and type(value).__name__ == "ndarray"


class SavedMemory:
    """The bytes and layouts of tensors and arrays that were not copied."""

    def __init__(self) -> None:
        self.storages: dict[int, tuple[torch.UntypedStorage, torch.Tensor]] = {}
        self._tensors: list[tuple[torch.Tensor, torch.UntypedStorage, tensors.Layout, bool]] = []
        self._arrays: list[tuple[Any, Any]] = []

    def add(self, values: Iterable[Any]) -> None:
        for value in values:
            if is_array(value) and value.flags.writeable:
                self._arrays.append((value, value.copy()))
            elif has_memory(value):
                storage = value.untyped_storage()
                if storage._cdata not in self.storages:
                    self.storages[storage._cdata] = storage, tensors.bytes_of(storage).clone()
                self._tensors.append((value, storage, layout_of(value), value.requires_grad))

    def restore(self) -> None:
        for array, before in self._arrays:
            array[...] = before
        for storage, before in self.storages.values():
            tensors.restore_bytes(storage, before)
        for tensor, storage, layout, required_grad in self._tensors:
            tensors.restore_layout(tensor, storage, layout)
            if tensor.requires_grad and not required_grad and tensor._base is None:
                tensor.detach_()


def changed_slots(before: Surroundings, known: Container[int]) -> dict[tuple[int, int], Slots]:
    """Of the objects whose ids are `known`, the slots that now hold something else."""
    now = before.given.slots_now() | before.ambient.slots_now()
    return {
        key: old
        for key, old in before.slots.items()
        if key[0] in known and (key not in now or not _same(old.items, now[key].items))
    }


def _same(old: dict[Any, Any], new: dict[Any, Any]) -> bool:
    return len(old) == len(new) and all(
        (a[0] is b[0] or (isinstance(a[0], int) and a[0] == b[0])) and a[1] is b[1]
        for a, b in zip(old.items(), new.items(), strict=True)
    )
