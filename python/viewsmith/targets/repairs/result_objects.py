"""Repairs of the tensor objects that a forward graph hands to autograd."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair

Function = Callable[..., Any]
# Takes a result, and those before it.
Mend = Callable[[torch.Tensor, list[Any]], torch.Tensor]


@contextlib.contextmanager
def _before_autograd_sees_them(mend: Mend) -> Iterator[list[str]]:
    changes: list[str] = []

    def mended(results: list[Any], count: int) -> list[Any]:
        for i, result in enumerate(results[:count]):
            if isinstance(result, torch.Tensor):
                results[i] = mend(result, results[:i])
                changes.extend(["result"] * (results[i] is not result))
        return results

    def generating(original: Function) -> Function:
        def generate(notes: Any, *arguments: Any, **options: Any) -> Function:
            forward = original(notes, *arguments, **options)

            def call(*given: Any) -> Any:
                *rest, graph = given
                count = notes.num_forward_returns
                return forward(*rest, lambda inputs: mended(list(graph(inputs)), count))

            return call

        return generate

    with replaced(runtime_wrappers, "_codegen_compiled_forward", generating):
        yield changes


def parting_results() -> AbstractContextManager[list[str]]:
    return _before_autograd_sees_them(
        lambda result, earlier: result.detach() if any(result is x for x in earlier) else result
    )


def hiding_views() -> AbstractContextManager[list[str]]:
    return _before_autograd_sees_them(
        lambda result, _: result.data if result._is_view() else result
    )


switches = for_callers(
    repair(
        "lowering",
        "returns one object twice",
        "returned one tensor object for two results, such as a value and its `detach`, so autograd "
        "gives both the history of one",
        parting_results,
        owner="torch-inductor",
    ),
    repair(
        "compiled_function",
        "returns a view",
        "let autograd see that a result of the forward graph is a view, which it is only since "
        "functionalization, so the caller may no longer write to it",
        hiding_views,
    ),
)
