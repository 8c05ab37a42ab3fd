"""Python values and names as a program spells them."""

from __future__ import annotations

import keyword
import math
import re
from collections import Counter
from collections.abc import Iterable

import torch

from viewsmith.capturing.errors import CaptureError

DTYPES = {
    getattr(torch, name)
    for name in (
        *("bool", "uint8", "int8", "int16", "int32", "int64"),
        *("float16", "bfloat16", "float32", "float64"),
    )
}
_RESERVED = {"aten", "torch", "float", "self", "inputs", "forward", "__debug__"}
_RESERVED |= {"complex", "main", "pathlib", "saved"}


class Names:
    """Gives out names that a program may bind, each once."""

    def __init__(self, taken: Iterable[str] = ()) -> None:
        self._taken = {*_RESERVED, *keyword.kwlist, *taken}
        self._counts: Counter[str] = Counter()

    def like(self, wanted: str) -> str:
        name = _stem(wanted)
        if name in self._taken:
            return self.numbered(name)
        self._taken.add(name)
        return name

    def numbered(self, wanted: str) -> str:
        stem = _stem(wanted)
        while True:
            self._counts[stem] += 1
            name = f"{stem}_{self._counts[stem]}"
            if name not in self._taken:
                self._taken.add(name)
                return name


def _stem(wanted: str) -> str:
    stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
    return stem if stem[:1].isalpha() else f"tensor_{stem}".rstrip("_")


def number(value: complex) -> str:
    if isinstance(value, complex):
        return f"complex({number(value.real)}, {number(value.imag)})"
    if isinstance(value, float) and not math.isfinite(value):
        sign = "-" if math.copysign(1, value) < 0 else ""
        return sign + ("torch.nan" if math.isnan(value) else "torch.inf")
    return repr(value)


def constant(value: object) -> str:
    """An argument that is neither a tensor nor a list."""
    if value is None or isinstance(value, bool):
        return repr(value)
    if isinstance(value, (int, float)):
        return number(int(value) if isinstance(value, int) else float(value))
    if isinstance(value, complex):
        return number(value)
    if isinstance(value, torch.device):
        return constant(value.type)
    if isinstance(value, (torch.dtype, torch.layout, torch.memory_format)):
        return str(value)
    if isinstance(value, str):
        return '"' + re.sub(r'[\x00-\x1f\x7f"\\]', lambda m: f"\\x{ord(m[0]):02x}", value) + '"'
    raise CaptureError(f"a program cannot pass a {type(value).__name__} to an operator")


def numbers(values: torch.Tensor) -> list[str]:
    """The elements of a vector, each with enough digits to give it back."""
    exact = values.tolist()
    if values.dtype == torch.float64 or not values.is_floating_point():
        return [number(value) for value in exact]
    short = [float(f"{value:.6g}") for value in exact]
    enough = (torch.tensor(short, dtype=values.dtype) == values).tolist()
    return [
        number(brief if suffices else float(f"{value:.9g}"))
        for value, brief, suffices in zip(exact, short, enough, strict=True)
    ]


def comment(text: str) -> str:
    return "# " + "".join(letter if letter.isprintable() else " " for letter in text).strip()
