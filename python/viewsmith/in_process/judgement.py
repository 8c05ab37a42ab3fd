"""The one comparison behind `watch` and `assert_matches_eager`."""

from __future__ import annotations

import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from viewsmith.in_process.compare import KINDS, Difference, Tolerance, as_tensor, compare
from viewsmith.in_process.observation import Observation, Seen
from viewsmith.in_process.precision import Coarser, Higher, Precision
from viewsmith.in_process.rounding import Doubt
from viewsmith.unchecked import some_of

Rerun = Callable[[Precision], Observation]

_COARSER_RUNS = 8


@dataclass
class Judgement:
    differences: list[Difference] = field(default_factory=list)  # worst first
    omissions: list[str] = field(default_factory=list)
    error: Exception | None = None  # what the compiled code raised


def judge(
    expected: Observation, actual: Observation, rerun: Rerun | None, tolerance: Tolerance
) -> Judgement:
    """`rerun` repeats the eager run. Without it, or if the user gave one, the tolerance decides."""
    doubts: dict[Difference, Doubt | None] = {
        difference: values and Doubt(*values)
        for difference, values in compare(expected, actual, tolerance)
    }
    unsure: list[str] = []
    for precision in () if tolerance.is_given else _precisions():
        if not rerun or not any(doubt or it.kind == "shape" for it, doubt in doubts.items()):
            break
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")
                other = rerun(precision).places()
        except Exception:  # not every operator runs in every precision; that excuses nothing
            continue
        unsure += _drop_excused(doubts, expected, other, isinstance(precision, Higher))
    judgement = Judgement(sorted(doubts, key=lambda it: KINDS.index(it.kind)))
    if unsure:
        judgement.omissions.append(
            f"{some_of(unsure)} cannot be judged: eager's own result changes as much with "
            "rounding, with uninitialised memory or from run to run"
        )
    return judgement


def _precisions() -> Iterator[Precision]:
    """The cheapest that is likely to settle it comes first."""
    yield (first := Coarser(0))
    others = map(Coarser, range(1, _COARSER_RUNS if first.has_changed_something else 0))
    yield from itertools.islice(others, 1)
    yield Higher()
    yield from others


def _drop_excused(
    doubts: dict[Difference, Doubt | None],
    expected: Observation,
    other: dict[str, Seen],
    is_higher: bool,
) -> list[str]:
    """Gives the names of those whose excuse could hide a real error."""
    unsure, wanted = [], expected.places()
    for difference, doubt in list(doubts.items()):
        want, seen = wanted.get(difference.name), other.get(difference.name)
        if want is None or seen is None or seen.values is None:
            continue
        if doubt:
            doubt.weigh(as_tensor(seen.values), is_higher)
            if not doubt.is_excused:
                continue
        elif difference.kind != "shape" or is_higher or seen.shape == want.shape:
            continue
        del doubts[difference]
        if doubt is None or doubt.is_large:
            unsure.append(difference.name)
    return unsure
