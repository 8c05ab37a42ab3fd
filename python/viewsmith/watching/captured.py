"""The Python half of `viewsmith minimize --capture`, for a backend of torch.compile."""

from __future__ import annotations

import argparse
import contextlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

from viewsmith.command import BAD_INPUT, InputError, ToolError
from viewsmith.target import Target
from viewsmith.watching.report import Limits
from viewsmith.watching.signals import interrupt_on_signals
from viewsmith.worker.settings import Settings, UsageError, read_options
from viewsmith.worker.telemetry import turn_off_telemetry

_FAILURE = 3


def main() -> None:
    """Leaves the minimal program in its folder, as `program`."""
    answer = Path(sys.argv[0], "program")
    parser = argparse.ArgumentParser()
    for name in ("path", "backend"):
        parser.add_argument(f"--{name}")
    parser.add_argument("--out", type=os.path.abspath)
    parser.add_argument("--seconds", type=float, default=Limits.seconds)
    parser.add_argument("--dynamic", action="store_true")
    parser.add_argument("--option", action="append", default=[])
    given = parser.parse_args()
    os.dup2(2, 1)  # the file's prints are no part of the program
    turn_off_telemetry()
    interrupt_on_signals()
    try:
        answer.write_text(_minimize(given), encoding="utf-8")
    except (InputError, UsageError, ToolError) as error:
        print(f"viewsmith: {given.path}: {error}", file=sys.stderr)
        sys.exit(_FAILURE if isinstance(error, ToolError) else BAD_INPUT)


def _minimize(given: argparse.Namespace) -> str:
    from viewsmith.capturing.files import load_call
    from viewsmith.watching.calls import Compiler, minimal_findings, watch_call
    from viewsmith.worker.loading import load_target
    from viewsmith.worker.resources import MachineError

    sys.argv, options = [given.path], read_options(given.option)
    with _running_the_file():
        forward, arguments = load_call(given.path)
    try:  # else a wrong name or option would pass for the backend's bug
        load_target(Settings(Target.compiled_with(given.backend).name, options=options))
    except MachineError as error:
        raise ToolError(str(error)) from error
    compiled = Compiler(given.backend, dynamic=given.dynamic, options=options or None)(forward)
    with _running_the_file():
        session = watch_call(lambda: compiled(*arguments), Limits(seconds=given.seconds))
    watched = minimal_findings(session, given.out)
    print(watched, file=sys.stderr)
    return watched.findings[0].program


@contextlib.contextmanager
def _running_the_file() -> Iterator[None]:
    from viewsmith.capturing.errors import CaptureError
    from viewsmith.capturing.files import users_traceback

    try:
        yield
    except CaptureError as error:
        raise InputError(str(error)) from error
    except (Exception, SystemExit) as error:
        raise InputError(f"running the file raised:\n{users_traceback(error)}") from error
