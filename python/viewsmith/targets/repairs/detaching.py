"""Repairs for a write through `detach`, which shares an input's memory and not its history."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._functorch._aot_autograd import collect_metadata_analysis
from torch.utils._pytree import tree_leaves

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair
from viewsmith.targets.repairs.layouts import plain_layout
from viewsmith.worker.calling import copies_of
from viewsmith.worker.effects import printed_lines

Function = Callable[..., Any]


@contextlib.contextmanager
def hiding_detached_writes() -> Iterator[list[str]]:
    """A write that leaves an input's history as it was counts as one under no_grad."""
    changes: list[str] = []
    histories: list[tuple[object, object]] = []

    def note_history(original: Function) -> Function:
        def to_functional(value: object) -> object:
            functional = original(value)
            if (history := getattr(functional, "grad_fn", None)) is not None:
                histories.append((functional, history))
            return functional

        return to_functional

    def or_detached(original: Function) -> Function:
        def is_hidden(tensor: torch.Tensor) -> bool:
            if original(tensor):
                return True
            now = tensor.grad_fn
            if is_kept := any(x is tensor and now is old for x, old in histories):
                changes.append("write")
            return is_kept

        return is_hidden

    test = "are_all_mutations_under_no_grad_or_inference_mode"
    with (
        replaced(collect_metadata_analysis, "to_fun", note_history),
        replaced(collect_metadata_analysis, test, or_detached),
    ):
        yield changes


def _aliases_with_own_history(
    function: Function, inputs: Sequence[torch.Tensor]
) -> dict[int, tuple[int, Any]]:
    """By result: the input whose memory it has, and its layout. From a run on copies."""
    copies = copies_of(inputs)
    try:
        with printed_lines():
            results = tree_leaves(function(*copies))
    except RuntimeError:  # the copies are not views of one another
        return {}
    found = {}
    for i, result in enumerate(results):
        base = result if result._base is None else result._base
        sharers = [j for j, each in enumerate(copies) if torch._C._is_alias_of(result, each)]
        if sharers and result.requires_grad and all(base is not each for each in copies):
            found[i] = (sharers[0], plain_layout(result))
    return found


def _cloning(function: Function, positions: tuple[int, ...]) -> Function:
    def forward(*inputs: torch.Tensor) -> Any:
        results = function(*inputs)
        if isinstance(results, torch.Tensor):
            return results.clone()
        return tuple(each.clone() if i in positions else each for i, each in enumerate(results))

    return forward


@contextlib.contextmanager
def keeping_new_histories() -> Iterator[list[str]]:
    """The graph returns a clone of such a result, which is then moved to the input's memory."""
    changes: list[str] = []

    def with_clones(original: Function) -> Function:
        def compile_(function: Function, **options: Any) -> Any:
            if getattr(function, "__module__", "").startswith("torch."):  # as cond does
                return original(function, **options)
            compiled: dict[tuple[int, ...], Function] = {}

            def call(*inputs: torch.Tensor) -> Any:
                aliases = _aliases_with_own_history(function, inputs)
                if (positions := tuple(aliases)) not in compiled:
                    cloning = _cloning(function, positions) if positions else function
                    compiled[positions] = original(cloning, **options)
                changes.extend("result" for _ in aliases)  # even if it now raises, as eager may
                results = compiled[positions](*inputs)
                for i, (sharer, layout) in aliases.items():
                    tree_leaves(results)[i].data = inputs[sharer].detach().as_strided(*layout)
                return results

            return call

        return compile_

    with replaced(torch, "compile", with_clones):
        yield changes


switches = for_callers(
    repair(
        "output_aliases",
        "drops a detached alias's history",
        "rebuilt a result as a view of the input whose memory it has, though it is detached from "
        "that input and has gained a history of its own by a write",
        keeping_new_histories,
    ),
    repair(
        "write_back",
        "lets autograd see a detached write",
        "copied an input's new value into it with gradients enabled, though it was written only "
        "through `detach`",
        hiding_detached_writes,
    ),
)
