"""Repairs the copy of a written input's new value, which covers only the input's own elements."""

from __future__ import annotations

import contextlib
import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs.watching import LightMode

Function = Callable[..., Any]


@contextlib.contextmanager
def writing_back_whole_storages() -> Iterator[list[str]]:
    changes: list[str] = []

    def transform(original: Function) -> Function:
        return lambda function, **options: _watched(original(function, **options), changes)

    def compiler(original: Function) -> Function:
        def compile_(graph: Any, examples: Any) -> Any:
            compiled = original(graph, examples)
            if torch.ops.aten.as_strided_scatter.default not in {
                n.target for n in graph.graph.nodes
            }:
                return compiled
            return _watched(lambda *inputs: compiled(list(inputs)), changes)

        return compile_

    with contextlib.ExitStack() as held:
        held.enter_context(replaced(torch.func, "functionalize", transform))
        if "torch._dynamo" in sys.modules:  # it takes seconds to import
            backends = importlib.import_module("torch._dynamo.backends.debugging")
            held.enter_context(replaced(backends, "boxed_nop", compiler))
        yield changes


def _watched(function: Function, changes: list[str]) -> Function:
    def call(*inputs: Any) -> Any:
        with _WritingBack([x for x in inputs if isinstance(x, torch.Tensor)], changes):
            return function(*inputs)

    return call


def _memory(tensor: torch.Tensor) -> torch.Tensor:
    return torch.empty(0, dtype=torch.uint8, device=tensor.device).set_(tensor.untyped_storage())


def _placement(tensor: torch.Tensor) -> object:
    length = tensor.untyped_storage().nbytes()
    return tensor.dtype, tensor.shape, tensor.stride(), tensor.storage_offset(), length


class _WritingBack(LightMode):
    """A new value that lies as its input does is in a copy of the input's whole storage."""

    def __init__(self, inputs: Sequence[torch.Tensor], changes: list[str]) -> None:
        super().__init__()
        self._before = {id(x): _memory(x).clone() for x in inputs}
        self._changes = changes

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if func is torch.ops.aten.copy_.default and id(args[0]) in self._before:
            self._copy_the_rest(*args[:2])
        return result

    def _copy_the_rest(self, tensor: torch.Tensor, new: torch.Tensor) -> None:
        before = self._before[id(tensor)]
        if _placement(tensor) != _placement(new) or len(before) != len(_memory(new)):
            return
        missed = _memory(new) != before
        width = tensor.element_size()
        strides = [width * stride for stride in tensor.stride()]
        own = [*tensor.shape, width], [*strides, 1], width * int(tensor.storage_offset())
        missed.as_strided(*own).fill_(False)
        if missed.any():
            self._changes.append("write-back")
            _memory(tensor)[missed] = _memory(new)[missed]
