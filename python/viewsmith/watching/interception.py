"""Stands between Dynamo and whichever backend it calls."""

from __future__ import annotations

import contextlib
import importlib.abc
import importlib.util
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

Function = Callable[..., Any]
# Gets the backend, a function that calls it as Dynamo does, the graph and its example inputs.
Hook = Callable[[Any, Function, Any, list[Any]], Function]

_MODULE = "torch._dynamo.output_graph"


@contextlib.contextmanager
def intercepting(hook: Hook) -> Iterator[None]:
    with contextlib.ExitStack() as undo:

        def patch(module: ModuleType) -> None:
            original = module.OutputGraph.call_user_compiler

            def call_user_compiler(output: Any, graph: Any, examples: list[Any]) -> Any:
                if output.export:
                    return original(output, graph, examples)
                return hook(output.compiler_fn, original.__get__(output), graph, examples)

            module.OutputGraph.call_user_compiler = call_user_compiler
            undo.callback(setattr, module.OutputGraph, "call_user_compiler", original)

        if _MODULE in sys.modules:
            patch(sys.modules[_MODULE])
        else:
            sys.meta_path.insert(0, finder := _AfterImport(_MODULE, patch))
            undo.callback(sys.meta_path.remove, finder)
        yield


class _AfterImport(importlib.abc.MetaPathFinder):
    def __init__(self, name: str, callback: Callable[[ModuleType], None]) -> None:
        self._name, self._callback = name, callback
        self._is_asking_others = False

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        if name != self._name or self._is_asking_others:
            return None
        self._is_asking_others = True
        try:
            spec: Any = importlib.util.find_spec(name)
        finally:
            self._is_asking_others = False
        if spec is None:
            return None
        execute = spec.loader.exec_module

        def exec_module(module: ModuleType) -> None:
            execute(module)
            if module.__name__ == name:  # a loader may serve many
                self._callback(module)

        spec.loader.exec_module = exec_module
        return spec
