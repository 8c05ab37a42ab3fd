"""Changes a part of PyTorch for the length of a `with`."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def replaced(holder: object, name: str, make: Callable[[Any], Any]) -> Iterator[None]:
    """Sets an attribute to `make(original)`. Raises if this release has no such attribute."""
    original = getattr(holder, name)
    # A class may hold a descriptor, such as a staticmethod, or inherit the attribute.
    is_class = isinstance(holder, type)
    stored = vars(holder).get(name) if is_class else original
    setattr(holder, name, make(original))
    try:
        yield
    finally:
        if is_class and stored is None:
            delattr(holder, name)
        else:
            setattr(holder, name, stored)


def require(holder: object, *names: str) -> None:
    """Raises now for what is reached only within a compile, where that would go unnoticed."""
    for name in names:
        getattr(holder, name)
