"""How a program's function goes into a plug-in, and how its results come out.

Reproducers hold copies of what they use from here, so this needs only torch.
"""

import copy
from collections.abc import Callable, Sequence
from typing import Any

import torch


def adapter_source(arguments: int, pure: bool, as_module: bool) -> str:
    """Defines `Model` or `on_copies` around `forward`. Empty if `forward` itself will do."""
    names = ", ".join(f"x{i}" for i in range(arguments))
    body = [f"return forward({names})"]
    if pure and arguments:
        body = [f"x{i} = x{i}.clone()" for i in range(arguments)]
        body.append(f"return (*forward({names}), {names})")
    if as_module:
        head = f"class Model(torch.nn.Module):\n    def forward(self, {names}):"
        return "\n        ".join([head.replace(", )", ")"), *body]) + "\n"
    return "\n    ".join([f"def on_copies({names}):", *body]) + "\n" if pure else ""


class _Derived(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: torch.Tensor, leaf: torch.Tensor) -> torch.Tensor:
        context.mark_dirty(tensor)
        return tensor

    @staticmethod
    def backward(context: Any, *gradients: torch.Tensor) -> tuple[None, None]:
        return None, None


def with_history(tensor: torch.Tensor) -> torch.Tensor:
    """Makes it require grad and be no leaf, without a write, which an expanded one would refuse."""
    _Derived.apply(tensor, torch.zeros((), device="cpu", requires_grad=True))  # type: ignore
    return tensor


def copies_of(tensors: Sequence[torch.Tensor]) -> tuple[torch.Tensor, ...]:
    """With the same layouts and aliasing. deepcopy alone refuses a tensor that has a history."""
    originals = {id(each): each for each in tensors}
    copies = copy.deepcopy({key: each.detach() for key, each in originals.items()})
    with torch.enable_grad():
        for key, each in originals.items():
            if each.requires_grad and each.is_leaf:
                copies[key].requires_grad_()
            elif each.requires_grad:
                with_history(copies[key])
    return tuple(copies[id(each)] for each in tensors)


def compiling_at_first_call(compile_for: Callable[..., Any]) -> Callable[..., Any]:
    """A `main` makes its own arguments, so those of its first call are the examples."""
    compiled: list[Callable[..., Any]] = []

    def call(*arguments: torch.Tensor) -> Any:
        if not compiled:
            compiled.append(compile_for(copies_of(arguments)))
        return compiled[0](*arguments)

    return call


def returning_tensors(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """Runtimes return arrays, and a lone result bare."""

    def call(*arguments: torch.Tensor) -> list[Any]:
        results = compiled(*arguments)
        if not isinstance(results, list | tuple):
            results = [] if results is None else [results]
        return [
            torch.tensor(each.__array__().copy())
            if hasattr(each, "__array__") and not isinstance(each, torch.Tensor)
            else each
            for each in results
        ]

    return call


def writing_back(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """The last results of a function that works on copies are its arguments' new values."""

    def call(*arguments: torch.Tensor) -> list[Any]:
        given = [each.clone() for each in arguments]
        results = list(compiled(*arguments))
        message = "it wrote to an argument, though the function writes only to copies"
        torch.testing.assert_close(
            list(arguments), given, rtol=0, atol=0, equal_nan=True, msg=message
        )
        for argument in reversed(arguments):
            argument.data = results.pop()  # copy_ would hide a wrong shape or dtype
        return results

    return call
