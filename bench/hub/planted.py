"""Backends with one bug each, in the ATen graphs that AOTAutograd hands on."""

from collections.abc import Callable
from typing import Any

import torch
from functorch.compile import make_boxed_func
from torch._dynamo.backends.common import aot_autograd

aten = torch.ops.aten


def _replacing(operator: Any, wrong: Callable[..., Any]) -> Callable[..., Any]:
    def compiler(module: torch.fx.GraphModule, _examples: object) -> Any:
        for node in module.graph.find_nodes(op="call_function", target=operator):
            node.target = wrong
        module.recompile()
        return make_boxed_func(module.forward)

    return compiler


def _as_it_is(module: torch.fx.GraphModule, _examples: object) -> Any:
    return make_boxed_func(module.forward)


def _copy_one_place_on(cache: torch.Tensor, dim: int, index: Any, source: Any) -> torch.Tensor:
    return cache.index_copy(dim, (index + 1) % cache.size(dim), source)


def _leak_a_little(gradient: torch.Tensor, result: torch.Tensor, bound: float) -> torch.Tensor:
    return gradient.where(result > bound, gradient / 16)


shifts_cache_writes = aot_autograd(
    fw_compiler=_replacing(aten.index_copy.default, _copy_one_place_on)
)
leaks_relu_gradients = aot_autograd(
    fw_compiler=_as_it_is,
    bw_compiler=_replacing(aten.threshold_backward.default, _leak_a_little),
)
