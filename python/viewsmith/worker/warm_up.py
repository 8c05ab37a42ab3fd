"""Compiles one addition before the forks begin, so that none pays for a first compile."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path

import torch

from viewsmith.worker import modules
from viewsmith.worker.dynamo import spare_guard_timing
from viewsmith.worker.errors import describe_plugin_error
from viewsmith.worker.layers import Layer
from viewsmith.worker.pack import run_pack
from viewsmith.worker.resources import MachineError
from viewsmith.worker.settings import UsageError
from viewsmith.worker.source import one_addition


def _has_device() -> bool:
    """Dynamo would start it, and no fork could use it then."""
    return bool(torch.cuda.is_available() or getattr(torch.version, "xpu", None))


def warm_up_pytorch(layer: Layer) -> None:
    """Pays once for what a first compile does: lazy imports, patterns and probes of the CPU.

    This uses Inductor's usual cache folder, where the probes and precompiled headers then stay.
    """
    spare_guard_timing()
    importlib.import_module("torch._inductor.codecache")  # settles where the headers are kept
    if _has_device():
        return
    answer = run_pack(layer, [one_addition("cpu")])
    if answer["status"] in ("error", "trouble"):
        sys.exit(f"PyTorch cannot compile even one addition here: {answer['message']}")


class PluginWarmUp:
    """A first compile before forking. Files tell later forks whether that has gone wrong."""

    def __init__(self, folder: str) -> None:
        self._running = Path(folder, "warming-up")
        self._failed = Path(folder, "cannot-warm-up")

    def run(self, target: Layer, options: Collection[str], can_fork: Callable[[], bool]) -> None:
        if self._failed.exists() or _has_device() or not can_fork():
            return
        self._running.touch()
        target = replace(target, device="cpu")
        answer = run_pack(target, [one_addition("cpu")])
        if options and answer["status"] == "error":
            _blame_options(target, options)
        if not can_fork():
            self._failed.touch()
        self._running.unlink()
        if answer["status"] == "trouble":
            raise MachineError(answer["message"])

    def give_up(self) -> bool:
        """Whether a warm-up was under way."""
        if was_running := self._running.exists():
            self._running.rename(self._failed)
        return was_running


def _blame_options(target: Layer, options: Collection[str]) -> None:
    """A wrong option would otherwise pass for a bug of the compiler, in every program."""
    usual = {key: value for key, value in target.keywords.items() if key not in options}
    if (error := _compile_error(target)) and not _compile_error(replace(target, keywords=usual)):
        cause = describe_plugin_error(error, ())["message"]
        raise UsageError(f"--backend-option: one addition compiles only without it: {cause}")


def _compile_error(layer: Layer) -> Exception | None:
    with contextlib.ExitStack() as held:
        program = held.enter_context(modules.load("viewsmith_trial", one_addition("cpu").text))
        try:
            layer.wrap(program.forward, program.inputs, held)
        except Exception as error:
            return error
    return None
