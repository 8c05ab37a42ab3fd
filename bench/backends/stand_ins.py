"""Targets for the comparisons of campaigns."""

from __future__ import annotations

import dataclasses
import inspect
import sys
import tempfile
import time
from collections.abc import Callable
from typing import Any

import torch
from viewsmith.plugin import Plugin, Profile
from viewsmith.targets.promises import PROFILES

Function = Callable[..., Any]

_INDUCTORS: dict[str, Any] = {
    each.name: getattr(PROFILES["torch-inductor"], each.name)
    for each in dataclasses.fields(Profile)
}


def record(function: Function, example_inputs: object, *, folder: str) -> Function:
    with tempfile.NamedTemporaryFile("w", dir=folder, suffix=".py", delete=False) as file:
        file.write(inspect.getsource(sys.modules[function.__module__]))
    return function


# Takes what Inductor takes, and saves each program.
recorder = Plugin(
    record,
    dataclasses.replace(Profile(**_INDUCTORS), pack=1, below=None, interprets=True),
    takes="function",
)


def loses_writes(module: torch.fx.GraphModule, example_inputs: object) -> Function:
    """A backend that fails most programs, and compiles no faster than real ones do."""
    time.sleep(0.5)
    return lambda *inputs: module(*[each.clone() for each in inputs])
