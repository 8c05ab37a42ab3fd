"""Runs a program's `main` eagerly, around a `forward` that is compiled once for all its calls."""

from __future__ import annotations

import contextlib
import types
from typing import Any

import torch

from viewsmith.worker.calling import compiling_at_first_call
from viewsmith.worker.channel import Message
from viewsmith.worker.effects import printed_lines
from viewsmith.worker.fallbacks import Spy
from viewsmith.worker.layers import Layer
from viewsmith.worker.observation import Watch


def call_main(
    layer: Layer, module: types.ModuleType, prints: bool, held: contextlib.ExitStack
) -> tuple[Message, bool]:
    """The observation, and whether a plug-in has left `forward` to eager."""
    compiled = compiling_at_first_call(
        lambda examples: layer.wrap(module.forward, lambda: examples, held)
    )
    may_hand_back = layer.is_plugin and not layer.profile.interprets
    watch, spy = Watch([], layer.device), Spy()
    calls = 0

    def forward(*arguments: torch.Tensor) -> Any:
        nonlocal calls
        calls += 1
        watch.add(arguments)
        with contextlib.ExitStack() as spying:
            if may_hand_back and calls > 1:
                spying.enter_context(spy)
            results = compiled(*arguments)
        watch.require_plain(results if isinstance(results, list | tuple) else [results])
        return results

    with contextlib.ExitStack() as listening:
        lines = listening.enter_context(printed_lines()) if prints else []
        outputs = module.main(forward)
    observation = watch.observe([_in_memory(each) for each in outputs]) | {"effects": lines}
    if may_hand_back and calls == 1:
        with printed_lines():
            module.main(forward)
    return observation, spy.has_seen(module.forward)


def _in_memory(output: torch.Tensor) -> torch.Tensor:
    """Autograd may give a gradient as a lazy zero."""
    return torch.zeros_like(output) if output._is_zerotensor() else output
