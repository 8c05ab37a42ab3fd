"""Repairs of AOTAutograd's test for inputs that overlap, which it must merge if one is written."""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import repair
from viewsmith.targets.repairs.layouts import bytes_of, plain_layout, reach_outside
from viewsmith.targets.repairs.watching import Call, Repair, repairing

Meet = Callable[[torch.Tensor, torch.Tensor], bool]


def _share_a_row(x: torch.Tensor, y: torch.Tensor) -> bool:
    """PyTorch has a rule of its own for two matrices with equal strides."""
    strides = plain_layout(x)[1]
    has_rule = len(strides) == 2 and strides[1] == 1 and strides == plain_layout(y)[1]
    return has_rule and not bytes_of(x).isdisjoint(bytes_of(y))


def _share_bytes_of_two_widths(x: torch.Tensor, y: torch.Tensor) -> bool:
    return x.element_size() != y.element_size() and not bytes_of(x).isdisjoint(bytes_of(y))


@contextlib.contextmanager
def _merging(meet: Meet) -> Iterator[list[str]]:
    changes: list[str] = []

    def exactly(original: Callable[..., set[int]]) -> Callable[..., set[int]]:
        def compute(*arguments: Any) -> set[int]:
            *_, inputs, indices = arguments
            found = set(original(*arguments))
            for i, j in itertools.combinations(indices, 2):
                if len(found) < 2 and meet(inputs[i], inputs[j]):  # two bring all the others along
                    changes.append("overlap")
                    found |= {i, j}
            return found

        return compute

    with replaced(runtime_wrappers, "compute_overlapping_inputs", exactly):
        yield changes


class _Reaches(Repair):
    """Only notes the memory that each `as_strided` reaches outside its argument."""

    def __init__(self) -> None:
        super().__init__()
        self._outside: set[int] = set()

    def call(self, call: Call) -> Call:
        if call.name.startswith("as_strided"):
            self._outside |= reach_outside(call.by_name())
        return call

    def meet(self, x: torch.Tensor, y: torch.Tensor) -> bool:
        ours, theirs = bytes_of(x), bytes_of(y)
        return ours.isdisjoint(theirs) and not self._outside.isdisjoint(ours | theirs)


@contextlib.contextmanager
def _merging_what_is_reached() -> Iterator[list[str]]:
    reaches = _Reaches()
    with repairing(lambda: reaches), _merging(reaches.meet) as changes:
        yield changes


switches = [
    repair(
        "compute_overlapping_inputs",
        "misses a shared row",
        "took two matrices with equal strides for disjoint, though they share elements, so a "
        "write to one does not reach the other",
        lambda: _merging(_share_a_row),
    ),
    repair(
        "compute_overlapping_inputs",
        "ignores element sizes",
        "compared the offsets of two inputs whose elements differ in size, and took them for "
        "disjoint, though they share bytes",
        lambda: _merging(_share_bytes_of_two_widths),
    ),
    repair(
        "compute_overlapping_inputs",
        "ignores as_strided",
        "kept two inputs of one storage apart, though `as_strided` of one reaches the other",
        _merging_what_is_reached,
    ),
]
