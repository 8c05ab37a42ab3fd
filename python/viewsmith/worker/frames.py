"""Names the place in the target's own code that an exception or a crash came from."""

from __future__ import annotations

import os
import re
import sys
import tempfile
import traceback
from collections.abc import Iterator
from pathlib import PurePath
from types import FrameType

_PYTORCH = ("torch/", "functorch/", "torchgen/")
_NOT_THE_TARGET = sys.stdlib_module_names | {
    "viewsmith",
    # Libraries that PyTorch builds on.
    *("filelock", "jinja2", "mpmath", "networkx", "numpy", "optree", "sympy", "typing_extensions"),
}
# These only pass a call on, or raise on their caller's behalf, so they tell no two bugs apart.
_TRAMPOLINES = {
    "torch/__init__.py",
    "torch/_compile.py",
    "torch/_dynamo/eval_frame.py",
    "torch/_dynamo/exc.py",
    "torch/_functorch/_aot_autograd/utils.py",
    "torch/_ops.py",
    "torch/_tensor.py",
    "torch/fx/_lazy_graph_module.py",
    "torch/fx/graph_module.py",
    "torch/fx/interpreter.py",
    "torch/nn/modules/module.py",
    "torch/overrides.py",
    "torch/testing/_comparison.py",
    "torch/utils/_contextlib.py",
    "torch/utils/_cxx_pytree.py",
    "torch/utils/_python_dispatch.py",
    "torch/utils/_pytree.py",
    "torch/utils/_stats.py",
}
# From Python 3.12 on, these have no frame.
_COMPREHENSIONS = {"<listcomp>", "<setcomp>", "<dictcomp>"}
# These are raised `from None`, in place of the exception that was being handled.
_STAND_INS = {
    "FakeTensorObservedException",
    "InternalTorchDynamoError",
    "LoweringException",
    "ObservedRuntimeError",
    "TorchRuntimeError",
}
# The running numbers in the names of generated files.
_GENERATED = re.compile(r"(_\d+)+(?=>)|(?<=>)\.\d+.*")
_MAX_FRAMES = 25
_FAULT_FRAME = re.compile(r'^  File "(.*)", line \d+ in (.*)$', re.MULTILINE)


def causes(error: BaseException) -> Iterator[BaseException]:
    """The exception, and then each that it was raised for."""
    seen = set()
    cause: object = error
    while isinstance(cause, BaseException) and id(cause) not in seen:
        seen.add(id(cause))
        yield cause
        handled = cause.__context__ if type(cause).__name__ in _STAND_INS else None
        cause = getattr(cause, "inner_exception", None) or cause.__cause__ or handled


def describe_frame(error: BaseException) -> str:
    """As "IndexError in backends.py:compile_graph". It is the same on every machine."""
    chain = list(causes(error))
    place = next(filter(None, map(_innermost_place, reversed(chain))), None)
    kind = type(chain[-1]).__name__
    return f"{kind} in {place}" if place else kind


def describe_traceback(error: BaseException) -> str:
    """That of the root cause, from below the worker, with each path as an import finds it."""
    root = list(causes(error))[-1]
    frames = traceback.extract_tb(root.__traceback__)
    for frame, (running, _) in zip(frames, traceback.walk_tb(root.__traceback__), strict=False):
        _ = frame.line  # read while the path still leads to the file
        frame.filename = _import_path(running) or _GENERATED.sub("", PurePath(frame.filename).name)
    shown = [frame for frame in frames if not frame.filename.startswith("viewsmith/worker/")]
    lines = [
        f'  File "{frame.filename}", line {frame.lineno}, in {frame.name}\n'
        + (f"    {frame.line}\n" if frame.line else "")
        for frame in shown[-_MAX_FRAMES:]
    ]
    return "".join(["Traceback (most recent call last):\n", *lines])


def crashed_place(stack: str, caches: str) -> str | None:
    """From what faulthandler wrote. None for generated code, which any bug may have spoiled."""
    own_thread = stack.partition("Current thread")[2].partition("\n\n")[0]
    if "Garbage-collecting" in own_thread:
        return None
    roots = [PurePath(os.path.abspath(entry)) for entry in [*sys.path, os.getcwd()]]
    for name, function in _FAULT_FRAME.findall(own_thread):
        path = PurePath(name)
        found = [path.relative_to(root) for root in roots if path.is_relative_to(root)]
        file = min(found, key=lambda each: len(each.parts), default=None)
        package = file.parts[0].removesuffix(".py") if file else ""
        if package in ("", "viewsmith") or path.is_relative_to(caches):
            return None
        is_own = package not in _NOT_THE_TARGET and str(file) not in _TRAMPOLINES
        if is_own and function not in _COMPREHENSIONS:
            return f"{file}:{function}"
    return None


def is_raised_by_pytorch(error: BaseException) -> bool:
    return (_innermost_place(error) or "").startswith(_PYTORCH)


def _innermost_place(error: BaseException) -> str | None:
    for frame, _ in reversed(list(traceback.walk_tb(error.__traceback__))):
        file, function = _source_file(frame), frame.f_code.co_name
        if file and file not in _TRAMPOLINES and function not in _COMPREHENSIONS:
            return f"{file}:{function}"
    return None


def _source_file(frame: FrameType) -> str | None:
    """None for generated code, and for what is not the target."""
    names = str(frame.f_globals.get("__name__")).split(".")
    path = PurePath(frame.f_code.co_filename)
    if names[0] in _NOT_THE_TARGET or path.is_relative_to(tempfile.gettempdir()):
        return None
    return _import_path(frame)


def _import_path(frame: FrameType) -> str | None:
    names = str(frame.f_globals.get("__name__")).split(".")
    path = PurePath(frame.f_code.co_filename)
    if path.stem == "__init__":
        names.append(path.stem)
    if len(names) == 1 and str(path.parent) not in map(os.path.abspath, sys.path):
        return None
    file = "/".join(names) + ".py"
    return file if path.as_posix().endswith("/" + file) else None
