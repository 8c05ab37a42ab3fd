"""A compiler's graph, written as a program, means in the reference what it does in PyTorch."""

import functools
import json
import operator

import torch
from support import BINARY, CommandTest
from torch.fx.experimental.proxy_tensor import make_fx
from viewsmith.worker.graph import stage_to_program

aten, prims = torch.ops.aten, torch.ops.prims

OPERATOR = """\
import torch

aten = torch.ops.aten


@torch.library.custom_op("stages::bump", mutates_args=("x",))
def bump(x: torch.Tensor) -> None:
    aten.add_.Tensor(x, 100)


"""


def graph_of(build):
    graph = torch.fx.Graph()
    graph.output(build(graph))
    return torch.fx.GraphModule({}, graph)


class Stages(CommandTest):
    def values(self, module, inputs, source=""):
        """Of the inputs after the run, and of the outputs."""
        path = self.folder / "stage.py"
        path.write_text(stage_to_program(module, inputs, source))
        seen = json.loads(self.command(BINARY, "run", "--json", path, exits=0).stdout)
        return [[each["values"] for each in seen[part]] for part in ("inputs", "outputs")]

    def test_prims_constants_and_shared_storages(self):
        def function(x, y):
            x.add_(torch.tensor([10.0, 20.0]))
            count = prims.iota(
                3, start=2, step=1, dtype=torch.int64, device="cpu", requires_grad=False
            )
            rolled = y[aten.fmod.Scalar(count, 3)]
            return prims.rev(prims.convert_element_type(rolled, torch.int32), [0])

        def inputs():
            pool = torch.arange(6.0)
            return pool[1:5:2], pool[3:]

        module, given = make_fx(function)(*inputs()), inputs()
        self.assertIn("    rev = torch.ops.prims.rev", stage_to_program(module, given))
        seen = self.values(module, given)
        result = function(*given)
        self.assertEqual(seen, [[each.tolist() for each in given], [result.tolist()]])

    def test_symbolic_sizes_become_numbers(self):
        x = torch.arange(6.0).view(2, 3)
        traced = make_fx(
            lambda x: (x.view(x.shape[0] * x.shape[1]), x.shape[0]), tracing_mode="symbolic"
        )
        self.assertEqual(self.values(traced(x), [x])[1], [x.flatten().tolist()])

        def build(graph):
            length, x = graph.placeholder("length"), graph.placeholder("x")
            return [graph.call_function(aten.slice.Tensor, (x, 0, 0, length))]

        self.assertEqual(self.values(graph_of(build), [1, x])[1], [[0, 1, 2]])

    def test_a_foreach_call_that_was_made_in_place(self):
        def build(graph):
            call = graph.call_function(aten._foreach_neg_.default, ([graph.placeholder("x")],))
            return [graph.call_function(operator.getitem, (call, 0))]

        self.assertEqual(self.values(graph_of(build), [torch.ones(1)]), [[[-1]], [[-1]]])

    def test_a_base_is_copied_unless_reinplacing_says_otherwise(self):
        with torch.library._scoped_library("stages", "FRAGMENT") as library:
            library.define("bump(Tensor(a!) x) -> ()")

            def build(graph, note):
                view = {
                    "_x_base_index": 0,
                    "_x_slice_dim": 0,
                    "_x_slice_start": 1,
                    "_x_slice_end": 2,
                }
                call = graph.call_function(
                    torch.ops.higher_order.auto_functionalized_v2,
                    (torch.ops.stages.bump.default,),
                    view | {"_all_bases": [graph.placeholder("x")]},
                )
                call.meta |= note | {"val": (None, None)}
                return [graph.call_function(operator.getitem, (call, 1))]

            for note, left in (({}, [0, 1]), ({"only_clone_these_tensors": []}, [0, 101])):
                module = graph_of(functools.partial(build, note=note))
                self.assertEqual(
                    self.values(module, [torch.arange(2.0)], OPERATOR), [[left], [[0, 101]]]
                )

    def test_branches(self):
        def function(x):
            return torch.ops.higher_order.cond(
                x.sum() > 0, lambda x: (x * 2,), lambda x: (-x,), (x,)
            )

        module = make_fx(function)(torch.ones(2))
        self.assertEqual(self.values(module, [torch.tensor([1.0, 2.0])])[1], [[2, 4]])
        self.assertEqual(self.values(module, [torch.tensor([1.0, -2.0])])[1], [[-1, 2]])
