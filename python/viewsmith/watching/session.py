"""Watching from start to end: for a script, a block or one call."""

from __future__ import annotations

import contextlib
import sys
from typing import TYPE_CHECKING, Any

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

    def _compile(self, *arguments: Any) -> Any:
        if self._watcher is None:
            from viewsmith.watching.watcher import Watcher

            self._watcher = Watcher(self.report, self._limits, self._tolerance)
        return self._watcher.compile(*arguments)
