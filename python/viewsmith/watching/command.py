"""The Python half of `viewsmith watch`: runs the script as Python would, and then concludes."""

from __future__ import annotations

import argparse
import contextlib
import os
import runpy
import signal
import sys
import threading
import traceback
from pathlib import Path
from typing import NoReturn

from viewsmith.watching.report import Failure, Limits
from viewsmith.watching.session import Session
from viewsmith.watching.signals import interrupt_on_signals
from viewsmith.worker.telemetry import turn_off_telemetry


def main() -> NoReturn:
    """Leaves empty files in its folder, from which cli/watch.cc works out the exit code."""
    folder = Path(sys.argv[0])
    (folder / "started").touch()
    parser = argparse.ArgumentParser()
    parser.add_argument("--out", type=os.path.abspath)
    parser.add_argument("--copy-bytes", type=int, default=Limits.copy_bytes)
    parser.add_argument("--checks", type=int, default=Limits.checks)
    parser.add_argument("--seconds", type=float, default=Limits.seconds)
    end = sys.argv.index("--")
    given, script = parser.parse_args(sys.argv[1:end]), sys.argv[end + 1 :]
    session = Session(Limits(given.copy_bytes, given.checks, given.seconds))
    stream = open(os.dup(2), "w", errors="backslashreplace", buffering=1)  # noqa: SIM115

    def on_failure(failure: Failure) -> None:
        (folder / "found").touch()
        print(f"viewsmith: {failure}", file=stream)

    session.report.on_compared = (folder / "compared").touch
    session.report.on_failure = on_failure
    process, exit_at_once = os.getpid(), os._exit

    def conclude() -> None:
        os._exit = exit_at_once
        if os.getpid() != process:
            return
        interrupt_on_signals()
        try:
            session.stop()
            with contextlib.suppress(OSError, ValueError):
                sys.stdout.flush()
            print(session.conclude(given.out), file=stream)
        except KeyboardInterrupt:
            return
        except Exception:
            (folder / "troubled").touch()
            print(f"viewsmith: cannot conclude:\n{traceback.format_exc()}", file=stream)
        (folder / "concluded").touch()

    def conclude_and_exit(status: int) -> NoReturn:
        conclude()
        exit_at_once(status)

    os._exit = conclude_and_exit
    turn_off_telemetry()
    interrupt_on_signals()
    session.start()
    status = _run(script)
    conclude()
    sys.exit(status)


def _run(script: list[str]) -> int:
    """Gives the status with which Python would end."""
    is_module = script[0] == "-m"
    sys.argv = script[is_module:]
    sys.path[0] = os.getcwd() if is_module else os.path.dirname(os.path.realpath(script[0]))
    try:
        try:
            if is_module:
                runpy.run_module(script[1], run_name="__main__", alter_sys=True)
            else:
                _run_file(script[0])
            status = 0
        except SystemExit as ending:
            status = _status_of(ending.code)
        except Exception as error:
            _print_traceback(error)
            status = 1
        _wait_for_threads()
    except KeyboardInterrupt as error:
        _print_traceback(error)
        status = 128 + getattr(error, "number", signal.SIGINT)
    return status


def _run_file(path: str) -> None:
    """Unlike runpy, it leaves the script as `__main__`, where its threads and pickles look."""
    if os.path.isdir(path):
        runpy.run_path(path, run_name="__main__")
        return
    path = os.path.abspath(path)
    module = sys.modules["__main__"] = type(sys)("__main__")
    module.__file__ = path
    vars(module)["__builtins__"] = sys.modules["builtins"]
    exec(compile(Path(path).read_bytes(), path, "exec", dont_inherit=True), vars(module))


def _status_of(code: object) -> int:
    if code is None or isinstance(code, int):
        return code or 0
    print(code, file=sys.stderr)
    return 1


def _print_traceback(error: BaseException) -> None:
    frames = error.__traceback__
    while frames and frames.tb_frame.f_globals.get("__name__") in (__name__, "runpy"):
        frames = frames.tb_next
    sys.excepthook(type(error), error.with_traceback(frames), frames)


def _wait_for_threads() -> None:
    """An executor's threads end only once Python does."""
    for thread in threading.enumerate():
        code = getattr(thread, "_target", None) or type(thread)
        is_executors = str(getattr(code, "__module__", "")).startswith("concurrent.")
        if thread is not threading.current_thread() and not thread.daemon and not is_executors:
            thread.join()
