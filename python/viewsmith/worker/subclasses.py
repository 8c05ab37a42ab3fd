import copy
from collections.abc import Callable
from typing import Any

import torch
from torch.testing._internal.subclasses import WrapperSubclass
from torch.testing._internal.two_tensor import TwoTensor
from torch.utils._pytree import tree_map_only


def on_subclass(function: Callable[..., Any], subclass: type) -> Callable[..., Any]:
    """Gives `function` each argument inside a `subclass`, and takes the results out of theirs."""

    def call(*arguments: torch.Tensor) -> object:
        # A deep copy keeps layouts, and which tensors share memory.
        inner = [arguments, copy.deepcopy(arguments)] if subclass is TwoTensor else [arguments]
        wrappers = {id(parts[0]): subclass(*parts) for parts in zip(*inner, strict=True)}
        result = function(*[wrappers[id(argument)] for argument in arguments])
        for wrapper in wrappers.values():
            unwrap(wrapper)
        return tree_map_only((TwoTensor, WrapperSubclass), unwrap, result)

    return call


def unwrap(wrapper: Any) -> torch.Tensor:
    inner: torch.Tensor = wrapper.a
    if (wrapper.dtype, wrapper.shape) != (inner.dtype, inner.shape):
        raise AssertionError("a wrapper has another shape or dtype than the tensor inside it")
    if isinstance(wrapper, TwoTensor):
        message = "the halves of a TwoTensor began equal, and now differ"
        torch.testing.assert_close(wrapper.b, inner, rtol=0, atol=0, equal_nan=True, msg=message)
    return inner
