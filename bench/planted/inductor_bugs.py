"""Each function plants one bug in a real part of Inductor."""

from __future__ import annotations

from typing import Any

import torch
from torch._inductor import decomposition, lowering
from torch._inductor.fx_passes import joint_graph, post_grad, reinplace

aten = torch.ops.aten


def abs_is_no_op() -> None:
    """It is one for unsigned integers only."""
    post_grad.noop_registry[aten.abs.default] = (lambda x: not x.dtype.is_floating_point, 0)


def reinplaces_inputs() -> None:
    """An input that the graph reads no more still belongs to the caller."""
    safe = reinplace.reinplace_inplaceable_ops_core

    def reinplace_more(graph: torch.fx.Graph, **options: Any) -> None:
        safe(graph, **options)
        for node in graph.find_nodes(op="call_function", target=aten.index_put.default):
            if node.args[0].op == "placeholder" and len(node.args[0].users) == 1:
                node.target = aten.index_put_.default

    reinplace.reinplace_inplaceable_ops_core = reinplace_more


def folds_cumsum() -> None:
    """The running sum of a uniform tensor is not uniform."""
    folder: Any = joint_graph.UniformValueConstantFolder
    deduce = folder._deduce_value

    def deduce_more(self: Any, node: torch.fx.Node) -> Any:
        is_sum = node.target is aten.cumsum.default
        if is_sum and node.meta["val"].dtype == node.all_input_nodes[0].meta["val"].dtype:
            return self.env[node.args[0]]
        return deduce(self, node)

    folder._deduce_value = deduce_more


def lowers_flip_wrongly() -> None:
    """It skips the innermost dimension."""
    flip = torch.ops.prims.rev.default
    lower = lowering.lowerings[flip]
    lowering.lowerings[flip] = lambda x, dims: lower(
        x, [dim for dim in dims if dim < len(x.get_size()) - 1]
    )


def decomposes_roll_wrongly() -> None:
    """It rolls the other way."""
    roll = decomposition.decompositions[aten.roll.default]
    decomposition.decompositions[aten.roll.default] = lambda x, shifts, dims=(): roll(
        x, [-shift for shift in shifts], dims
    )


def raises_on_cat() -> None:
    """A graph leaves out the arguments that have their default."""
    reorder = post_grad.reorder_for_locality

    def note_cat_dims(graph: torch.fx.Graph) -> None:
        for node in graph.find_nodes(op="call_function", target=aten.cat.default):
            node.meta["dim"] = node.args[1]
        reorder(graph)

    post_grad.reorder_for_locality = note_cat_dims
