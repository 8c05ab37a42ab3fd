"""Tells a wrong value from one that is only rounded otherwise."""

from __future__ import annotations

import torch

# How far a result may lie from eager's, in units of how far another precision moved eager's own.
_ROOM = 4.0
_RTOL_IF_INEXACT = 1e-4  # for approximate kernels; PyTorch holds its own compiler to this
_LARGE = 0.05  # of the largest element: past this, rounding could hide a real error
_ENOUGH_DECISIONS = 0.75


class Doubt:
    """The elements of one result that are outside the tolerance, and what may excuse them."""

    def __init__(self, want: torch.Tensor, have: torch.Tensor, wrong: torch.Tensor) -> None:
        self._shape, self._wrong = want.shape, wrong
        self._is_decision = not (want.is_floating_point() or want.is_complex())
        self._want = self._suspects(want)
        self._error = _distance(self._want, self._suspects(have))
        if self._is_decision:  # two int64 may be one float64
            self._error.clamp_(min=1)
        self._noise = torch.zeros_like(self._error)
        self._large = 0.0 if self._is_decision else _LARGE * _largest(want)

    def weigh(self, other: torch.Tensor, is_higher: bool) -> None:
        """`other` is the same result of an eager run in another precision."""
        if other.shape != self._shape:
            self._noise.fill_(torch.inf)
            return
        moved = _distance(self._want, self._suspects(other))
        if is_higher and not self._is_decision:
            # A cast that copies in one precision and not in the other changes what code means.
            moved = moved.where((moved <= self._large) | ~self._want.isfinite(), 0)
        self._noise = self._noise.maximum(moved)

    @property
    def is_excused(self) -> bool:
        if self._is_decision:  # such as an index, which a near tie flips in some runs only
            return bool((self._error <= self._noise).double().mean() >= _ENOUGH_DECISIONS)
        steady = self._noise.isfinite()
        error, noise = self._error[steady], self._noise[steady]
        if not noise.any():
            return not error.any()
        allowed = (_RTOL_IF_INEXACT * self._want[steady].abs()).clamp(min=_ROOM * noise.max())
        return bool((error <= allowed.nan_to_num(0, 0)).all())

    @property
    def is_large(self) -> bool:
        """Whether an excuse leaves the result as good as unchecked."""
        return bool(self._error.max() > max(self._large, _RTOL_IF_INEXACT))

    def _suspects(self, values: torch.Tensor) -> torch.Tensor:
        chosen = values[self._wrong].cpu()
        return chosen.to(torch.complex128 if chosen.is_complex() else torch.float64)


def _distance(first: torch.Tensor, second: torch.Tensor) -> torch.Tensor:
    same = (first == second) | (first.isnan() & second.isnan())
    return (first - second).abs().nan_to_num(torch.inf, torch.inf).masked_fill(same, 0)


def _largest(values: torch.Tensor) -> float:
    return float(values.abs().float().nan_to_num(0, 0).max())
