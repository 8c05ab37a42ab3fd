"""Tells a wrong value from one that is only rounded otherwise."""

from __future__ import annotations

import torch

# How far a result may lie from eager's, in units of how far another precision moved eager's own.
_ROOM = 4.0
_RTOL_IF_INEXACT = 1e-4  # for approximate kernels; PyTorch holds its own compiler to this
_LARGE = 0.05  # of the largest element: past this, rounding could hide a real error
_ENOUGH_DECISIONS = 0.75
_MOST = torch.finfo(torch.float32).max


class Doubt:
    """The elements of one result that are outside the tolerance, and what may excuse them."""

    def __init__(self, want: torch.Tensor, have: torch.Tensor, wrong: torch.Tensor) -> None:
        self._shape, self._positions = want.shape, wrong.flatten().nonzero()[:, 0]
        self._is_decision = not (want.is_floating_point() or want.is_complex())
        self._dtype = _widest(want.dtype)
        self._want, self._have = self._suspects(want), self._suspects(have)
        self._error = _distance(self._want, self._have)
        if self._is_decision:  # two int64 may be one float64
            self._error.clamp_(min=1)
        self._noise = torch.zeros_like(self._error)
        self._large = 0.0 if self._is_decision else _LARGE * _largest(want)

    def weigh(self, other: torch.Tensor, is_higher: bool) -> None:
        """`other` is the same result of an eager run in another precision."""
        if other.shape != self._shape:
            self._noise.fill_(torch.inf)
            return
        moved = _distance(self._want, other := self._suspects(other))
        if is_higher and not self._is_decision:
            # A cast that copies in one precision and not in the other changes what code means. So
            # a large move counts only if it leads to the compiled value, and only for that element.
            is_large = moved > self._large
            agrees = _distance(other, self._have) * _ROOM < self._error
            moved = moved.masked_fill(is_large, 0).masked_fill(is_large & agrees, torch.inf)
        self._noise = self._noise.maximum(moved)

    @property
    def is_excused(self) -> bool:
        if self._is_decision:  # such as an index, which a near tie flips in some runs only
            return _most(self._error <= self._noise)
        # An element that turns NaN or infinite excuses itself, and no other.
        noise = float(self._noise.nan_to_num(posinf=0).max())
        allowed = self._want.abs().nan_to_num_(0, 0).mul_(_RTOL_IF_INEXACT if noise else 0)
        is_near = self._error <= allowed.clamp_(min=min(_ROOM * noise, _MOST))
        if not (is_near | (self._noise == torch.inf)).all():
            return False
        # A large error comes from a flipped decision, and a flip elsewhere does not excuse it.
        large = (self._error > max(self._large, _RTOL_IF_INEXACT)).nonzero()[:, 0]
        return _most(self._error[large] <= _ROOM * self._noise[large])

    @property
    def is_large(self) -> bool:
        """Whether an excuse leaves the result as good as unchecked."""
        return bool(self._error.max() > max(self._large, _RTOL_IF_INEXACT))

    def _suspects(self, values: torch.Tensor) -> torch.Tensor:
        return values.flatten().index_select(0, self._positions).to("cpu", self._dtype)


def _most(holds: torch.Tensor) -> bool:
    return int(holds.count_nonzero()) >= _ENOUGH_DECISIONS * holds.numel()


def _widest(dtype: torch.dtype) -> torch.dtype:
    """One that holds the distances between values of `dtype`."""
    if dtype.is_complex:
        return torch.complex128
    return torch.float32 if dtype.is_floating_point and dtype.itemsize <= 4 else torch.float64


def _distance(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    distance = (first - second).abs()
    if distance.sum().isfinite():
        return distance
    same = (first == second) | (first.isnan() & second.isnan())
    return distance.nan_to_num(torch.inf, torch.inf).masked_fill(same, 0)


def _largest(values: torch.Tensor) -> float:
    return float(values.to(_widest(values.dtype)).abs().nan_to_num_(0, 0).max())
