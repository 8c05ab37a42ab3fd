"""The Python half of `check` and `minimize`, for a program with foreign calls."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import traceback
import warnings

from viewsmith.command import BAD_INPUT, InputError, ToolError

_FAILURE = 3


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("command", choices=("check", "minimize"))
    for name in (
        "path",
        "beside",
        "text",
        "answer",
        "undefined",
        "target",
        "baseline",
        "test",
        "output",
        "out",
    ):
        parser.add_argument(f"--{name}")
    for name in ("timeout", "seconds"):
        parser.add_argument(f"--{name}", type=float)
    for name in ("dynamic", "strict", "json"):
        parser.add_argument(f"--{name}", action="store_true")
    # `flag` and `scope` go back to the binary as they are.
    for name in ("option", "module", "flag", "scope"):
        parser.add_argument(f"--{name}", action="append", default=[])
    options = parser.parse_args()

    warnings.simplefilter("ignore")
    for each in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(each, signal.default_int_handler)
    os.environ["CUDA_VISIBLE_DEVICES"] = ""  # a fork could not use a device that is open
    os.environ["OMP_NUM_THREADS"] = os.environ["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
    try:
        from viewsmith.foreign import requests

        getattr(requests, options.command)(options)
    except (InputError, ToolError) as error:
        print(f"viewsmith: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT if isinstance(error, InputError) else _FAILURE)
    except KeyboardInterrupt:
        print("viewsmith: interrupted", file=sys.stderr)
        sys.exit(_FAILURE)
    except Exception:
        print(
            f"viewsmith: internal error, please report it:\n{traceback.format_exc()}",
            file=sys.stderr,
        )
        sys.exit(_FAILURE)
