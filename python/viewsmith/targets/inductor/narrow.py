"""Switches below the last graph that are so narrow that a cure names one bug.

Each yields a list, which stays empty if it has changed nothing.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import torch
from torch.fx import Node

from viewsmith.plugin import Failure, Switch
from viewsmith.targets.inductor.fallbacks import (
    around_copies,
    around_nodes,
    inductor,
    is_view,
    root,
)
from viewsmith.targets.patching import replaced

aten = torch.ops.aten

_VALUES = ("value", "input", "storage")
_SEE_STORAGE = (aten.as_strided.default, aten.as_strided_.default, aten.as_strided_scatter.default)


def narrow_switches(failure: Failure) -> Iterator[Switch]:
    if "view.dtype" in failure.source:
        yield Switch(
            "to_dtype_bitcast",
            partial(around_copies, _in_bitcast),
            kinds=(*_VALUES, "alias", "layout"),
            defect="copies the viewed tensor",
            sentence="made the operand of `view.dtype` contiguous, so the result views a copy",
        )
        yield Switch(
            "lowering",
            partial(around_nodes, _writes_other_dtype),
            kinds=_VALUES,
            defect="write through a dtype view",
            sentence="lowered an in-place call wrongly, whose memory was made with another dtype",
        )
    if "as_strided" in failure.source:
        yield Switch(
            "require_strides",
            partial(around_copies, _before_as_strided),
            kinds=(*_VALUES, "alias", "layout", "crash", "exception"),
            defect="copies a view under as_strided",
            sentence="copied a view, though `as_strided` then reads the storage around it",
        )
    for name, site in (("require_strides", _for_strides), ("realize_input", _at_the_output)):
        yield Switch(
            name,
            partial(around_copies, site),
            kinds=("alias", "layout"),
            defect="copies a returned view",
            sentence="copied a view that the graph returns, so it shares no memory with its base",
        )
    if "custom_op" in failure.source:
        yield Switch(
            "propagate_mutation",
            partial(around_copies, _among_aliased_arguments),
            kinds=_VALUES,
            defect="parts aliased arguments",
            sentence="gave an operator a copy of each of two arguments that share memory, so "
            "one copy was written back over the other",
        )
    if "_foreach_" in failure.source:
        yield Switch(
            "mutate_to",
            partial(_mutating, _without_unsafe_alias),
            kinds=_VALUES,
            defect="foreach overwrites what it reads",
            sentence="wrote a foreach call's result straight into memory that it was still reading",
        )
    yield Switch(
        "mutate_to",
        partial(_mutating, _without_swap),
        kinds=_VALUES,
        defect="swaps a realized buffer",
        sentence="gave a tensor a new buffer in place of a write, though its old one was in use",
    )
    yield Switch(
        "fusion",
        _without_weak_fusion,
        kinds=_VALUES,
        defect="write fused with earlier read",
        sentence="put a write into one loop with a read that has to see the old values",
    )
    yield Switch(
        "mutate_to",
        _with_viewed_sources_realized,
        kinds=_VALUES,
        defect="viewed source reads the destination",
        sentence="wrote a view of a value straight into the memory that the value is computed from",
    )


def _in_bitcast(node: Node, callers: set[str]) -> list[Node]:
    return [node] if "to_dtype_bitcast" in callers else []


def _is_copied_for_strides(node: Node, callers: set[str]) -> bool:
    """Once the node is lowered, and not for an operand of its own."""
    return is_view(node) and "require_strides" in callers and "call_function" not in callers


def _before_as_strided(node: Node, callers: set[str]) -> list[Node]:
    is_seen = any(user.target in _SEE_STORAGE for user in node.users)
    return [node] if is_seen and _is_copied_for_strides(node, callers) else []


def _for_strides(node: Node, callers: set[str]) -> list[Node]:
    is_returned = any(user.op == "output" for user in node.users)
    return [node] if is_returned and _is_copied_for_strides(node, callers) else []


def _at_the_output(node: Node, callers: set[str]) -> list[Node]:
    is_here = node.op == "output" and "realize_input" in callers
    return list(filter(is_view, node.all_input_nodes)) if is_here else []


def _among_aliased_arguments(node: Node, _callers: set[str]) -> list[Node]:
    if not isinstance(node.target, torch._ops.OpOverload) or node.target.namespace == "aten":
        return []
    roots: list[Node] = []
    torch.fx.map_arg((node.args, node.kwargs), lambda each: roots.append(root(each)))
    return [each for each in roots if node.target._schema.is_mutable and roots.count(each) > 1]


def _writes_other_dtype(node: Node) -> bool:
    if not isinstance(node.target, torch._ops.OpOverload) or not node.target._schema.is_mutable:
        return False
    written, made = node.all_input_nodes[0].meta.get("val"), root(node).meta.get("val")
    return getattr(written, "dtype", None) != getattr(made, "dtype", None) and is_view(node)


@contextlib.contextmanager
def _mutating(instead: Callable[[Any, Any, bool], bool]) -> Iterator[list[str]]:
    """Where `instead` says so, a write takes the safest way: through a buffer of its own."""
    changes: list[str] = []
    ir = inductor("ir")

    def around(original: Any) -> Any:
        def mutate_to(changed: Any, value: Any, unsafe_alias: bool = False, **rest: Any) -> Any:
            destination = changed.data if isinstance(changed, ir.TensorBox) else changed
            if not instead(ir, destination, unsafe_alias):
                return original(changed, value, unsafe_alias, **rest)
            changes.append("mutate_to")
            value.realize()
            ir.MutationLayoutSHOULDREMOVE.realize_into(value, destination)
            return changed

        return mutate_to

    with replaced(inductor("lowering"), "mutate_to", around):
        yield changes


def _without_unsafe_alias(_ir: Any, _destination: Any, unsafe_alias: bool) -> bool:
    return unsafe_alias


def _without_swap(ir: Any, destination: Any, _unsafe_alias: bool) -> bool:
    is_box = isinstance(destination, ir.StorageBox) and not destination.is_input_buffer()
    return is_box and isinstance(destination.data, ir.Buffer)


@contextlib.contextmanager
def _with_viewed_sources_realized() -> Iterator[list[str]]:
    changes: list[str] = []
    ir, lowering = inductor("ir"), inductor("lowering")

    def around(original: Any) -> Any:
        def mutate_to(changed: Any, value: Any, *more: Any, **rest: Any) -> Any:
            is_viewed = isinstance(value, ir.TensorBox) and isinstance(value.data, ir.BaseView)
            if is_viewed and changed.get_read_names() & value.get_read_names():
                changes.append("mutate_to")
                value = lowering.clone(value)
                value.realize()
            return original(changed, value, *more, **rest)

        return mutate_to

    with replaced(lowering, "mutate_to", around):
        yield changes


@contextlib.contextmanager
def _without_weak_fusion() -> Iterator[list[str]]:
    changes: list[str] = []

    def around(original: Any) -> Any:
        def fusable_weak_dep(*arguments: Any) -> bool:
            if original(*arguments):
                changes.append("fusable_weak_dep")
            return False

        return fusable_weak_dep

    with replaced(inductor("scheduler").Scheduler, "fusable_weak_dep", around):
        yield changes
