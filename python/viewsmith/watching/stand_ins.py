"""Rewrites a graph so that it draws no random numbers, since a backend may draw other ones."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Sequence
from typing import Any

import torch
from torch import fx
from torch.utils import _pytree as pytree

from viewsmith.in_process.ambient import RandomState
from viewsmith.in_process.replicas import Replicator
from viewsmith.watching.graphs import add_argument, copy_graph

_RATES = ("dropout_p", "dropout")  # of calls that do more than drop, such as attention
_ATTENTION_RATE_POSITION = 4
_KEPT_SCALE = 2.0


def without_randomness(
    module: fx.GraphModule, args: Sequence[Any]
) -> tuple[fx.GraphModule, list[Any]]:
    """Dropout becomes a product, through which gradients still flow. What any other random call
    gave in one run becomes an argument.
    """
    module = copy_graph(module)
    for part in module.modules():
        if isinstance(part, fx.GraphModule):
            for node in part.graph.nodes:
                _keep_everything(node)
            part.recompile()
    draws = _Draws(module)
    with RandomState().replayed():
        draws.run(*Replicator().copy_all(args))
    graph = module.graph
    for node, (drawn, destination) in draws.found.items():
        argument = add_argument(graph, "drawn", node)
        with graph.inserting_before(node):
            if destination is None:  # a copy, so that the graph may write to it as before
                stand_in = graph.call_method("clone", (argument,))
            else:
                stand_in = graph.call_method("copy_", (destination, argument))
        stand_in.meta = node.meta
        node.replace_all_uses_with(stand_in)
        graph.erase_node(node)
        args = [*args, drawn]
    module.recompile()
    return module, list(args)


def _keep_everything(node: fx.Node) -> None:
    if node.op != "call_function":
        return
    name = getattr(node.target, "__name__", "").partition(".")[0]
    given = _given(node)
    if name.removesuffix("_").rstrip("123d").endswith("dropout") and name != "native_dropout":
        flags = [it for it in (*node.args, *node.kwargs.values()) if isinstance(it, bool)]
        if given.get("training", given.get("train", flags[0] if flags else True)):
            is_in_place = name.endswith("_") or given.get("inplace")
            node.args = (node.args[0] if node.args else node.kwargs["input"], _KEPT_SCALE)
            node.op, node.target, node.kwargs = "call_method", "mul_" if is_in_place else "mul", {}
    elif name == "scaled_dot_product_attention" and len(node.args) > _ATTENTION_RATE_POSITION:
        node.update_arg(_ATTENTION_RATE_POSITION, 0.0)
    for rate in _RATES:
        if rate in node.kwargs:
            node.update_kwarg(rate, 0.0)
        elif rate in given:
            node.update_arg(list(given).index(rate), 0.0)


def _given(node: fx.Node) -> dict[str, Any]:
    """Its arguments by name, as far as a signature tells."""
    with contextlib.suppress(TypeError, ValueError):
        return dict(inspect.signature(node.target).bind(*node.args, **node.kwargs).arguments)
    return dict(node.kwargs)


class _Draws(fx.Interpreter):
    """Each call that draws, with its result and the operand into which it writes that."""

    def __init__(self, module: fx.GraphModule) -> None:
        super().__init__(module)
        self.found: dict[fx.Node, tuple[torch.Tensor, fx.Node | None]] = {}

    def run_node(self, node: fx.Node) -> Any:
        before = RandomState()
        value = super().run_node(node)
        if before.torch_has_drawn():
            if not isinstance(value, torch.Tensor) or value.grad_fn is not None:
                raise NotImplementedError(f"`{node.name}` has no stand-in")
            operands = pytree.tree_leaves((node.args, node.kwargs))
            written = (it for it in operands if isinstance(it, fx.Node) and self.env[it] is value)
            self.found[node] = value.clone(), next(written, None)
        return value
