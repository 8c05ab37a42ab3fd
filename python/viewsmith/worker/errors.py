"""Turns an exception into an answer."""

from __future__ import annotations

import re
import sys
from collections.abc import Sequence

import torch

from viewsmith.plugin import Unsupported
from viewsmith.worker.channel import Message
from viewsmith.worker.frames import causes, describe_frame, describe_traceback, is_raised_by_pytorch
from viewsmith.worker.observation import MalformedError
from viewsmith.worker.resources import looks_exhausted
from viewsmith.worker.source import with_given_namespaces

_PROGRAM_IN_TRACEBACK = re.compile(r'File "<viewsmith_program_(\d+)_')
# PyTorch appends the graph, the user's stack and advice on logging to the cause.
_AFTER_THE_CAUSE = re.compile(
    r"\n\s*(While executing %|from user code|Set TORCH|Original traceback|Hint:|GraphModule:)"
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_MAX_MESSAGE = 2000


def describe_lack(lack: str, program: int) -> Message:
    message = with_given_namespaces(f"torch {torch.__version__} {lack}")
    return {"status": "unsupported", "message": message[:_MAX_MESSAGE], "blamed": program}


def describe_error(error: BaseException, reached_backend: bool = False) -> Message:
    """`reached_backend`: a user's backend has run, so the error may be its own."""
    if isinstance(error, MalformedError):
        return {"status": "error", "message": str(error), "malformed": True, "by_backend": True}
    for each in causes(error):
        if type(each).__name__ == "InvalidCxxCompiler":
            return {"status": "trouble", "message": f"{each}; install one, or set CXX"}
    exhausted = looks_exhausted(error)
    blamed = _PROGRAM_IN_TRACEBACK.search(str(error))
    frame = describe_frame(error)
    stack = describe_traceback(error)
    root = list(causes(error))[-1]
    while isinstance(inner := getattr(error, "inner_exception", None), BaseException):
        error = inner
    by_backend = reached_backend and not is_raised_by_pytorch(error)
    kind = type(error).__name__
    if not by_backend and _is_graph_break(error):
        kind = "Dynamo graph break"
    answer: Message = {
        "status": "error",
        "message": f"{kind}: {_cause(error)}",
        "frame": frame,
        "traceback": f"{_clean(stack, len(stack))}{type(root).__name__}: {_cause(root)}",
        "by_backend": by_backend,
        "exhausted": exhausted,
    }
    if blamed:
        answer["blamed"] = int(blamed[1])
    return answer


def describe_plugin_error(error: BaseException, refusals: Sequence[str]) -> Message:
    """Compilers wrap what went wrong in advice, so the message starts from the root cause."""
    chain = list(causes(error))
    # PyTorch wraps what a callback raises. Any other wrapper may be an error in handling a refusal.
    own = next((each for each in chain if not is_raised_by_pytorch(each)), None)
    if isinstance(own, Unsupported):
        return {"status": "unsupported", "message": _clean(str(own) or "it is unsupported")}
    for each in chain:
        if isinstance(each, ModuleNotFoundError):
            return {"status": "trouble", "message": f"the plug-in lacks a package: {each}"}
    answer = describe_error(error)
    if answer["status"] != "error" or answer.get("malformed"):
        return answer
    root = describe_error(chain[-1])
    lines = [line for each in chain for line in f"{type(each).__name__}: {each}".splitlines()]
    for words in refusals:
        line = next((line for line in lines if words in line), None)
        if line and words not in root["message"]:
            start = max(0, line.index(words) - _MAX_MESSAGE // 10)
            root["message"] += "\n" + _clean(line[start:])
    return root | answer | {"message": root["message"]}


def _cause(error: BaseException) -> str:
    return _clean(_AFTER_THE_CAUSE.split(str(error), maxsplit=1)[0].strip())


def _clean(message: str, length: int = _MAX_MESSAGE) -> str:
    plain = _COLOUR.sub("", with_given_namespaces(message[:length]))
    return plain.encode(errors="backslashreplace").decode()


def is_missing_kernel(error: BaseException) -> bool:
    """Older releases raise a plain RuntimeError for a dtype that a kernel lacks."""
    return isinstance(error, NotImplementedError) or "not implemented for" in str(error)


def _is_graph_break(error: BaseException) -> bool:
    return "torch._dynamo" in sys.modules and isinstance(error, torch._dynamo.exc.Unsupported)
