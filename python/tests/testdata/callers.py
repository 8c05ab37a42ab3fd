"""Compilers that go wrong only for a `main`. A program chooses its habit by a constant."""

import torch
from viewsmith.plugin import EVERYTHING, Plugin, Profile


def _wrapped(graph):
    return lambda *args: graph.forward(*args)


def _is_symbolic(examples):
    return not all(isinstance(each, torch.Tensor) for each in examples)


def _on_results(graph, change):
    return lambda *args: [change(each) for each in graph.forward(*args)]


def is_sound(graph, _examples):
    return _wrapped(graph)


def doubles_gradients(graph, _examples):
    return _on_results(graph, lambda result: 2 * result - result.detach())


def spoils_symbolic_sizes(graph, examples):
    return _on_results(graph, lambda result: result + _is_symbolic(examples))


def hands_back_a_recompile(graph, examples):
    return graph.forward if _is_symbolic(examples) else _wrapped(graph)


HABITS = [is_sound, doubles_gradients, spoils_symbolic_sizes, hands_back_a_recompile]


def backend(graph, examples):
    (gain,) = [arg for node in graph.graph.nodes for arg in node.args if isinstance(arg, int)]
    return HABITS[gain - 2](graph, examples)


def _compile(function, examples):
    if function(torch.ones(1))[0] != 2:
        return function
    # The examples are its own, and are what the call will get.
    assert [each.requires_grad and not each.is_leaf for each in examples] == [True]
    examples[0].add_(1)
    return lambda x: (x * 2,)


plugin = Plugin(_compile, Profile(callers=True, shows=EVERYTHING, pack=1), takes="function")
