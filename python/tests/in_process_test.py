"""assert_matches_eager, on backends that are right and backends that are wrong."""

import itertools
import os
import unittest
import warnings
from unittest import mock

import torch
import viewsmith
from testdata import backends


def bump_rows(x, y):
    x[1:, ::2] += y
    return x[0], x.sum()


def arguments():
    return torch.arange(24.0).view(4, 6)[:, 1:5], torch.ones(2)


def after(edit):
    """A backend that runs the graph, and then lets `edit(inputs, outputs)` spoil the result."""

    def backend(graph, _examples):
        def run(*inputs):
            outputs = list(graph.forward(*inputs))
            edit(sorted(inputs, key=torch.Tensor.dim, reverse=True), outputs)
            return outputs

        return run

    return backend


class Cache(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor([2.0, 3.0]))
        self.register_buffer("rows", torch.zeros(3, 2))

    def forward(self, row, at):
        self.rows[at] += row
        return {"total": (self.rows * self.scale).sum(), "at": at}


class AssertMatchesEager(unittest.TestCase):
    def message(self, fn, args, backend, **options):
        with self.assertRaises(AssertionError) as caught:
            viewsmith.assert_matches_eager(fn, args, backend=backend, **options)
        return [line.strip() for line in str(caught.exception).splitlines()[1:]]

    def differences(self, fn, args, backend, **options):
        lines = self.message(fn, args, backend, **options)
        return [line for line in lines if line.partition(": ")[0].isalpha()]

    def test_names_the_source_line_and_the_command_that_shrinks_it(self):
        test = {"PYTEST_CURRENT_TEST": "my tests.py::test_rows (call)"}
        with mock.patch.dict(os.environ, test):
            lines = self.message(bump_rows, arguments(), backends.drops_input_mutation)
        self.assertRegex(lines[3], r"^at in_process_test.py:\d+: x\[1:, ::2\] \+= y$")
        self.assertRegex(lines[-1], "viewsmith watch .* -m pytest 'my tests.py::test_rows'$")

    def test_passes_a_right_backend_and_leaves_the_arguments_alone(self):
        x, y = arguments()
        viewsmith.assert_matches_eager(bump_rows, (x, y), backend="aot_eager")
        self.assertTrue(torch.equal(x, arguments()[0]))

    def test_names_the_first_wrong_element_of_an_input(self):
        self.assertEqual(
            self.differences(bump_rows, arguments(), "testdata.backends:drops_input_mutation"),
            [
                "input: args[0][1, 0]: expected 8.0, got 7.0 (6 of 16 differ)",
                "alias: output[0]: expected in the memory of the caller's args[0], "
                "but in that of output[0]",
                "layout: output[0]: expected stride [1] offset 1, got stride [1] offset 0",
            ],
        )

    def test_ignores_only_the_named_kinds(self):
        found = self.differences(bump_rows, arguments(), backends.clones_outputs, ignore=["layout"])
        self.assertEqual([line.partition(":")[0] for line in found], ["alias"])
        with self.assertRaisesRegex(viewsmith.InputError, "cannot ignore 'strides'"):
            viewsmith.assert_matches_eager(bump_rows, arguments(), ignore=["strides"])

    def test_sees_a_write_beside_the_arguments(self):
        stray = after(lambda inputs, _: inputs[0].as_strided([1], [1], 0).fill_(2.0))
        self.assertEqual(
            self.differences(bump_rows, arguments(), stray),
            [
                "storage: outside every argument, the storage of args[0] has byte [3]: "
                "expected 0, got 64 (1 of 96 differ)"
            ],
        )

    def test_applies_tolerances(self):
        drifts = after(lambda _, outputs: outputs[1].add_(0.25))
        self.assertEqual(
            self.differences(bump_rows, arguments(), drifts),
            ["value: output[1]: expected 190.0, got 190.25 (1 of 1 differ)"],
        )
        viewsmith.assert_matches_eager(bump_rows, arguments(), backend=drifts, atol=0.5)

    def test_keeps_arguments_aliased(self):
        def write_one_read_other(a, b):
            a.add_(1)
            return b * 2

        def separates(graph, _examples):
            return lambda a, b: graph.forward(a, b.clone())

        pool = torch.arange(4.0)
        viewsmith.assert_matches_eager(
            write_one_read_other, (pool[:2], pool[2:]), backend=separates
        )
        self.assertEqual(
            self.differences(write_one_read_other, (pool[:2], pool[1:3]), separates),
            ["value: output[0]: expected 4.0, got 2.0 (1 of 2 differ)"],
        )

    def test_a_modules_buffers_are_arguments(self):
        cache = Cache()
        with torch.no_grad():
            viewsmith.assert_matches_eager(cache, (torch.ones(2), 1), backend="aot_eager")
        self.assertEqual(cache.rows.sum(), 0)
        self.assertEqual(
            self.differences(cache, (torch.ones(2), 1), backends.drops_input_mutation),
            ["input: self.rows[1, 0]: expected 1.0, got 0.0 (2 of 6 differ)"],
        )

    def test_does_not_blame_the_backend_for_random_numbers(self):
        def noisy(x):
            return torch.nn.functional.dropout(x, 0.5) + torch.rand(2)

        def draws_more(graph, _examples):
            return lambda *args: (torch.rand(1), graph(*args))[1]

        def also_adds_one(graph, examples):
            return lambda *args: [each + 1 for each in draws_more(graph, examples)(*args)]

        state = torch.get_rng_state()
        with self.assertWarnsRegex(viewsmith.UncheckedWarning, "stand-ins"):
            viewsmith.assert_matches_eager(noisy, (torch.ones(2),), backend=draws_more)
        self.assertRegex(self.differences(noisy, (torch.ones(2),), also_adds_one)[0], "^value")
        self.assertTrue(torch.equal(state, torch.get_rng_state()))

    def test_does_not_blame_the_backend_for_state_that_it_cannot_put_back(self):
        ticks = itertools.count()
        tick = torch.compiler.disable(lambda: torch.tensor(next(ticks)))
        with self.assertRaisesRegex(viewsmith.InputError, "differs from itself"):
            viewsmith.assert_matches_eager(
                lambda x: x + tick(), (torch.ones(2),), backend="aot_eager"
            )

    def test_capture_gives_a_program_that_check_takes(self):
        program = viewsmith.capture(lambda x: x[::2].mul_(3), (torch.arange(6.0),))
        self.assertTrue(viewsmith.check(program))
        faulty = viewsmith.Target(faults=["slice-inverse-drops-step"])
        self.assertIn("input", viewsmith.check(program, faulty).kinds)

    def test_takes_graph_breaks_unless_told_not_to(self):
        def breaks(x):
            y = x * 2
            torch._dynamo.graph_break()
            return x.add_(y) * 2

        x = torch.ones(2)
        viewsmith.assert_matches_eager(breaks, (x,), backend="aot_eager")
        self.assertEqual(
            self.differences(breaks, (x,), backends.drops_input_mutation),
            ["input: args[0][0]: expected 3.0, got 1.0 (2 of 2 differ)"],
        )
        with self.assertRaises(torch._dynamo.exc.Unsupported):
            viewsmith.assert_matches_eager(breaks, (x,), backend="eager", fullgraph=True)

    def test_compares_gradients_and_leaves_the_callers_alone(self):
        def halves_gradients(graph, _examples):
            return lambda *args: [(each + each.detach()) / 2 for each in graph(*args)]

        cache, args = Cache(), (torch.ones(2), 1)
        viewsmith.assert_matches_eager(cache, args, backend="aot_eager")
        (found,) = self.differences(cache, args, halves_gradients)
        self.assertRegex(found, r"^gradient: gradient of self.scale\[0\]: expected")
        viewsmith.assert_matches_eager(cache, args, backend=halves_gradients, ignore=["gradient"])
        self.assertIsNone(cache.scale.grad)

    def test_rounding_is_a_difference_only_under_a_given_tolerance(self):
        def in_float64(graph, _examples):
            return lambda x: [each.float() for each in graph(x.double())]

        def cancels(x):
            return (x + 1000.1) - 1000.1

        x = torch.linspace(0.001, 0.002, 5)
        with torch.no_grad(), warnings.catch_warnings():
            warnings.simplefilter("error", viewsmith.UncheckedWarning)
            viewsmith.assert_matches_eager(cancels, (x,), backend=in_float64)
        self.assertTrue(self.differences(cancels, (x,), in_float64, rtol=1e-6, atol=0))
