"""Keeps torch.compile from falling back to eager in silence."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any

import torch


class NothingCompiledError(Exception):
    """torch.compile ran the function eagerly, so the run says nothing about the backend."""

    def __str__(self) -> str:
        return "torch.compile gave the backend no graph, and ran eagerly"


def spare_guard_timing() -> None:
    """After each compile, Dynamo flushes the processor's caches to time its guards for a log."""
    guards = importlib.import_module("torch._dynamo.guards")
    vars(guards)["profile_guard_manager"] = lambda *_: 0.0


def requiring_a_graph(compiled: Callable[..., Any], function: object) -> Callable[..., Any]:
    """Each call must make a graph, or find one that an earlier call has made."""
    statistics = torch._dynamo.utils.counters["stats"]
    code = getattr(function, "__code__", None)
    graphs = 0

    def count_compiles() -> int:
        return len(torch._dynamo.eval_frame._debug_get_cache_entry_list(code)) if code else 0

    def call(*arguments: object) -> object:
        nonlocal graphs
        if count_compiles() >= torch._dynamo.config.cache_size_limit:
            raise NothingCompiledError  # some releases would go on eagerly
        before = statistics["unique_graphs"]
        result = compiled(*arguments)
        graphs += statistics["unique_graphs"] - before
        if graphs < max(count_compiles(), 1):
            raise NothingCompiledError
        return result

    return call
