"""Serves requests from forks of one warm process, so that a restart costs no import."""

from __future__ import annotations

import contextlib
import faulthandler
import gc
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import NoReturn

from viewsmith.worker.channel import Channel
from viewsmith.worker.frames import crashed_place
from viewsmith.worker.resources import MachineError, looks_exhausted
from viewsmith.worker.settings import UsageError

# Takes an empty folder for its caches, and whether it is the first fork.
Serve = Callable[[str, bool], None]

# These tell a fork's own ends apart from code under test that called exit(0).
_RETIRED = 75
_EXHAUSTED = 76


def serve_in_forks(
    channel: Channel, folder: str, serve: Serve, was_warming_up: Callable[[], bool] = bool
) -> None:
    """Starts a new fork whenever one retires or dies, and answers for the one that died.

    One that died while it warmed up was running no program, and is started again.
    """
    # Collections in the forks then skip, and leave shared, all that exists now.
    gc.freeze()
    first = True
    while first or channel.wait_for_request():
        try:
            with (
                tempfile.TemporaryDirectory(dir=folder, ignore_cleanup_errors=True) as caches,
                tempfile.TemporaryFile("w+", dir=caches, errors="replace") as faults,
            ):
                child = os.fork()
                if child == 0:
                    faulthandler.enable(faults)
                    _live_as_fork(channel, serve, caches, first)
                code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
                faults.seek(0)
                stack = faults.read()
        except OSError as error:
            channel.send({"status": "trouble", "message": f"it cannot start a process: {error}"})
            return
        print(stack, end="", file=sys.stderr, flush=True)
        if code != _RETIRED and was_warming_up():
            continue
        if code != _RETIRED:
            exhausted = code in (_EXHAUSTED, -signal.SIGKILL)
            crash = {"status": "crash", "message": _describe_end(code), "exhausted": exhausted}
            crash["traceback"] = stack
            if code < 0 and (place := crashed_place(stack, caches)):
                crash["frame"] = f"{signal.Signals(-code).name} in {place}"
            channel.send(crash)
        first = False


def _live_as_fork(channel: Channel, serve: Serve, caches: str, first: bool) -> NoReturn:
    code = 1
    try:
        serve(caches, first)
        code = _RETIRED
    except MachineError as error:
        channel.send({"status": "trouble", "message": str(error)})
        code = _RETIRED
    except UsageError as error:
        channel.send({"status": "usage", "message": str(error)})
        code = _RETIRED
    except SystemExit as stop:
        print(stop, file=sys.stderr)
    except BaseException as error:
        code = _EXHAUSTED if looks_exhausted(error) else 1
        traceback.print_exc()
    finally:
        with contextlib.suppress(BaseException):
            sys.stderr.flush()
        os._exit(code)


def _describe_end(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
