"""The ways in which PyTorch itself can run a function. promises.py has their profiles."""

from collections.abc import Callable
from typing import Any

import torch

Function = Callable[..., Any]


def as_it_is(function: Function, example_inputs: object) -> Function:
    return function


def functionalize(function: Function, example_inputs: object) -> Any:
    return torch.func.functionalize(function, remove="mutations")


def functionalize_views_too(function: Function, example_inputs: object) -> Any:
    return torch.func.functionalize(function, remove="mutations_and_views")


def dynamo(function: Function, example_inputs: object, *, dynamic: bool | None = False) -> Any:
    return torch.compile(function, backend="eager", fullgraph=True, dynamic=dynamic)


def aot_eager(function: Function, example_inputs: object, *, dynamic: bool | None = False) -> Any:
    return torch.compile(function, backend="aot_eager", fullgraph=True, dynamic=dynamic)


def compile_whole(
    function: Function,
    example_inputs: object,
    *,
    backend: Any,
    dynamic: bool | None = False,
    **options: Any,
) -> Any:
    return torch.compile(
        function, backend=backend, fullgraph=True, dynamic=dynamic, options=options or None
    )


def trace_for_export(module: torch.nn.Module, example_inputs: Any) -> Any:
    return torch.export.export(module, example_inputs).module()


def export(module: torch.nn.Module, example_inputs: Any) -> Any:
    return torch.export.export(module, example_inputs).run_decompositions().module()


COMPILERS: dict[str, Function] = {
    "torch-eager": as_it_is,
    "torch-functionalize": functionalize,
    "torch-functionalize-copy": functionalize_views_too,
    "torch-dynamo": dynamo,
    "torch-aot-eager": aot_eager,
    "torch-inductor": compile_whole,
    "torch-export-trace": trace_for_export,
    "torch-export": export,
}
