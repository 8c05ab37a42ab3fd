"""Keeps the graphs of a compile, and the arguments that the compiled function then gets."""

from __future__ import annotations

import contextlib
import copy
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch
from torch.utils._python_dispatch import _disable_current_modes
from torch.utils._pytree import tree_leaves

from viewsmith.worker.backend import WatchedBackend
from viewsmith.worker.calling import returning_tensors
from viewsmith.worker.channel import Message
from viewsmith.worker.effects import printed_lines
from viewsmith.worker.layers import Function, Layer
from viewsmith.worker.observation import Watch
from viewsmith.worker.source import with_given_namespaces


@dataclass(frozen=True)
class _Stage:
    name: str
    listing: str
    module: torch.fx.GraphModule | None  # None if the pass has left no valid graph


class Recording:
    """The `Recorder` of viewsmith.plugin. Its graphs are one pipeline, and take the same inputs."""

    def __init__(self, needs_result: bool) -> None:
        self.needs_result = needs_result
        self._stages: list[_Stage] = []
        self._inner: list[Recording] = []
        self._inputs: list[Any] | None = None
        self._result: Message | None = None
        self._is_watched = False
        self._is_ambiguous = False

    def record(self, name: str, module: torch.fx.GraphModule) -> None:
        listing = _listing(module)
        if self._stages and self._stages[-1].listing == listing:
            return
        self._is_ambiguous |= self._is_watched  # a second compile, with other inputs
        copied = None
        with contextlib.suppress(KeyError), _disable_current_modes():  # a use before a definition
            copied = _copy_graph(module)
        self._stages.append(_Stage(as_text(name), listing, copied))

    def inner(self) -> Recording:
        self._inner.append(Recording(self.needs_result))
        return self._inner[-1]

    def watch(self, compiled: Function) -> Function:
        self._is_watched = bool(self._stages)

        def call(*arguments: Any) -> Any:
            if self._inputs is not None:
                return compiled(*arguments)
            is_boxed = len(arguments) == 1 and isinstance(arguments[0], list)
            given = list(arguments[0] if is_boxed else arguments)
            self._inputs = _copy_inputs(given)
            tensors = _tensors(given)
            watch = Watch(tensors, str(tensors[0].device) if tensors else "cpu")
            results = compiled(*arguments)
            with contextlib.suppress(Exception):
                self._result = _observe(watch, results, [])
            return results

        vars(call)["_boxed_call"] = getattr(compiled, "_boxed_call", False)
        return call

    def watching(self, layer: Layer) -> Layer:
        """The layer, with this recording watching what its user's compiler returns."""

        def watched(compiler: Function) -> Function:
            return lambda *arguments, **options: self.watch(compiler(*arguments, **options))

        if layer.backend:
            backend = WatchedBackend(watched(layer.backend))
            return replace(layer, keywords=layer.keywords | {"backend": backend})
        return replace(layer, compile=watched(layer.compile)) if layer.is_plugin else layer

    def describe(self, source: str, device: str) -> list[Message]:
        """This pipeline and those within it, if a pass has changed their graph."""
        inner = [pipeline for each in self._inner for pipeline in each.describe(source, device)]
        if len(self._stages) < 2 or self._inputs is None or self._is_ambiguous:
            return inner
        stages = [_describe(stage, self._inputs, source, device) for stage in self._stages]
        return [{"stages": stages} | ({"result": self._result} if self._result else {}), *inner]


def as_text(words: object) -> str:
    """What a user's hook gave, as valid UTF-8 that is the same in each run."""
    return with_given_namespaces(str(words)).encode(errors="backslashreplace").decode()


def _describe(stage: _Stage, inputs: Sequence[Any], source: str, device: str) -> Message:
    """Each part is left out if it cannot be had."""
    from viewsmith.worker.graph import stage_to_program  # make_fx is slow to import

    described: Message = {"name": stage.name, "graph": as_text(stage.listing)}
    if stage.module is None:
        return described
    with contextlib.suppress(Exception):
        described["program"] = stage_to_program(stage.module, _copy_inputs(inputs), source)
    with contextlib.suppress(Exception):
        arguments = _copy_inputs(inputs)
        watch = Watch(_tensors(arguments), device)
        with printed_lines() as lines:
            results = _Interpreter(_copy_graph(stage.module)).run(*arguments)
        described["eager"] = _observe(watch, results, lines)
    return described


class _Interpreter(torch.fx.Interpreter):
    def run_node(self, n: torch.fx.Node) -> Any:
        # A foreach call that has been made in-place returns nothing, and keeps its dead users.
        return None if n.target is operator.getitem and not n.users else super().run_node(n)


def _observe(watch: Watch, results: Any, lines: list[str]) -> Message:
    return watch.observe(_tensors(returning_tensors(lambda: results)())) | {"effects": lines}


def _tensors(values: Any) -> list[torch.Tensor]:
    return [each for each in tree_leaves(values) if isinstance(each, torch.Tensor)]


def _copy_inputs(inputs: Sequence[Any]) -> list[Any]:
    """With the same layouts, and sharing memory in the same way."""
    storages: dict[int, torch.UntypedStorage] = {}

    def replicate(tensor: torch.Tensor) -> torch.Tensor:
        storage = tensor.untyped_storage()
        if storage._cdata not in storages:
            storages[storage._cdata] = storage.clone()
        return torch.empty(0, dtype=tensor.dtype, device=tensor.device).set_(
            storages[storage._cdata], tensor.storage_offset(), tensor.size(), tensor.stride()
        )

    replicas = {id(each): replicate(each) for each in inputs if isinstance(each, torch.Tensor)}
    return [replicas.get(id(each), each) for each in inputs]


def _attributes(module: torch.fx.GraphModule) -> Iterator[tuple[str, Any]]:
    for node in module.graph.nodes:
        if node.op in ("get_attr", "call_module"):
            yield node.target, operator.attrgetter(node.target)(module)


def _copy_graph(module: torch.fx.GraphModule) -> torch.fx.GraphModule:
    """Passes change a graph, its branches and its constants in place."""
    graph = torch.fx.Graph()
    nodes: dict[torch.fx.Node, torch.fx.Node] = {}
    graph.output(graph.graph_copy(module.graph, nodes))
    for original, node in nodes.items():
        node.name = original.name  # which tells what a pass has kept
    copies = {
        name: _copy_graph(value)
        if isinstance(value, torch.fx.GraphModule)
        else _copy_inputs([value])[0]
        if type(value) is torch.Tensor
        else copy.copy(value)
        for name, value in _attributes(module)
    }
    return torch.fx.GraphModule(copies, graph)


def _listing(module: torch.fx.GraphModule, name: str = "forward") -> str:
    """The graph for people. It differs if anything does that the graph's meaning depends on."""
    parameters, lines, branches = [], [], []
    attributes = dict(_attributes(module))
    for node in module.graph.nodes:
        if node.op == "placeholder":
            parameters.append(node.name)
        elif node.op == "output":
            lines.append(f"return {node.args[0]}")
        elif node.op != "get_attr":
            given = [*map(repr, node.args), *(f"{k}={_value(v)}" for k, v in node.kwargs.items())]
            cloned = node.meta.get("only_clone_these_tensors")  # Inductor's reinplacing sets it
            note = "" if cloned is None else f"  # clones only {cloned}"
            lines.append(f"{node.name} = {_callee(node.target)}({', '.join(given)}){note}")
        elif isinstance(value := attributes[node.target], torch.fx.GraphModule):
            branches.append(_listing(value, node.name) + "\n")
        else:
            lines.append(f"{node.name} = {_constant(value)}")
    body = "".join(f"    {line}\n" for line in lines)
    return f"{''.join(branches)}def {name}({', '.join(parameters)}):\n{body}"


def _callee(target: Any) -> str:
    is_operator = isinstance(target, torch._ops.OpOverload | torch._ops.OpOverloadPacket)
    return str(target if is_operator else getattr(target, "__name__", target))


def _value(argument: object) -> str:
    return repr(str(argument) if isinstance(argument, torch.device) else argument)


def _constant(value: Any) -> str:
    if type(value) is not torch.Tensor:
        return type(value).__name__
    with _disable_current_modes():
        return f"torch.tensor({value.tolist()}, dtype={value.dtype})"
