"""Repairs of the fake tensors on which Dynamo and AOTAutograd trace."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import repair


@contextlib.contextmanager
def scattering_into_the_storage() -> Iterator[list[str]]:
    changes: list[str] = []

    def whole(original: Callable[..., Any]) -> Callable[..., Any]:
        def scatter(tensor: Any, source: Any, size: Any, stride: Any, offset: Any) -> Any:
            room = tensor.untyped_storage().nbytes() // tensor.element_size()
            if tensor.numel() >= room:
                return original(tensor, source, size, stride, offset)
            changes.append("as_strided_scatter")
            memory = tensor.new_empty(room)
            memory = original(memory, source, size, stride, offset)
            return memory.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())

        return scatter

    with replaced(torch._prims, "as_strided_scatter", whole):
        try:
            yield changes
        finally:
            if changes:  # or later programs would get what was mended here
                FakeTensorMode.cache_clear()


@contextlib.contextmanager
def copying_before_the_view() -> Iterator[list[str]]:
    changes: list[str] = []

    def copying(original: Callable[..., Any]) -> Callable[..., Any]:
        def dispatch(mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            if func is torch.ops.aten.view_copy.out and not args[0].is_contiguous():
                changes.append("view_copy")
                args = (args[0].contiguous(), *args[1:])
            return original(mode, func, types, args, kwargs)

        return dispatch

    with replaced(FakeTensorMode, "dispatch", copying):
        yield changes


switches = [
    repair(
        "view_copy_meta",
        "demands viewable strides",
        "refused `view_copy` with `out=` of a tensor that cannot be viewed, though it is copied",
        copying_before_the_view,
        owner="torch-dynamo",
    ),
    repair(
        "as_strided_scatter_meta",
        "takes numel for the storage",
        "held the reach of an `as_strided_scatter` against its argument's number of elements, and "
        "not against its storage",
        scattering_into_the_storage,
        owner="torch-dynamo",
    ),
]
