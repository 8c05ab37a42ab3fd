"""Small torch.compile backends. All but `chatters` are wrong on some programs."""

import itertools
import os
import signal
import time


def _wrapped(graph):
    """Unlike `graph.forward`, this does not count as handing the graph back."""
    return lambda *args: graph.forward(*args)


def chatters(graph, _examples):
    print('{"status": "error", "message": "not an answer"}')
    return _wrapped(graph)


def drops_input_mutation(graph, _examples):
    return lambda *args: graph.forward(*[arg.clone() for arg in args])


def clones_outputs(graph, _examples):
    return lambda *args: [output.clone() for output in graph.forward(*args)]


def adds_one_after_aot_autograd(graph, examples):
    import torch

    compiled = torch._dynamo.lookup_backend("aot_eager")(graph, examples)
    return lambda *args: [output + 1 for output in compiled(*args)]


def remembers_first_result(graph, _examples):
    results = []

    def run(*args):
        results.append(graph.forward(*args))
        return results[0]

    return run


def needs_static_shapes(graph, examples):
    if not all(hasattr(example, "shape") for example in examples):
        raise ValueError("a size came as an argument")
    return _wrapped(graph)


def segfaults(_graph, _examples):
    os.kill(os.getpid(), signal.SIGSEGV)


def hangs(_graph, _examples):
    time.sleep(1000)


def breaks_on_some_operators(graph, examples):
    names = {str(node.target) for node in graph.graph.nodes}
    if "aten.mul_.Tensor" in names:
        segfaults(graph, examples)
    if "aten.sub_.Tensor" in names:
        raise ValueError("no lowering for sub_")
    return _wrapped(graph)


def drops_prints(graph, _examples):
    for node in list(graph.graph.nodes):
        if "_print" in str(node.target):
            graph.graph.erase_node(node)
    graph.recompile()
    return _wrapped(graph)


def logs_its_process(graph, examples):
    with open("compiles", "a", encoding="utf-8") as log:
        print(os.getpid(), file=log)
    return breaks_on_some_operators(graph, examples)


def subtracts_where_it_should_add(graph, examples):
    """Built on AOTAutograd, so it has PyTorch's bugs beside its own."""
    import torch
    from torch._dynamo.backends.common import aot_autograd

    def compile_forward(forward, _examples):
        for node in forward.graph.nodes:
            if node.target == torch.ops.aten.add.Tensor:
                node.target = torch.ops.aten.sub.Tensor
        forward.recompile()
        return forward.forward

    return aot_autograd(fw_compiler=compile_forward)(graph, examples)


def hands_back(graph, _examples):
    return graph.forward


def indexes_an_empty_list(_graph, _examples):
    """The message is that of one of Dynamo's known bugs."""
    return [][0]


def drops_mutation_of_many_inputs(graph, examples):
    return drops_input_mutation(graph, examples) if len(examples) > 5 else _wrapped(graph)


def _after_aot_autograd(graph, examples):
    from torch._dynamo.backends.common import aot_autograd

    return aot_autograd(fw_compiler=lambda forward, _: forward)(graph, examples)


def makes_windows_overlap(graph, examples):
    for node in graph.graph.nodes:
        if "unfold" in str(node.target):
            node.update_arg(3, 1)
    graph.recompile()
    return _after_aot_autograd(graph, examples)


def spoils_the_end_of_later_calls(graph, examples):
    compiled = _after_aot_autograd(graph, examples)
    calls = itertools.count()

    def run(*args):
        outputs = compiled(*args)
        outputs[0][-1] += next(calls)
        return outputs

    return run


def trusts_placeholders(graph, _examples):
    """It is right, but for what Dynamo tells it of an input that an in-place view changes."""
    nodes = [node for node in graph.graph.nodes if node.op == "placeholder"]
    shapes = [node.meta["example_value"].shape for node in nodes]

    def run(*args):
        if [arg.shape for arg in args] != shapes:
            raise ValueError("an argument has another shape than was compiled for")
        return graph.forward(*args)

    return run


def drops_a_second_neg(graph, _examples):
    import torch

    for node in [each for each in graph.graph.nodes if "neg" in str(each.target)][1:]:
        node.target = torch.clone
    graph.recompile()
    return _wrapped(graph)
