"""On PYTHONPATH, this plants new bugs in PyTorch, each right beside one that has a repair."""

import torch
from torch._dynamo.backends import debugging
from torch._functorch._aot_autograd import runtime_wrappers
from torch._subclasses.functional_tensor import FunctionalTensorMode

aten = torch.ops.aten
_dispatch = FunctionalTensorMode.__torch_dispatch__
_compile = debugging.boxed_nop
_replay = runtime_wrappers.gen_alias_from_base
_overlapping = runtime_wrappers.compute_overlapping_inputs


def adds_where_it_should_subtract(mode, func, types, args=(), kwargs=None):
    return _dispatch(mode, aten.add_.Tensor if func is aten.sub_.Tensor else func, types, args, kwargs)


def negates_windows_of_two(graph, examples):
    for node in list(graph.graph.nodes):
        if node.target is aten.unfold_backward.default and node.args[3] == 2:
            with graph.graph.inserting_before(node):
                node.update_arg(0, graph.graph.call_function(aten.neg.default, node.args[:1]))
    return _compile(graph, examples)


def copies_scalar_views(*arguments, **keywords):
    view = _replay(*arguments, **keywords)
    return view.clone() if view.dim() == 0 else view


def misses_overlap_of_integers(*arguments):
    *_, inputs, indices = arguments
    return _overlapping(*arguments) if inputs[indices[0]].is_floating_point() else set()


FunctionalTensorMode.__torch_dispatch__ = adds_where_it_should_subtract
debugging.boxed_nop = negates_windows_of_two
runtime_wrappers.gen_alias_from_base = copies_scalar_views
runtime_wrappers.compute_overlapping_inputs = misses_overlap_of_integers
