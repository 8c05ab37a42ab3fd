"""Repairs the choice of what the forward graph saves for the backward one."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch import partitioners
from torch.fx import Node

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair

aten = torch.ops.aten
Function = Callable[..., Any]


def _root(node: Node) -> Node:
    """The node whose memory this one views."""
    is_piece = node.target is operator.getitem
    view: Any = node.args[0] if is_piece else node
    return _root(view.args[0]) if getattr(view.target, "is_view", False) else node


def _clone_what_is_saved(graph: torch.fx.Graph, results: int) -> int:
    """Gives the number of saved tensors that lay in an input which the graph writes."""
    (output,) = graph.find_nodes(op="output")
    writes = graph.find_nodes(op="call_function", target=aten.copy_.default)
    written = {_root(each.args[0]) for each in writes}
    outputs = list(output.args[0])
    spoiled = [i for i in range(results, len(outputs)) if _root(outputs[i]) in written]
    for i in spoiled:
        with graph.inserting_before(output):
            clone = graph.call_function(aten.clone.default, (outputs[i],))
        clone.meta["val"] = outputs[i].meta["val"].clone()
        outputs[i] = clone
    for write in writes if spoiled else ():
        output.prepend(write)
    output.args = (type(output.args[0])(outputs),)
    return len(spoiled)


@contextlib.contextmanager
def saving_copies_of_written_inputs() -> Iterator[list[str]]:
    changes: list[str] = []

    def cloning(original: Function) -> Function:
        def split(*arguments: Any, **options: Any) -> Any:
            forward, backward = original(*arguments, **options)
            if _clone_what_is_saved(forward.graph, options["num_fwd_outputs"]):
                changes.append("saved input")
                forward.recompile()
            return forward, backward

        return split

    with replaced(partitioners, "_extract_fwd_bwd_modules", cloning):
        yield changes


switches = for_callers(
    repair(
        "partitioner",
        "saves a written input",
        "saved an input for the backward pass, though the forward graph then overwrites it",
        saving_copies_of_written_inputs,
    ),
)
