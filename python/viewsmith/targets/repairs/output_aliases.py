"""Repairs of how AOTAutograd rebuilds results that are views."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch._aot_autograd import collect_metadata_analysis, runtime_wrappers
from torch._subclasses.functional_tensor import FunctionalTensorMode

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import repair
from viewsmith.targets.repairs.layouts import plain_layout

aten = torch.ops.aten
Function = Callable[..., Any]


@contextlib.contextmanager
def replaying_views_on_their_input() -> Iterator[list[str]]:
    """Gets an input back from the base that it was merged into, before its views are replayed."""
    changes: list[str] = []
    starts: dict[int, tuple[object, Any]] = {}  # by the id of a sequence of views

    def note_starts(original: Function) -> Function:
        def create(metadata: Any, merged: Any, inputs: Any, *rest: Any, **keywords: Any) -> Any:
            for output in metadata.output_info:
                is_view = output.output_type.name == "alias_of_input"
                if is_view and isinstance(merged[output.base_idx], tuple):
                    views = output.view_meta_sequence
                    starts[id(views)] = (views, plain_layout(inputs[output.base_idx]))
            return original(metadata, merged, inputs, *rest, **keywords)

        return create

    def start_there(original: Function) -> Function:
        def replay(base: Any, like: Any, grad: bool, views: Any = None, **keywords: Any) -> Any:
            if (
                views is not None
                and id(views) in starts
                and plain_layout(base) != starts[id(views)][1]
            ):
                changes.append("view")
                base = base.as_strided(*starts[id(views)][1])
            return original(base, like, grad, views, **keywords)

        return replay

    with (
        replaced(runtime_wrappers, "create_synthetic_base_metadata", note_starts),
        replaced(runtime_wrappers, "gen_alias_from_base", start_there),
    ):
        yield changes


@contextlib.contextmanager
def following_set() -> Iterator[list[str]]:
    """Lets an intermediate that `set_` has made a view of an input count as such a view."""
    changes: list[str] = []
    inputs: list[object] = []

    def note_input(original: Function) -> Function:
        def to_functional(value: object) -> object:
            functional = original(value)
            inputs.append(getattr(functional, "elem", None))
            return functional

        return to_functional

    def is_input(wrapper: torch.Tensor) -> bool:
        return any(wrapper is each for each in inputs)

    def share_storage(original: Function) -> Function:
        def dispatch(mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            result = original(mode, func, types, args, kwargs)
            is_analysis = mode._allow_token_discovery  # and not the tracing of the graph
            is_set = func in (aten.set_.source_Tensor, aten.set_.default)
            if is_analysis and is_set and not is_input(args[0].elem):
                changes.extend("set_" for _ in args[1:])
                with mode:
                    source = args[1] if args[1:] else args[0].new_empty(0)
                torch._functionalize_unsafe_set(args[0], source)  # type: ignore[attr-defined]
            return result

        return dispatch

    def for_inputs_only(original: Function) -> Function:
        return lambda wrapper: original(wrapper) and is_input(wrapper)

    with (
        replaced(collect_metadata_analysis, "to_fun", note_input),
        replaced(FunctionalTensorMode, "__torch_dispatch__", share_storage),
        replaced(torch, "_functionalize_was_storage_changed", for_inputs_only),
    ):
        yield changes


@contextlib.contextmanager
def replaying_only_on_bases() -> Iterator[list[str]]:
    """From 2.16, a result that lies as another does is rebuilt from that one."""
    changes: list[str] = []

    def unless_a_view(original: Function) -> Function:
        def is_same(view: Any, base: Any) -> bool:
            if not original(view, base):
                return False
            if not base.is_base_tensor():
                changes.append("view")
            return bool(base.is_base_tensor())

        return is_same

    with replaced(collect_metadata_analysis, "has_same_metadata", unless_a_view):
        yield changes


switches = [
    repair(
        "output_aliases",
        "replays views twice",
        "rebuilt a result from another by replaying all its views, though an in-place view had "
        "already changed that other result",
        replaying_only_on_bases,
    ),
    repair(
        "output_aliases",
        "ignores set_",
        "returned a tensor in new memory, though `set_` has made it a view of an input",
        following_set,
    ),
    repair(
        "synthetic_base",
        "replays views on the base",
        "merged inputs that share memory into their base, and then rebuilt a returned view of one "
        "of them from that base, as if it were the input",
        replaying_views_on_their_input,
    ),
]
