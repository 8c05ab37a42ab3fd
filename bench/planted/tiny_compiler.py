"""A plug-in with stages and switches: it optimizes a traced graph, writes and all, and runs it.

It is right, but for the bugs that `--backend-option bugs=NAME,NAME` plants.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import Graph, GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx
from viewsmith.plugin import Plugin, Profile, Recorder, Switch

aten = torch.ops.aten

_PURE = (aten.add.Tensor, aten.mul.Tensor, aten.neg.default)
_recorders: list[Recorder] = []
_off: set[str] = set()


def _writes(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target._schema.is_mutable


def _is_view(node: Node) -> bool:
    return isinstance(node.target, torch._ops.OpOverload) and node.target.is_view


def _is_only_read(node: Node) -> bool:
    """Nothing writes it, views it or returns it."""
    return all(user.target in _PURE for user in node.users)


def _writes_after(node: Node) -> bool:
    return any(_writes(each) and each > node for each in node.graph.nodes)


def merge_common(graph: Graph, bugs: Sequence[str]) -> None:
    """Reuses the first of two equal calls, if no write follows it."""
    seen: dict[str, Node] = {}
    for node in list(graph.nodes):
        if node.target in _PURE and _is_only_read(node) and not _writes_after(node):
            key = str((node.target, node.args, node.kwargs))
            if (first := seen.setdefault(key, node)) is not node:
                node.replace_all_uses_with(first)
                graph.erase_node(node)


def drop_clones(graph: Graph, bugs: Sequence[str]) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.clone.default):
        if _is_only_read(node) and ("drops-live-clone" in bugs or not _writes_after(node)):
            node.replace_all_uses_with(node.all_input_nodes[0])
            graph.erase_node(node)


def drop_dead_code(graph: Graph, bugs: Sequence[str]) -> None:
    for node in reversed(graph.nodes):
        if node.op != "call_function" or node.users:
            continue
        # Nobody reads the view again, but its base has changed.
        if not _writes(node) or (
            "drops-write-to-view" in bugs
            and _is_view(view := node.all_input_nodes[0])
            and len(view.users) == 1
        ):
            graph.erase_node(node)


def sink_reads(graph: Graph, bugs: Sequence[str]) -> None:
    """Moves each pure call down to its first user, but not past a write."""
    for node in reversed(list(graph.nodes)):
        if node.target in _PURE:
            stop = node.next
            while stop not in node.users and stop.op != "output":
                # The bug looks only for writes to the operands themselves, and not to aliases.
                is_direct = any(each in node.all_input_nodes for each in stop.all_input_nodes)
                if _writes(stop) and (is_direct or "sinks-past-alias" not in bugs):
                    break
                stop = stop.next
            stop.prepend(node)


def normalize_dims(graph: Graph, bugs: Sequence[str]) -> None:
    for node in graph.find_nodes(op="call_function", target=aten.slice.Tensor):
        if len(node.args) > 1 or "raises-on-slice" in bugs:
            node.update_arg(1, node.args[1] % node.meta["val"].dim())


class _Runtime(torch.fx.Interpreter):
    """Has a kernel of its own for filling a tensor that is contiguous."""

    bugs: Sequence[str] = ()

    def call_function(self, target: Any, args: Any, kwargs: Any) -> Any:
        if target is aten.fill_.Scalar and "fast_fill" not in _off:
            tensor, value = args
            if tensor.is_contiguous() or "fills-without-strides" in self.bugs:
                room = tensor.untyped_storage().nbytes() // tensor.element_size()
                count = min(tensor.numel(), room - tensor.storage_offset())
                tensor.as_strided([max(count, 0)], [1]).fill_(value)
                return tensor
        return super().call_function(target, args, kwargs)


PASSES = (normalize_dims, merge_common, drop_clones, drop_dead_code, sink_reads)


def compile_module(
    module: torch.nn.Module, examples: Sequence[torch.Tensor], *, bugs: str = ""
) -> Callable[..., Any]:
    traced: GraphModule = make_fx(module)(*examples)
    for recorder in _recorders:
        recorder.record("input", traced)
    for run in PASSES:
        if run.__name__ not in _off:
            run(traced.graph, bugs.split(","))
            for recorder in _recorders:
                recorder.record(run.__name__, traced)
    for node in traced.graph.find_nodes(op="call_function", target=aten.lift_fresh.default):
        node.target = aten.lift_fresh_copy.default  # a constant must survive the first call
    runtime = _Runtime(traced)
    runtime.bugs = bugs.split(",")
    return runtime.run


@contextlib.contextmanager
def stages(recorder: Recorder) -> Iterator[None]:
    _recorders.append(recorder)
    yield
    _recorders.clear()


@contextlib.contextmanager
def _without(name: str) -> Iterator[None]:
    _off.add(name)
    yield
    _off.clear()


target = Plugin(
    compile_module,
    Profile(pack=1),
    stages=stages,
    switches=[
        Switch(name, functools.partial(_without, name))
        for name in ("fast_fill", *(run.__name__ for run in PASSES))
    ],
)
