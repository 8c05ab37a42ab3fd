"""The differences between two observations."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import torch

from viewsmith.in_process.observation import Observation, Seen, former_name
from viewsmith.state.tensors import Layout
from viewsmith.unchecked import some_of

KINDS = ("exception", "shape", "value", "input", "storage", "alias", "gradient", "layout")

Values = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # expected, actual, and where they differ


@dataclass(frozen=True)
class Difference:
    kind: str
    name: str  # of the place: "output[1]", "args[0]" or "gradient of args[0]"; may be empty
    text: str
    is_identity: bool = False  # two tensors have become one object

    def __str__(self) -> str:
        return f"{self.kind}: {self.text}"


@dataclass(frozen=True)
class Tolerance:
    rtol: float | None = None
    atol: float | None = None

    @property
    def is_given(self) -> bool:
        return self.rtol is not None or self.atol is not None

    def outside(self, want: torch.Tensor, have: torch.Tensor) -> torch.Tensor:
        if not (want.is_floating_point() or want.is_complex()):
            return have != want
        rtol, atol = torch.testing._comparison.default_tolerances(want)
        if want.element_size() == 1:  # float8 has no arithmetic
            want, have = want.float(), have.float()
        if not self.is_given:  # else a tensor of small values could never be wrong
            atol *= min(1.0, float(want.abs().nan_to_num(0, 0).max()))
        rtol = rtol if self.rtol is None else self.rtol
        atol = atol if self.atol is None else self.atol
        distance = (want - have).abs()
        if distance.sum().isfinite():  # the usual case, at a third of the cost
            return distance > want.abs().mul_(rtol).add_(atol)
        return ~torch.isclose(have, want, rtol, atol, equal_nan=True)


_EXACT = Tolerance(0, 0)


def compare(
    expected: Observation, actual: Observation, tolerance: Tolerance
) -> Iterator[tuple[Difference, Values | None]]:
    """A difference that rounding might account for comes with its values."""
    wanted, got = (run.inputs | run.outputs | run.gradients for run in (expected, actual))
    for name, want in expected.passed.items():
        have = actual.passed.get(name)
        if have and not (_stays(want, wanted.get(name)) and _stays(have, got.get(name))):
            wanted[former_name(name)], got[former_name(name)] = want, have
    if missing := [name for name in wanted if name not in got]:
        yield Difference("shape", "", f"expected {some_of(missing)}, got nothing there"), None
    if extra := [name for name, have in got.items() if have.is_tensor and name not in wanted]:
        yield Difference("shape", "", f"got {some_of(extra)}, expected nothing there"), None
    names = [name for name in wanted if name in got]
    wanted_owners, got_owners = _owners(expected, wanted, names), _owners(actual, got, names)
    first_of_object: dict[int, str] = {}
    for name in names:
        want, have = wanted[name], got[name]
        if want.shape != have.shape:
            yield _expected("shape", name, want.shape, have.shape), None
            continue
        yield from _wrong_values(name, expected, want.values, have.values, tolerance)
        if want.layout and have.layout:
            owner, found = wanted_owners[name], got_owners[name]
            twin = first_of_object.setdefault(have.identity, name)
            if owner != found:
                text = f"{name}: expected in the memory of {owner}, but in that of {found}"
                yield Difference("alias", name, text), None
            elif wanted[twin].identity != want.identity:
                text = f"{name}: expected a tensor of its own, but it is the same object as {twin}"
                yield Difference("alias", name, text, is_identity=True), None
            with_offset = want.storage in expected.owners
            placed = [_placement_text(it, with_offset) for it in (want.layout, have.layout)]
            if placed[0] != placed[1]:
                yield _expected("layout", name, *placed), None
            if want.requires_grad and not have.requires_grad:
                yield Difference("gradient", name, f"{name}: no longer requires grad"), None
        elif want.layout or have.layout:
            text = f"{name}: only one of the two is a strided tensor with its own memory"
            yield Difference("shape", name, text), None
    for owner, before in expected.hidden.items():
        if owner in actual.hidden and not torch.equal(before, after := actual.hidden[owner]):
            text = f"outside every argument, the storage of {owner} has byte "
            yield (
                Difference("storage", owner, text + describe_first(before, after, before != after)),
                None,
            )


def as_tensor(values: Any) -> torch.Tensor:
    return torch.as_tensor(values).detach().resolve_conj().resolve_neg()


def _expected(kind: str, name: str, want: str, have: str) -> Difference:
    return Difference(kind, name, f"{name}: expected {want}, got {have}")


def _stays(passed: Seen, now: Seen | None) -> bool:
    return now is not None and now.identity == passed.identity


def _owners(run: Observation, seen: dict[str, Seen], names: Iterable[str]) -> dict[str, str]:
    """For each tensor in memory, the first that has its storage."""
    first = {storage: f"the caller's {name}" for storage, name in run.owners.items()}
    return {
        name: first.setdefault(storage, name)
        for name in names
        if (storage := seen[name].storage) is not None
    }


def _placement_text(layout: Layout, with_offset: bool) -> str:
    """A stride at size 1 places no element. A compiler may choose the offset in its own memory."""
    pairs = zip(*layout[:2], strict=True)
    strides = ", ".join(str(stride) if size > 1 else "_" for size, stride in pairs)
    return f"stride [{strides}]" + (f" offset {layout[2]}" if with_offset else "")


def _wrong_values(
    name: str, expected: Observation, want: Any, have: Any, tolerance: Tolerance
) -> Iterator[tuple[Difference, Values | None]]:
    is_output, is_gradient = name in expected.outputs, name in expected.gradients
    kind = "value" if is_output else "gradient" if is_gradient else "input"
    if not isinstance(want, torch.Tensor | float | complex):
        if want != have:
            yield _expected(kind, name, repr(want), repr(have)), None
        return
    want, have = as_tensor(want), as_tensor(have)
    if want.element_size() > 1 and torch.equal(want, have):
        return
    is_exact = name in expected.unwritten
    wrong = (_EXACT if is_exact else tolerance).outside(want, have)
    if wrong.any():
        values = want, have, wrong
        yield Difference(kind, name, name + describe_first(*values)), None if is_exact else values


def describe_first(want: torch.Tensor, have: torch.Tensor, wrong: torch.Tensor) -> str:
    """Such as "[0, 1]: expected 3.0, got 0.0 (2 of 6 differ)"."""
    position = wrong.flatten().view(torch.uint8).argmax()
    index = tuple(int(each) for each in torch.unravel_index(position, wrong.shape))
    return (
        f"{list(index) if index else ''}: expected {want[index].item()}, got {have[index].item()} "
        f"({int(wrong.count_nonzero())} of {wrong.numel()} differ)"
    )
