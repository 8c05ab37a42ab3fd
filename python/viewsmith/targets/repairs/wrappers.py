"""Repairs of what AOTAutograd does around its graph."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import repair

Function = Callable[..., Any]


def _number(value: Any) -> int:
    """Without a guard, if it is symbolic."""
    return value if isinstance(value, int) else int(value.node.hint)


def _layout(tensor: torch.Tensor) -> tuple[list[int], list[int], int]:
    size, stride = ([_number(n) for n in each] for each in (tensor.shape, tensor.stride()))
    return size, stride, _number(tensor.storage_offset())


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
                    starts[id(views)] = (views, _layout(inputs[output.base_idx]))
            return original(metadata, merged, inputs, *rest, **keywords)

        return create

    def start_there(original: Function) -> Function:
        def replay(base: Any, like: Any, grad: bool, views: Any = None, **keywords: Any) -> Any:
            if views is not None and id(views) in starts and _layout(base) != starts[id(views)][1]:
                changes.append("view")
                base = base.as_strided(*starts[id(views)][1])
            return original(base, like, grad, views, **keywords)

        return replay

    with (
        replaced(runtime_wrappers, "create_synthetic_base_metadata", note_starts),
        replaced(runtime_wrappers, "gen_alias_from_base", start_there),
    ):
        yield changes


def _bytes(tensor: torch.Tensor) -> set[int]:
    size, stride, offset = _layout(tensor)
    width = tensor.element_size()
    positions = torch.arange(offset + 1 + sum(n * s for n, s in zip(size, stride, strict=True)))
    elements = positions.as_strided(size, stride, offset).flatten().tolist()
    return {element * width + i for element in elements for i in range(width)}


def are_rows_of_one_matrix(x: torch.Tensor, y: torch.Tensor) -> bool:
    """PyTorch has a rule of its own for such a pair."""
    strides = _layout(x)[1]
    return len(strides) == 2 and strides[1] == 1 and strides == _layout(y)[1]


def differ_in_width(x: torch.Tensor, y: torch.Tensor) -> bool:
    return x.element_size() != y.element_size()


@contextlib.contextmanager
def finding_overlap(suspect: Callable[[torch.Tensor, torch.Tensor], bool]) -> Iterator[list[str]]:
    """Tests byte by byte whether two inputs overlap, if they are a suspect pair."""
    changes: list[str] = []

    def exactly(original: Function) -> Function:
        def compute(*arguments: Any) -> set[int]:
            *_, inputs, indices = arguments
            found = set(original(*arguments))
            for i, j in itertools.combinations(indices, 2):
                if not {i, j} <= found and suspect(inputs[i], inputs[j]):
                    with torch.utils._python_dispatch._disable_current_modes():
                        overlap = _bytes(inputs[i]) & _bytes(inputs[j])
                    if overlap:
                        changes.append("overlap")
                        found |= {i, j}
            return found

        return compute

    with replaced(runtime_wrappers, "compute_overlapping_inputs", exactly):
        yield changes


switches = [
    repair(
        "synthetic_base",
        "replays views on the base",
        "merged inputs that share memory into their base, and then rebuilt a returned view of one "
        "of them from that base, as if it were the input",
        replaying_views_on_their_input,
    ),
    repair(
        "compute_overlapping_inputs",
        "misses a shared row",
        "took two matrices with equal strides for disjoint, though they share elements, so a "
        "write to one does not reach the other",
        lambda: finding_overlap(are_rows_of_one_matrix),
    ),
    repair(
        "compute_overlapping_inputs",
        "ignores element sizes",
        "compared the offsets of two inputs whose elements differ in size, and took them for "
        "disjoint, though they share bytes",
        lambda: finding_overlap(differ_in_width),
    ),
]
