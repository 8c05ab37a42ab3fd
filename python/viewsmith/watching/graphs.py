"""Dynamo's graphs: copies that a backend cannot edit, and the source lines behind their results."""

from __future__ import annotations

import copy
import operator
import re
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import fx
from torch.utils import _pytree as pytree

from viewsmith.capturing.sources import users_line
from viewsmith.in_process.graph_check import argument_name, output_name
from viewsmith.in_process.replicas import Replicator

# The rest may hold on to the script's tensors.
_KEPT_NOTES = ("stack_trace", "example_value", "source_fn_stack")
_SCOPE = re.compile(r"^[LG]\['(\w+)'\]")
_REGISTER = re.compile(r"\._(?:modules|parameters|buffers)\['([^']+)'\]")


def copy_graph(module: fx.GraphModule) -> fx.GraphModule:
    """Nested graphs are copied too. Tensors and other modules stay shared."""
    graph = copy.deepcopy(module.graph)
    attributes = {}
    for node in graph.nodes:
        node.meta = {key: node.meta[key] for key in _KEPT_NOTES if key in node.meta}
        if node.op in ("get_attr", "call_module"):
            held = operator.attrgetter(node.target)(module)
            attributes[node.target] = copy_graph(held) if isinstance(held, fx.GraphModule) else held
    copied = fx.GraphModule(attributes, graph)
    copied.meta.update(module.meta)
    return copied


def argument_sources(module: fx.GraphModule) -> dict[str, str]:
    """What the user's code calls each argument of Dynamo's own graph, such as `self.q.weight`."""
    sources = {}
    for position, node in enumerate(it for it in module.graph.nodes if it.op == "placeholder"):
        name = getattr(getattr(node.meta.get("grapharg"), "source", None), "name", "")
        name = name() if callable(name) else name  # in older releases
        name = _SCOPE.sub(r"\1", _REGISTER.sub(r".\1", name))
        if name and not name.startswith("_"):
            sources[argument_name(position)] = name
    return sources


def add_argument(graph: fx.Graph, name: str, like: fx.Node) -> fx.Node:
    """A new last argument."""
    with graph.inserting_before(next(node for node in graph.nodes if node.op != "placeholder")):
        argument = graph.placeholder(name)
    argument.target = argument.name  # which is unique
    argument.meta = dict(like.meta)
    return argument


def lift_tensors(module: fx.GraphModule) -> list[torch.Tensor]:
    """Makes further arguments of the tensors that it holds, so that a run can get copies."""
    lifted = []
    for node in list(module.graph.nodes):
        held = node.op == "get_attr" and operator.attrgetter(node.target)(module)
        if isinstance(held, torch.Tensor):
            node.replace_all_uses_with(add_argument(module.graph, "held", node))
            module.graph.erase_node(node)
            lifted.append(held)
    if lifted:
        module.recompile()
    return lifted


def obstacle(module: fx.GraphModule) -> str:
    """Why a second run of it would be noticed, or ""."""
    for part in module.modules():
        if not isinstance(part, fx.GraphModule):
            if part.state_dict():
                return f"it calls a {type(part).__name__}, whose tensors are no arguments"
        elif any(_is_collective(node.target) for node in part.graph.nodes):
            return "it talks to other processes"
    return ""


def _is_collective(target: object) -> bool:
    name = getattr(target, "_qualified_op_name", None) or getattr(target, "_name", "")
    return "c10d" in str(name).partition("::")[0]


def line_of(node: fx.Node) -> str:
    return users_line(node.meta.get("stack_trace") or "")


def first_line(module: fx.GraphModule) -> str:
    calls = (node for node in module.graph.nodes if node.op.startswith("call"))
    return next(filter(None, map(line_of, calls)), "")


def lines_behind(module: fx.GraphModule, args: Sequence[Any], names: Iterable[str]) -> list[str]:
    """Those that make or write the named results, in the order in which they run."""
    tracer = _Writers(module)
    try:
        tracer.run(*Replicator().copy_all(args))
    except Exception:
        tracer.writers.clear()
    nodes = list(module.graph.nodes)
    places = {output_name(n): it for n, it in enumerate(pytree.tree_leaves(nodes[-1].args))}
    arguments = [node for node in nodes if node.op == "placeholder"]
    places |= {argument_name(n): it for n, it in enumerate(arguments)}
    places |= {f"gradient of {argument_name(n)}": it for n, it in enumerate(arguments)}
    blamed: set[fx.Node] = set()
    for node in map(places.get, names):
        if isinstance(node, fx.Node):
            writers = tracer.writers.get(node, [])
            blamed.update((writers or node.users) if node.op == "placeholder" else [node, *writers])
    return list(dict.fromkeys(filter(None, (line_of(node) for node in nodes if node in blamed))))


class _Writers(fx.Interpreter):
    """For each argument and output, the nodes that write to it."""

    def __init__(self, module: fx.GraphModule) -> None:
        super().__init__(module)
        self.writers: dict[fx.Node, list[fx.Node]] = {}
        self._versions: dict[fx.Node, tuple[torch.Tensor, int]] = {}

    def run_node(self, node: fx.Node) -> Any:
        value = super().run_node(node)
        for place, (tensor, version) in self._versions.items():
            if tensor._version != version:
                self._versions[place] = tensor, tensor._version
                self.writers.setdefault(place, []).append(node)
        is_seen = node.op == "placeholder" or any(user.op == "output" for user in node.users)
        if is_seen and isinstance(value, torch.Tensor) and not value.is_inference():
            self._versions[node] = value, value._version
        return value
