"""Watching from start to end: for a script, a block or one call."""

from __future__ import annotations

import contextlib
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

from viewsmith.command import PathLike
from viewsmith.results import Watched
from viewsmith.watching.interception import intercepting
from viewsmith.watching.report import Limits, Report

if TYPE_CHECKING:
    from viewsmith.in_process.compare import Tolerance
    from viewsmith.watching.watcher import Watcher


class Session:
    """With `all_gradients`, a graph's gradients are checked even if nobody asks for them."""

    def __init__(
        self,
        limits: Limits | None = None,
        tolerance: Tolerance | None = None,
        all_gradients: bool = False,
    ) -> None:
        self.report = Report()
        self._limits, self._tolerance = limits or Limits(), tolerance
        self._all_gradients = all_gradients
        self._watcher: Watcher | None = None
        self._undo = contextlib.ExitStack()

    def start(self) -> None:
        if "torch._dynamo" in sys.modules:  # what it has compiled before would run unwatched
            sys.modules["torch._dynamo"].reset()
        self._undo.enter_context(intercepting(self._compile))

    def stop(self) -> None:
        self._undo.close()
        if self._watcher:
            self._watcher.finish(self._all_gradients)

    def __enter__(self) -> Session:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def conclude(self, out: PathLike | None) -> Watched:
        """Minimizes what differed. Without `out`, the findings go into a temporary folder."""
        report, findings = self.report, tuple[Any, ...]()
        if report.failures or (report.graphs and out is not None):
            from viewsmith.watching.shrinking import shrink

            findings = shrink(report, out, self._limits.seconds)
        return Watched(
            graphs=report.graphs,
            compared=len(report.compared),
            findings=findings,
            unchecked=tuple(report.unchecked),
            folder=None if out is None else Path(out).absolute(),
            shortfall=report.shortfall,
        )

    def _compile(self, *arguments: Any) -> Any:
        if self._watcher is None:
            from viewsmith.watching.watcher import Watcher

            self._watcher = Watcher(self.report, self._limits, self._tolerance)
        return self._watcher.compile(*arguments)
