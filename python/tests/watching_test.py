"""What watching sees and leaves alone, in this process and with nothing minimized."""

import random
import unittest

import torch
import torch.nn.functional as F
from testdata import backends
from torch.utils.checkpoint import checkpoint
from viewsmith.watching.report import Limits
from viewsmith.watching.session import Session


def right(graph, _examples):
    return lambda *args: graph(*args)


def draws_more(graph, _examples):
    """Right, but with other random numbers than eager's."""
    return lambda *args: (torch.rand(1), graph(*args))[1]


def halves_gradients(graph, _examples):
    return lambda *args: [(each + each.detach()) / 2 for each in graph(*args)]


def append(cache, row):
    cache[1:] += row
    return cache.sum(0)


def train(backend, backward=True):
    torch.manual_seed(0)
    random.seed(0)
    layers = torch.nn.Linear(4, 6), torch.nn.BatchNorm1d(6), torch.nn.Dropout(0.5)
    model = torch.nn.Sequential(*layers)
    compiled = torch.compile(model, backend=backend)
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    for _ in range(2):
        loss = compiled(torch.randn(5, 4)).square().sum()
        if backward:
            loss.backward()
            optimizer.step()
    tensors = [loss, *model.state_dict().values(), torch.get_rng_state()]
    return [each.tolist() for each in tensors], random.random()


class Case(unittest.TestCase):
    def watch(self, script, **limits):
        with Session(Limits(**limits)) as session:
            self.result = script()
        return session.report

    def assert_finds(self, report, pattern):
        self.assertEqual(len(report.failures), 1, report.unchecked)
        self.assertRegex(str(report.failures[0]), pattern)

    def assert_passes(self, report, *unchecked):
        self.assertEqual((list(map(str, report.failures)), report.shortfall), ([], ""))
        self.assertEqual(len(report.unchecked), len(unchecked), report.unchecked)
        for pattern, line in zip(unchecked, report.unchecked, strict=True):
            self.assertRegex(line, pattern)


class Calls(Case):
    def test_a_finding_has_the_users_line_and_names_and_the_arguments_of_before(self):
        cache = torch.zeros(3, 2)
        compiled = torch.compile(append, backend=backends.drops_input_mutation)
        compiled(cache, torch.ones(2))  # what is compiled before must be watched too
        report = self.watch(lambda: compiled(cache, torch.ones(2)))
        self.assert_finds(
            report, r"py:\d+: cache\[1:\] \+= row\n  input: cache\[1, 0\]: expected 1"
        )
        self.assertEqual(report.failures[0].arguments[0].sum(), 0)
        self.assertEqual(
            report.failures[0].backend.backend, "testdata.backends:drops_input_mutation"
        )

    def test_a_later_call_is_checked_if_its_arguments_overlap_or_lie_elsewhere(self):
        def separates(graph, _examples):
            return lambda a, b: graph(a, b.clone())

        def forgets_offsets(graph, _examples):
            return lambda a, b: graph(a, b.as_strided([2], [1], 0))

        def script(backend, last):
            compiled = torch.compile(lambda a, b: a.add_(1) * b, backend=backend)
            for _ in range(3):
                compiled(torch.ones(2), torch.ones(2))
            compiled(*last)

        pool = torch.arange(4.0)
        overlapping = self.watch(lambda: script(separates, (pool[:2], pool[1:3])), checks=1)
        self.assert_finds(overlapping, "value")
        elsewhere = torch.ones(2), torch.arange(4.0)[2:]
        self.assert_finds(self.watch(lambda: script(forgets_offsets, elsewhere)), "value")
        capped = self.watch(lambda: script(forgets_offsets, elsewhere), checks=1)
        self.assert_passes(capped, "--max-checks")

    def test_a_call_like_an_earlier_one_runs_only_the_compiled_code(self):
        calls = []

        @torch.library.custom_op("watching_test::counted", mutates_args=())
        def counted(x: torch.Tensor) -> torch.Tensor:
            calls.append(x)
            return x + 1

        counted.register_fake(torch.empty_like)
        compiled = torch.compile(lambda x: counted(x), backend=right)
        self.assert_passes(self.watch(lambda: [compiled(torch.ones(2)) for _ in range(5)]))
        self.assertEqual(len(calls), 6)

    def test_a_backend_that_edits_the_graph_does_not_edit_eager(self):
        def adds_for_multiplying(graph, _examples):
            graph.graph.find_nodes(op="call_function", target=torch.mul)[0].target = torch.add
            graph.recompile()
            return graph

        compiled = torch.compile(lambda x: torch.mul(x, 3), backend=adds_for_multiplying)
        self.assert_finds(self.watch(lambda: compiled(torch.ones(2))), "expected 3.0, got 4.0")

    def test_a_backends_exception_is_a_finding_and_reaches_the_script(self):
        def raises(_graph, _examples):
            raise ValueError("no lowering")

        def raises_later(_graph, _examples):
            return lambda *args: args[-1].view(7)

        def script(function, backend):
            with self.assertRaises((RuntimeError, IndexError)):
                torch.compile(function, backend=backend, dynamic=True)(torch.tensor([1, 5]))

        self.assert_finds(self.watch(lambda: script(lambda x: -x, raises)), "no lowering")
        self.assert_finds(self.watch(lambda: script(lambda x: -x, raises_later)), "is invalid")
        own = self.watch(lambda: script(lambda x: x[x], right))
        self.assertEqual(own.failures, [])
        self.assertRegex(own.unchecked[0], "IndexError")


class Training(Case):
    def test_results_and_random_numbers_stay_as_they_were(self):
        self.assert_passes(self.watch(lambda: train("aot_eager")))
        self.assertEqual(self.result, train("aot_eager"))
        self.assert_passes(self.watch(lambda: train(draws_more)), "stand-ins")
        self.assertEqual(self.result, train(draws_more))

    def test_a_wrong_gradient_is_found_behind_dropout(self):
        def both(graph, examples):
            return halves_gradients(draws_more(graph, examples), examples)

        for backend in (halves_gradients, both):
            self.assert_finds(self.watch(lambda it=backend: train(it)), "gradient: gradient of")

    def test_gradients_that_nobody_asks_for_are_listed(self):
        report = self.watch(lambda: train(halves_gradients, backward=False))
        self.assert_passes(report, "no backward pass")

    def test_attention_and_sampling_get_stand_ins(self):
        def samples(x):
            noise = torch.empty_like(x).normal_()
            mixed = F.scaled_dot_product_attention(x, x, x + noise, dropout_p=0.5)
            return torch.multinomial(mixed.softmax(-1), 1), F.dropout(mixed, inplace=True)

        def also_wrong(graph, examples):
            return lambda *args: [each * 2 for each in draws_more(graph, examples)(*args)]

        x = torch.arange(12.0).view(3, 4) / 8
        report = self.watch(lambda: torch.compile(samples, backend=draws_more)(x))
        self.assert_passes(report, "stand-ins")
        self.assert_finds(
            self.watch(lambda: torch.compile(samples, backend=also_wrong)(x)), "value"
        )

    def test_checkpoint_does_not_notice_the_eager_run(self):
        x, compiled = torch.ones(3, requires_grad=True), torch.compile(torch.sin, backend=right)
        report = self.watch(lambda: checkpoint(compiled, x, use_reentrant=False).sum().backward())
        self.assert_passes(report)
        self.assertEqual(x.grad.tolist(), x.cos().tolist())


class Tagged(torch.Tensor):
    pass


class NothingChecked(Case):
    def assert_falls_short(self, why, backend, x, **limits):
        report = self.watch(lambda: torch.compile(lambda x: -x, backend=backend)(x), **limits)
        self.assertIn("no compiled graph could be compared", report.shortfall)
        self.assertRegex(report.unchecked[0], r"^graph 1 \(watching_test.py:\d+: .*" + why)

    def test_says_why(self):
        self.assert_falls_short("handed it back", "eager", torch.ones(2))
        self.assert_falls_short("the limit is 100 ", right, torch.ones(26), copy_bytes=100)
        self.assert_falls_short("takes a Tagged", right, torch.ones(2).as_subclass(Tagged))
        self.assertIn("gave no graph", self.watch(lambda: torch.ones(2)).shortfall)
