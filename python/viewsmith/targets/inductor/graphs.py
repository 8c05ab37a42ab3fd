"""Inductor's graph after each pass."""

from __future__ import annotations

import contextlib
import copy
import importlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any, NoReturn

import torch

from viewsmith.plugin import Recorder
from viewsmith.targets.inductor.passes import intercepted
from viewsmith.targets.patching import replaced, require

PRE_GRAD = "pre_grad_passes"
DECOMPOSITIONS = "decompositions"


class _Enough(BaseException):
    """Ends a compile early. Inductor would wrap an Exception."""


def _stop(*_arguments: Any, **_options: Any) -> NoReturn:
    raise _Enough


def _no_code(_arguments: list[Any]) -> NoReturn:
    raise NotImplementedError("only the graphs were wanted")


vars(_no_code)["_boxed_call"] = True


@contextlib.contextmanager
def stages(recorder: Recorder) -> Iterator[None]:
    inductor = importlib.import_module("torch._inductor.compile_fx")
    hooks = _Hooks(recorder, inductor)
    with (
        replaced(inductor, "compile_fx", hooks.around_compile),
        replaced(inductor, "compile_fx_forward", hooks.around_graph),
        replaced(inductor, "compile_fx_backward", hooks.around_graph),
    ):
        yield


def probe_stages() -> AbstractContextManager[None]:
    """Raises if this release lacks anything that the stages reach for."""
    names = ("compile_fx", "compile_fx_forward", "run_pre_grad_passes", "GraphLowering")
    require(importlib.import_module("torch._inductor.compile_fx"), *names)
    return intercepted(lambda _, run: run())


class _Hooks:
    """Dynamo's graph is one pipeline. Each of AOTAutograd's, with other arguments, is another."""

    def __init__(self, recorder: Recorder, inductor: Any) -> None:
        self._recorder = recorder
        self._inductor = inductor
        self._is_compiling = False
        self._undecomposed: torch.fx.GraphModule | None = None

    def around_compile(self, original: Any) -> Any:
        def compile_fx(module: torch.fx.GraphModule, *arguments: Any, **options: Any) -> Any:
            if self._is_compiling:  # it calls itself, once it has applied the options
                return original(module, *arguments, **options)
            self._is_compiling = True
            self._undecomposed = self._trace(original, module, arguments[0])
            pipeline = self._recorder.inner()

            def pre_grad(run: Any) -> Any:
                def recorded(before: torch.fx.GraphModule, *rest: Any) -> Any:
                    pipeline.record("", before)
                    pipeline.record(PRE_GRAD, after := run(before, *rest))
                    return after

                return recorded

            try:
                with replaced(self._inductor, "run_pre_grad_passes", pre_grad):
                    return pipeline.watch(original(module, *arguments, **options))
            finally:
                self._is_compiling = False

        return compile_fx

    def _trace(self, compile_fx: Any, module: Any, inputs: Any) -> torch.fx.GraphModule | None:
        """Decompositions apply while AOTAutograd traces, so the graph before them takes a run."""
        traced = []

        def keep(graph: torch.fx.GraphModule, *_arguments: Any, **_options: Any) -> NoReturn:
            traced.append(graph)
            raise _Enough

        with (
            contextlib.suppress(_Enough, Exception),
            replaced(self._inductor, "compile_fx_forward", lambda _: keep),
        ):
            compile_fx(copy.deepcopy(module), inputs, decompositions={})
        return traced[0] if traced else None

    def around_graph(self, original: Any) -> Any:
        def compile_graph(module: torch.fx.GraphModule, *arguments: Any, **options: Any) -> Any:
            pipeline = self._recorder.inner()
            # In training, other decompositions make the partitioner save other tensors.
            if self._undecomposed is not None and options.get("is_inference"):
                pipeline.record("", self._undecomposed)
            pipeline.record(DECOMPOSITIONS, module)
            running = [""]  # what changes between two passes is no pass's

            def around(name: str, run: Callable[[], Any]) -> Any:
                pipeline.record(running[-1], module)
                running.append(name)
                try:
                    return run()
                finally:
                    pipeline.record(running.pop(), module)

            def lower(real: Any) -> Any:
                return real if self._recorder.needs_result else _stop

            try:
                with intercepted(around), replaced(self._inductor, "GraphLowering", lower):
                    return pipeline.watch(original(module, *arguments, **options))
            except _Enough:
                return pipeline.watch(_no_code)

        return compile_graph
