"""What watching has found so far, and what it has left out."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from viewsmith.command import InputError
from viewsmith.target import Backend

if TYPE_CHECKING:
    from viewsmith.in_process.ambient import Modes
    from viewsmith.in_process.compare import Difference
    from viewsmith.watching.backends import NamedBackend

_MOST_SHOWN = 4


@dataclass(frozen=True)
class Limits:
    """docs/commands.md explains them."""

    copy_bytes: int = 2 << 30
    checks: int = 8
    seconds: float = 150

    @classmethod
    def of(
        cls, copy_bytes: int | None = None, checks: int | None = None, seconds: float | None = None
    ) -> Limits:
        """None takes the default."""
        for name, limit in ("max_bytes", copy_bytes), ("max_checks", checks), ("time", seconds):
            if limit is not None and not (isinstance(limit, int | float) and limit > 0):
                raise InputError(f"{name} must be a number above zero, and not {limit!r}")
        return cls(copy_bytes or cls.copy_bytes, checks or cls.checks, seconds or cls.seconds)


@dataclass
class Failure:
    """A call of a graph that differs from eager."""

    graph: Any
    arguments: list[Any]  # copies, as they were before the call
    modes: Modes
    backend: NamedBackend
    differences: list[Difference]  # worst first
    source_lines: list[str]

    def __str__(self) -> str:
        lines = _first_few([f"at {line}" for line in self.source_lines])
        return "\n  ".join(
            ["a compiled graph differs from eager", *lines, *_first_few(self.differences)]
        )


def _first_few(items: list[Any]) -> list[str]:
    more = [f"and {len(items) - _MOST_SHOWN} more"] if len(items) > _MOST_SHOWN else []
    return [*map(str, items[:_MOST_SHOWN]), *more]


@dataclass
class Report:
    graphs: int = 0  # that reached a backend
    compared: set[int] = field(default_factory=set)  # their numbers
    failed: set[int] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)  # without repeats
    backend: Backend = "inductor"  # the last one that was seen
    unchecked: list[str] = field(default_factory=list)
    on_compared: Callable[[], None] = lambda: None
    on_failure: Callable[[Failure], None] = lambda _: None

    def omit(self, what: str) -> None:
        if what not in self.unchecked:
            self.unchecked.append(what)

    @property
    def shortfall(self) -> str:
        """Why it cannot pass, even with no failure."""
        if self.compared:
            return ""
        if self.graphs:
            return "no compiled graph could be compared with eager"
        return "torch.compile gave no graph to a backend, so nothing was checked"
