"""Repairs of the notes that AOTAutograd rewrites when it merges inputs that share memory."""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from torch._functorch._aot_autograd import runtime_wrappers

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair

Function = Callable[..., Any]


@contextlib.contextmanager
def keeping_writes_hidden() -> Iterator[list[str]]:
    """An input that is not written should have no say in whether all writes are under no_grad."""
    changes: list[str] = []

    def of_the_written(original: Function) -> Function:
        def create(notes: Any, merged: Any, *rest: Any) -> Any:
            bases = [each[0] if isinstance(each, tuple) else None for each in merged]
            pairs = list(zip(bases, notes.input_info, strict=True))
            tracked = {base for base, info in pairs if info.mutates_data and not _is_hidden(info)}
            hidden = {base for base, info in pairs if info.requires_grad} - tracked - {None}
            if not hidden:
                return original(notes, merged, *rest)
            changes.append("no_grad")
            mended = copy.copy(notes)
            mended.input_info = [
                replace(info, mutations_under_no_grad_or_inference_mode=True)
                if base in hidden
                else info
                for base, info in pairs
            ]
            created, restrided = original(mended, merged, *rest)
            # Such a write stays in the graph, and so has no tangent.
            names = ("traced_tangents", "traced_tangents_descs", "subclass_tangent_meta")
            return replace(created, **{name: getattr(notes, name) for name in names}), restrided

        return create

    with replaced(runtime_wrappers, "create_synthetic_base_metadata", of_the_written):
        yield changes


def _is_hidden(info: Any) -> bool:
    return bool(info.mutations_under_no_grad_or_inference_mode)


@contextlib.contextmanager
def keeping_bases_of_results() -> Iterator[list[str]]:
    """The base of a view of an intermediate is counted among the results, and not the inputs."""
    changes: list[str] = []

    def is_of_intermediate(output: Any) -> bool:
        return bool(output.output_type.name.startswith("alias_of_intermediate"))

    def untouched(original: Function) -> Function:
        def create(notes: Any, merged: Any, *rest: Any) -> Any:
            outputs = notes.output_info
            if not any(map(is_of_intermediate, outputs)):
                return original(notes, merged, *rest)
            changes.append("base")
            mended = copy.copy(notes)
            mended.output_info = [
                replace(each, base_idx=None) if is_of_intermediate(each) else each
                for each in outputs
            ]
            created, restrided = original(mended, merged, *rest)
            for i, each in enumerate(outputs):
                if is_of_intermediate(each):
                    created.output_info[i] = each
            return created, restrided

        return create

    with replaced(runtime_wrappers, "create_synthetic_base_metadata", untouched):
        yield changes


switches = for_callers(
    repair(
        "synthetic_base",
        "forgets no_grad",
        "merged inputs that share memory, and let autograd see the write to their base, though "
        "it is made under `no_grad`",
        keeping_writes_hidden,
    ),
    repair(
        "synthetic_base",
        "renumbers a result's base",
        "merged inputs that share memory, and renumbered the base of a returned view as if it "
        "were an input, though it is another result",
        keeping_bases_of_results,
    ),
)
