"""Runs work in a fork, where a crash or a hang costs nothing, and no state is left behind."""

from __future__ import annotations

import contextlib
import multiprocessing
import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Generator, Iterator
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
    with _guard() if with_group else contextlib.nullcontext() as lifeline:
        yield from _in_fork(work, seconds, lifeline)


@contextlib.contextmanager
def _guard() -> Iterator[int]:
    """A pipe. The group whose number is written to it is killed when this process dies."""
    script = 'read -r group && { read -r _; kill -s KILL -- "-$group"; }'
    with subprocess.Popen(
        ["/bin/sh", "-c", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ) as guard:
        assert guard.stdin is not None
        try:
            yield guard.stdin.fileno()
        finally:
            guard.kill()


def _in_fork(work: Work[T], seconds: float, lifeline: int | None) -> Generator[T, None, None]:
    reading, writing = multiprocessing.Pipe(duplex=False)
    sys.stdout.flush()
    sys.stderr.flush()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about threads, of which the fork uses none
        child = os.fork()
    if child == 0:
        reading.close()
        _serve(work, writing, lifeline)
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
        for end in (os.kill,) if lifeline is None else (os.killpg, os.kill):
            with contextlib.suppress(ProcessLookupError, PermissionError):
                end(child, signal.SIGKILL)
        with contextlib.suppress(ChildProcessError):
            os.waitpid(child, 0)


def _ending(child: int) -> str:
    status = os.waitid(os.P_PID, child, os.WEXITED | os.WNOWAIT)
    if status is None or status.si_code == os.CLD_EXITED:
        return f"it exited with status {status.si_status if status else 0}"
    return f"it was killed by {signal.Signals(status.si_status).name}"


def _serve(work: Work[T], pipe: Connection, lifeline: int | None) -> None:
    try:
        if lifeline is not None:
            os.setpgid(0, 0)
            os.write(lifeline, b"%d\n" % os.getpid())
            os.close(lifeline)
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
