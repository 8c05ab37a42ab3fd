"""Random operands for one call, and the statements of `inputs()` that build them."""

from __future__ import annotations

import itertools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch

T = TypeVar("T")
Number = bool | int | float

INTEGERS = [torch.uint8, torch.int8, torch.int16, torch.int32, torch.int64]
FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
DTYPES = [torch.bool, *INTEGERS, *FLOATS]
EDGE_INTEGERS = [
    127,
    128,
    -128,
    -129,
    255,
    256,
    -255,
    -256,
    300,
    2049,
    65504,
    70000,
    2**31,
    2**40 + 1,
    -(2**63),
]
EDGE_FLOATS = [
    0.1,
    -0.0,
    2.7,
    255.5,
    65519.0,
    1e5,
    3e38,
    1e39,
    1e-7,
    1e-41,
    math.inf,
    -math.inf,
    math.nan,
]


@dataclass(frozen=True)
class Pool:
    """A literal whose storage operands are laid on."""

    name: str
    dtype: torch.dtype
    length: int


@dataclass(frozen=True)
class Operand:
    name: str
    dtype: torch.dtype
    size: list[int]
    stride: list[int]
    offset: int
    pool: Pool

    @property
    def rank(self) -> int:
        return len(self.size)

    def extent(self, dim: int) -> int:
        """The size of a dimension, which may be out of range."""
        return self.size[dim] if -self.rank <= dim < self.rank else 1


def spell(value: object) -> str:
    """A value as a program writes it."""
    if isinstance(value, Operand):
        return value.name
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, float) and not math.isfinite(value):
        return str(value).replace("inf", "torch.inf").replace("nan", "torch.nan")
    return f'"{value}"' if isinstance(value, str) else str(value)


def reach(size: Sequence[int], stride: Sequence[int]) -> int:
    """How many elements of storage a layout spans."""
    return (
        0 if 0 in size else 1 + sum((n - 1) * step for n, step in zip(size, stride, strict=False))
    )


class Operands:
    """Each case has its own temper: it may mix dtypes, alias operands, or make mistakes."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        self.careless = self.chance(0.3)
        self.mixed = self.chance(0.35)
        self.aliased = self.chance(0.25)
        self.rough = self.chance(0.3)
        self.coarse = self.chance(0.5)
        self.main_dtype = self.pick(DTYPES)
        self.statements: list[str] = []
        self.made: list[Operand] = []

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, choices: Sequence[T]) -> T:
        return self.rng.choice(choices)

    def between(self, low: int, high: int) -> int:
        return self.rng.randint(low, max(low, high))

    def slips(self) -> bool:
        """Whether to get the next choice wrong."""
        return self.careless and self.chance(0.2)

    def prefer(self, dtypes: Sequence[torch.dtype]) -> None:
        if not self.slips():
            self.main_dtype = self.pick(dtypes)

    def dtype(self) -> torch.dtype:
        return self.pick(DTYPES) if self.mixed and self.chance(0.6) else self.main_dtype

    def usually(self, dtype: torch.dtype) -> torch.dtype:
        return self.pick(DTYPES) if self.slips() else dtype

    def length(self) -> int:
        return self.pick([0, 1, 1, 1, 2, 2, 2, 2, 2, 3, 3, 3, 3, 4])

    def size(self, ranks: Sequence[int] = (0, 1, 1, 2, 2, 2, 3, 3, 4, 4, 5)) -> list[int]:
        rank = self.between(0, 4) if self.slips() else self.pick(ranks)
        size = [self.length() for _ in range(rank)]
        while math.prod(max(n, 1) for n in size) > 32:
            size[self.rng.randrange(rank)] = self.between(1, 2)
        if rank and math.prod(size) <= 4 and self.chance(0.05):
            size[-1] = self.between(16, 70)  # PyTorch's vector loops need a long row
        return size

    def about(self, size: Sequence[int]) -> list[int]:
        """That size, but for a slip."""
        if not self.slips():
            return list(size)
        return self.pick(
            [[*size, 1], [1, *size], list(size[1:]), [*size[:-1], self.length()], [0], self.size()]
        )

    def broadcastable(self, size: Sequence[int]) -> list[int]:
        if self.chance(0.55):
            return self.about(size)
        return self.about(
            [1 if self.chance(0.3) else n for n in size[self.between(0, len(size)) :]]
        )

    def integer(self, low: int, high: int) -> int:
        """From that range, but for a slip."""
        return (
            self.pick([low - 1, high + 1, low - 3, high + 3])
            if self.slips()
            else self.between(low, high)
        )

    def dim(self, rank: int) -> int:
        return self.integer(-max(rank, 1), max(rank, 1) - 1)

    def dims(self, rank: int, count: int | None = None) -> list[int]:
        count = self.between(0, max(rank, 1)) if count is None else count
        chosen = self.rng.sample(range(max(rank, 1)), min(count, max(rank, 1)))
        chosen = [
            self.dim(rank) if self.slips() else dim - max(rank, 1) * self.chance(0.3)
            for dim in chosen
        ]
        return [*chosen, self.dim(rank)] if self.slips() else chosen

    def element(self, dtype: torch.dtype) -> Number:
        if dtype == torch.bool:
            return self.chance(0.5)
        if dtype.is_floating_point:
            if self.rough and self.coarse:  # at the edge of exactness
                return self.between(-3, 3) * self.pick([1, 1, 0.5, 1 / torch.finfo(dtype).eps])
            if self.rough:
                return (
                    self.pick(EDGE_FLOATS)
                    if self.chance(0.1)
                    else self.rng.gauss(0, 1) * 10 ** self.between(-1, 3)
                )
            return self.between(-2, 8) / self.pick([1, 1, 2])
        limits = torch.iinfo(dtype)
        if self.rough:
            return self.pick(
                [limits.min, limits.max, max(limits.min, -1), self.between(limits.min, limits.max)]
            )
        return self.between(max(limits.min, -3), 6) or self.pick([0, 1, 2, 3, 4, 5])

    def scalar(self) -> Number:
        if self.rough and self.chance(0.6):
            return self.pick([*EDGE_INTEGERS, *EDGE_FLOATS])
        if self.slips():
            return self.pick([256, -256, 2**17, 2**32, 2.0**17, 2.0**130, -1])
        dtype = (
            self.dtype()
            if self.chance(0.7)
            else self.pick([torch.bool, torch.int64, torch.float64])
        )
        return self.element(dtype)

    def strides(self, size: Sequence[int]) -> list[int]:
        """Contiguous, permuted, channels-last, gapped, expanded or overlapping."""
        order = list(range(len(size)))[::-1]
        if self.chance(0.4):
            self.rng.shuffle(order)
        elif len(size) >= 4 and self.chance(0.6):
            order = [1, *order[:-2], 0]
        gapped, expanded, overlapping, odd = (self.chance(p) for p in (0.25, 0.12, 0.04, 0.3))
        strides, step = [0] * len(size), 1
        for dim in order:
            if expanded and self.chance(0.5):
                continue
            if gapped and step < 24 and self.chance(0.5):
                step += self.pick([1, step])
            strides[dim] = self.between(0, 9) if odd and size[dim] <= 1 else step
            step *= max(size[dim] - overlapping, 1)
        return strides

    def tensor(
        self,
        size: Sequence[int],
        dtype: torch.dtype | None = None,
        values: Callable[[], Number] | None = None,
    ) -> Operand:
        """`values` is asked for the elements in row-major order."""
        chosen = dtype or self.dtype()
        if self.aliased and self.made and self.chance(0.15 if values else 0.7):
            alias = self._alias(self.pick(self.made), list(size), chosen)
            if alias:
                return alias
        stride, offset = self.strides(size), self.pick([0, 0, 0, 1, 2, 5])
        spare = self.between(4, 16) if self.aliased else self.pick([0, 0, 3])
        elements = [self.element(chosen) for _ in range(offset + reach(size, stride) + spare)]
        if values:
            for position in itertools.product(*map(range, size)):
                elements[
                    offset + sum(i * step for i, step in zip(position, stride, strict=True))
                ] = values()
        pool = Pool(f"pool{len(self.made)}", chosen, len(elements))
        self.statements.append(f"{pool.name} = torch.tensor({spell(elements)}, dtype={chosen})")
        return self._view(pool, list(size), stride, offset)

    def result_of(
        self, name: str, arguments: dict[str, object]
    ) -> list[tuple[list[int], torch.dtype]]:
        """The sizes and dtypes that PyTorch returns for a pure call, or any if it raises."""
        scope = {"torch": torch, "aten": torch.ops.aten}
        call = ", ".join(
            spell(v) if key == "self" else f"{key}={spell(v)}" for key, v in arguments.items()
        )
        try:
            exec("\n".join(self.statements), scope)
            result = eval(f"aten.{name}({call})", scope)
        except Exception:
            return [(self.size(), self.dtype())]
        return [
            (list(t.shape), t.dtype)
            for t in (result if isinstance(result, tuple | list) else [result])
        ]

    def _alias(self, other: Operand, size: list[int], dtype: torch.dtype) -> Operand | None:
        if (other.size, other.dtype) == (size, dtype) and self.chance(0.4):
            return (
                other
                if self.chance(0.6)
                else self._view(other.pool, size, other.stride, other.offset)
            )
        length, leftover = divmod(other.pool.length * other.dtype.itemsize, dtype.itemsize)
        stride = self.strides(size)
        # Other values, read as floats, are rough ones.
        if (
            leftover
            or reach(size, stride) > length
            or (dtype != other.dtype and dtype in FLOATS and not self.rough)
        ):
            return None
        pool = other.pool
        if dtype != pool.dtype:
            pool = Pool(f"pool{len(self.made)}", dtype, length)
            self.statements.append(f"{pool.name} = aten.view.dtype({other.pool.name}, {dtype})")
        return self._view(pool, size, stride, self.between(0, length - reach(size, stride)))

    def _view(self, pool: Pool, size: list[int], stride: list[int], offset: int) -> Operand:
        operand = Operand(f"x{len(self.made)}", pool.dtype, size, stride, offset, pool)
        view = f"aten.as_strided.default({pool.name}, {size}, {stride}, {offset})"
        if self.chance(0.15):  # autograd then no longer counts the operand as a view
            self.statements.append(f"{operand.name}_view = {view}")
            view = f"aten.detach.default({operand.name}_view)"
        self.statements.append(f"{operand.name} = {view}")
        self.made.append(operand)
        return operand
