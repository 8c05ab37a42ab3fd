"""Serves requests from forks of one warm process, so that a restart costs no import."""

from __future__ import annotations

import gc
import os
import signal
import sys
import tempfile
import traceback
from collections.abc import Callable
from typing import NoReturn

from viewsmith.worker.channel import Channel

# Takes an empty folder for its caches, and whether it is the first fork.
Serve = Callable[[str, bool], None]

# Tells a fork that retired apart from code under test that called exit(0).
_RETIRED = 75


def serve_in_forks(channel: Channel, scratch: str, serve: Serve) -> None:
    """Starts a new fork whenever one retires or dies, and answers for the one that died."""
    # Collections in the forks then skip, and leave shared, all that exists now.
    gc.freeze()
    first = True
    while first or channel.wait_for_request():
        with tempfile.TemporaryDirectory(dir=scratch) as caches:
            child = os.fork()
            if child == 0:
                _live_as_fork(serve, caches, first)
            code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code != _RETIRED:
            channel.send({"status": "crash", "message": _describe_end(code)})
        first = False


def _live_as_fork(serve: Serve, caches: str, first: bool) -> NoReturn:
    code = 1
    try:
        serve(caches, first)
        code = _RETIRED
    except SystemExit as stop:
        print(stop, file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        sys.stderr.flush()
        os._exit(code)


def _describe_end(code: int) -> str:
    if code < 0:
        return f"was killed by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with status {code}"
