"""Gives a program plainer arguments: made-up values, small sizes, and dtypes that we model."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import torch

from viewsmith.capturing.givens import Given, Memory, by_memory
from viewsmith.foreign.program import Program
from viewsmith.state.tensors import bytes_of, layout_of

_MOST_DISTINCT = 61
_MODELLED = {
    "uint16": torch.int16,
    "uint32": torch.int32,
    "uint64": torch.int64,
    "complex64": torch.float64,
    **dict.fromkeys(("float8_e4m3fn", "float8_e5m2"), torch.int8),
}


def _with_givens(program: Program, change: Callable[[Given], Given]) -> Program:
    changed = {given: change(given) for given in dict.fromkeys(it for _, it in program.parameters)}
    return replace(program, parameters=[(name, changed[it]) for name, it in program.parameters])


def _shuffled(count: int, period: int, seed: int) -> torch.Tensor:
    """Numbers below `period`, each as seldom as may be, and in no order if there are three."""
    generator = torch.Generator().manual_seed(seed)
    while True:
        numbers = torch.randperm(count, generator=generator) % period
        steps = numbers.diff()
        if count < 3 or period < 2 or ((steps > 0).any() and (steps < 0).any()):
            return numbers


def _made_up(old: torch.Tensor, seed: int, most: int | None, keeps_special: bool) -> torch.Tensor:
    """For a vector. It keeps what operators may demand: signs, ranges, and distinct indices."""
    count = len(old)
    if old.dtype == torch.bool:
        new = _shuffled(count, 2, seed)
        return old if keeps_special and len(old.unique()) == 1 else new.bool()
    if old.is_complex():
        parts = _made_up(torch.view_as_real(old).flatten(), seed, most, keeps_special)
        return torch.view_as_complex(parts.view(-1, 2))
    wide = old.to(torch.float64)
    if old.is_floating_point():
        new = (_shuffled(count, _MOST_DISTINCT, seed) + 1 + seed % 3).to(torch.float64)
        if wide.abs().nan_to_num().max() <= 1 and (keeps_special or count > _MOST_DISTINCT):
            new /= 64
        if (wide < 0).any():
            new *= 1 - 2 * _shuffled(count, 2, seed + 1)
    else:
        is_distinct = len(wide.unique()) == count
        period = min(int(wide.abs().max()) + 1, most or count + 1)
        new = _shuffled(count, max(period, count if is_distinct else 1), seed).to(torch.float64)
        new += 1 if wide.min() > 0 and period > count else 0  # it may be a divisor
    if keeps_special:
        new = torch.where((wide == 0) | (wide.abs() == 1) | ~wide.isfinite(), wide, new)
    return new.to(old.dtype)


def with_made_up_values(
    program: Program, chosen: Collection[Memory], keeps_special: bool = False
) -> Iterator[Program]:
    """Forms that differ in how far their integers reach, since those may be indices.

    With `keeps_special`, each 0, 1, -1, infinity and NaN stays where it is.
    """
    lengths = {length for _, given in program.parameters for length in given.layout[0] if length}
    for most in (None, *sorted(lengths, reverse=True)[:4], 1):
        memories = {}
        for seed, (memory, givens) in enumerate(by_memory(program.parameters).items()):
            if memory in chosen and len(memory.data):
                dtype = max((each.dtype for each in givens), key=lambda it: it.is_floating_point)
                data = torch.zeros_like(memory.data)
                end = len(data) - len(data) % dtype.itemsize
                old = memory.data[:end].view(dtype)
                data[:end] = _made_up(old, seed, most, keeps_special).view(torch.uint8)
                # A mask of zeros and ones would otherwise pass for made up.
                varies = len(old) > 8 and not torch.equal(data, data.roll(dtype.itemsize))
                is_same = keeps_special and varies and torch.equal(data, memory.data)
                memories[memory] = Memory(data, is_made_up=not is_same)
        yield _with_memories(program, memories)


def _with_memories(program: Program, new: Mapping[Memory, Memory]) -> Program:
    return _with_givens(program, lambda it: replace(it, memory=new.get(it.memory, it.memory)))


def _holding(given: Given, tensor: torch.Tensor) -> Given:
    memory = Memory(bytes_of(tensor.untyped_storage()), given.memory.is_made_up)
    return replace(given, memory=memory, layout=layout_of(tensor))


def _packed(values: torch.Tensor, offset: int) -> torch.Tensor:
    """With no gaps, and its dimensions in the same order."""
    dense = values.clone()
    pool = torch.zeros(offset + dense.numel(), dtype=torch.float32).to(dense.dtype)
    return pool.as_strided(dense.shape, dense.stride(), offset).copy_(dense)


def with_lengths(program: Program, lengths: Mapping[int, int], keeps_offsets: bool) -> Program:
    """Each length that is a key becomes its value, in the inputs and in the calls' arguments.

    Inputs that share memory stay as they are.
    """
    alone = {it[0] for it in by_memory(program.parameters).values() if len(it) == 1}

    def cropped(given: Given) -> Given:
        if given not in alone:
            return given
        size, _, offset = given.layout
        values = given.values()[tuple(slice(lengths.get(each, each)) for each in size)]
        return _holding(given, _packed(values, min(offset, 1) if keeps_offsets else 0))

    def shorter(leaf: Any) -> Any:
        return lengths.get(leaf, leaf) if type(leaf) is int else leaf

    calls = tuple(
        call if call.operator == "torch.tensor" else call.with_leaves(shorter)
        for call in program.calls
    )
    return replace(_with_givens(program, cropped), calls=calls)


def length_changes(program: Program) -> Iterator[dict[int, int]]:
    """The boldest first."""
    lengths = {length for _, given in program.parameters for length in given.layout[0]}
    for call in program.calls:
        if call.operator != "torch.tensor":
            lists = [each for each in call.args if isinstance(each, list | tuple)]
            lengths |= {each for items in lists for each in items if type(each) is int}
    long = sorted((each for each in lengths if each > 2), reverse=True)
    yield dict.fromkeys(long, 2)
    yield {each: 2 + rank for rank, each in enumerate(reversed(long))}
    for length in long:
        for shorter in dict.fromkeys((2, 3, 4, 8, 16, length // 2)):
            if 2 <= shorter < length:
                yield {length: shorter}


def without_grad(program: Program) -> Program:
    calls = tuple(replace(call, mode="") for call in program.calls)
    return replace(_with_givens(program, lambda given: replace(given, grad="")), calls=calls)


def with_modelled_dtypes(program: Program) -> Program:
    """Each foreign dtype becomes one of ours that is as wide."""

    def modelled(leaf: Any) -> Any:
        if not isinstance(leaf, torch.dtype):
            return leaf
        return _MODELLED.get(str(leaf).removeprefix("torch."), leaf)

    calls = tuple(call.with_leaves(modelled) for call in program.calls)
    changed = _with_givens(program, lambda given: replace(given, dtype=modelled(given.dtype)))
    return replace(changed, calls=calls)
