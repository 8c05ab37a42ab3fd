"""How viewsmith says that a result covers less than it seems to."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence


class UncheckedWarning(UserWarning):
    """The result holds, but leaves out what the message names."""


def warn_unchecked(omissions: Iterable[str], stacklevel: int = 3) -> None:
    """Blames the line that called the function that calls this."""
    for omission in omissions:
        warnings.warn(omission, UncheckedWarning, stacklevel=stacklevel)


def some_of(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3} more" if len(names) > 3 else "")
