"""Adds guards that torch.compile lacks: each compiles anew if a call's arguments lie otherwise."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair
from viewsmith.targets.repairs.layouts import bytes_of, plain_layout

Function = Callable[..., Any]
Tensors = Sequence[torch.Tensor]


def _shares(x: torch.Tensor, y: torch.Tensor) -> bool:
    return bool(x.untyped_storage()._cdata == y.untyped_storage()._cdata)


def _aliasing(inputs: Tensors) -> object:
    return [
        (x is y, _shares(x, y), _shares(x, y) and bytes_of(x).isdisjoint(bytes_of(y)))
        for x, y in itertools.combinations(inputs, 2)
    ]


def _places_in_shared_memory(inputs: Tensors) -> object:
    """Of those that AOTAutograd may replace by their base."""
    return [
        (x.storage_offset(), x._base is not None and plain_layout(x._base))
        for x in inputs
        if any(y is not x and _shares(x, y) for y in inputs)
    ]


def _offsets(inputs: Tensors) -> object:
    return [(x.storage_offset(), x.untyped_storage().nbytes()) for x in inputs]


@contextlib.contextmanager
def _guarding(describe: Callable[[Tensors], object]) -> Iterator[list[str]]:
    changes: list[str] = []

    def with_a_guard(original: Function) -> Function:
        def compile_(function: Function, **options: Any) -> Function:
            compiled = original(function, **options)
            if getattr(function, "__module__", "").startswith("torch."):  # as cond does
                return compiled
            seen: list[object] = []

            def call(*inputs: torch.Tensor) -> Any:
                seen.append(describe(inputs))
                if seen[1:] and seen[-1] != seen[-2]:
                    changes.append("guard")
                    # Unlike a reset, this keeps the sizes that Dynamo has seen.
                    torch._dynamo.eval_frame.remove_from_cache(function)
                return compiled(*inputs)

            return call

        return compile_

    with replaced(torch, "compile", with_a_guard):
        yield changes


switches = for_callers(
    repair(
        "guards",
        "miss other aliasing",
        "reused a graph for arguments that share memory in another way than those it was made for",
        lambda: _guarding(_aliasing),
    ),
    repair(
        "guards",
        "miss other places in a shared base",
        "reused a graph that has the places of its arguments in their common base built in, for "
        "arguments that lie elsewhere",
        lambda: _guarding(_places_in_shared_memory),
    ),
    repair(
        "guards",
        "miss another offset",
        "reused a graph that depends on where an argument lies in its storage, for one that lies "
        "elsewhere",
        lambda: _guarding(_offsets),
    ),
)
