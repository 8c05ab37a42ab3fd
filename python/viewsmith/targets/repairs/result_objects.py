"""Repairs Inductor's dropping of `detach`, by which two results become one object."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair

Function = Callable[..., Any]


@contextlib.contextmanager
def parting_results() -> Iterator[list[str]]:
    changes: list[str] = []

    def parted(results: list[Any], count: int) -> list[Any]:
        for i, result in enumerate(results[:count]):
            if isinstance(result, torch.Tensor) and any(result is each for each in results[:i]):
                changes.append("result")
                results[i] = result.detach()
        return results

    def before_autograd_sees_them(original: Function) -> Function:
        def generate(notes: Any, *arguments: Any, **options: Any) -> Function:
            forward = original(notes, *arguments, **options)

            def call(*given: Any) -> Any:
                *rest, graph = given
                count = notes.num_forward_returns
                return forward(*rest, lambda inputs: parted(list(graph(inputs)), count))

            return call

        return generate

    with replaced(runtime_wrappers, "_codegen_compiled_forward", before_autograd_sees_them):
        yield changes


switches = for_callers(
    repair(
        "lowering",
        "returns one object twice",
        "returned one tensor object for two results, such as a value and its `detach`, so autograd "
        "gives both the history of one",
        parting_results,
        owner="torch-inductor",
    )
)
