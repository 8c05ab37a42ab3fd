"""Runs work in a fork, where a crash or a hang costs nothing, and no state is left behind."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Generator
from multiprocessing.connection import Connection
from typing import TypeVar

import torch

from viewsmith.command import ToolError

T = TypeVar("T")
Work = Callable[[Callable[[T], None]], None]


class Died(Exception):
    """The message says by what."""


class Hung(Exception):
    pass


def in_fork(work: Work[T], seconds: float, with_group: bool) -> Generator[T, None, None]:
    """Gives what `work` passes to its argument, for so long. `with_group` ends its forks too."""
    reading, writing = multiprocessing.Pipe(duplex=False)
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about threads, of which the fork uses none
        child = os.fork()
    if child == 0:
        reading.close()
        _serve(work, writing, with_group)
    writing.close()
    deadline = time.monotonic() + seconds
    try:
        while True:
            if not reading.poll(max(deadline - time.monotonic(), 0)):
                raise Hung(f"no answer in {seconds:.3g} s")
            try:
                kind, value = pickle.loads(reading.recv_bytes())
            except (EOFError, OSError):
                raise Died(_ending(child)) from None
            if kind == "end":
                return
            if kind == "error":
                raise ToolError(value)
            yield value
    finally:
        reading.close()
        for end in (os.killpg, os.kill) if with_group else (os.kill,):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                end(child, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)


def _ending(child: int) -> str:
    status = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    if status is None or status.si_code == os.CLD_EXITED:
        return f"it exited with status {status.si_status if status else 0}"
    return f"it was killed by {signal.Signals(status.si_status).name}"


def _serve(work: Work[T], pipe: Connection, with_group: bool) -> None:
    try:
        if with_group:
            os.setpgid(0, 0)
        for each in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(each, signal.SIG_DFL)
        nowhere = os.open(os.devnull, os.O_RDWR)
        for descriptor in (0, 1, 2):
            os.dup2(nowhere, descriptor)
        sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
        torch.set_num_threads(1)  # the parent's pool is not there
        try:
            work(lambda value: pipe.send_bytes(pickle.dumps(("value", value))))
            pipe.send_bytes(pickle.dumps(("end", None)))
        except ToolError as error:
            pipe.send_bytes(pickle.dumps(("error", str(error))))
        except Exception:
            cause = f"internal error, please report it:\n{traceback.format_exc()}"
            pipe.send_bytes(pickle.dumps(("error", cause)))
    finally:
        os._exit(0)
