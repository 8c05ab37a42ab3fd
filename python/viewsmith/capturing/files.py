"""Runs a user's Python file, when a command has been told to."""

from __future__ import annotations

import importlib.machinery
import importlib.util
import os
import sys
import traceback
from types import ModuleType
from typing import Any

from viewsmith.capturing import sources
from viewsmith.capturing.errors import CaptureError


def run_file(path: str) -> ModuleType:
    """As `import` would, so that the file's neighbours are found and its main block is not run."""
    sys.dont_write_bytecode = True
    sys.path.insert(0, os.path.dirname(os.path.abspath(path)))
    loader = importlib.machinery.SourceFileLoader("viewsmith_captured", path)
    spec = importlib.machinery.ModuleSpec(loader.name, loader, origin=path)
    spec.has_location = True
    module = sys.modules[loader.name] = importlib.util.module_from_spec(spec)
    loader.exec_module(module)
    return module


def load_call(path: str) -> tuple[Any, Any]:
    """The file's `forward`, and what its `inputs()` returns."""
    module = run_file(path)
    for name in ("inputs", "forward"):
        if not callable(getattr(module, name, None)):
            raise CaptureError(
                f"the file defines no `{name}`; it needs `inputs()`, which returns the arguments, "
                "and `forward`, a function or a module"
            )
    given = module.inputs()
    return module.forward, tuple(given) if isinstance(given, list | tuple) else (given,)


def users_traceback(error: BaseException) -> str:
    frames = [
        frame
        for frame in traceback.extract_tb(error.__traceback__)
        if sources.is_users(frame.filename) and not frame.filename.startswith("<frozen")
    ]
    lines = traceback.format_list(frames) + traceback.format_exception_only(error)
    return "".join(lines).rstrip()
