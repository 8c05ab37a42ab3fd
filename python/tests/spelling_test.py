"""Ordinary spelling means what the `aten.` calls do, and is kept wherever it still fails."""

import unittest
import warnings

from support import BINARY, CommandTest
from viewsmith.reproducing.spelling.program import (
    ASSIGNMENTS,
    NO_TEMPORARIES,
    SHORT_LITERALS,
    PrintedProgram,
)
from viewsmith.reproducing.spelling.search import TrialNeeded, choose_spelling
from viewsmith.worker import modules
from viewsmith.worker.observation import Watch


def program(*lines, returns="x"):
    head = "import torch\n\naten = torch.ops.aten\n\n\ndef forward(x, y, i):\n"
    return PrintedProgram(
        head + "".join(f"    {line}\n" for line in [*lines, f"return ({returns},)"])
    )


def ordinary(printed, assignments=True):
    calls = {each.line for each in printed.statements if each.ordinary}
    return printed.spell(
        {*calls, SHORT_LITERALS, NO_TEMPORARIES, *[ASSIGNMENTS] * assignments}
    ).text


def body(text):
    return "; ".join(line.strip() for line in text.partition("):\n")[2].splitlines()[:-1])


class Forms(unittest.TestCase):
    def test_what_people_write(self):
        for lines, expected in [
            (["v = aten.slice.Tensor(x, 0, 1)", "aten.add_.Tensor(v, y)"], "x[1:] += y"),
            (["v = aten.select.int(x, -1, 0)", "aten.fill_.Scalar(v, 2)"], "x[..., 0] = 2"),
            (["v = aten.t.default(x)", "aten.fill_.Scalar(v, 0)"], "x.t().fill_(0)"),
            (["aten.add_.Scalar(x, 1, 2)"], "x.add_(1, alpha=2)"),
            (["aten.cat.out([y, y], 1, out=x)"], "torch.cat([y, y], dim=1, out=x)"),
            (
                ["v = aten.add.Tensor(y, 1)", "aten.index_put_.default(x, [None, i], v)"],
                "x[:, i] = y + 1",
            ),
            (["v = aten.sub.Tensor(y, 1)", "w = aten.mul.Tensor(v, 2)"], "w = (y - 1) * 2"),
            (["aten.clone.out(y, out=x)"], "aten.clone.out(y, out=x)"),
            # An indexed read is a copy, and an item of a list cannot be assigned.
            (["v = aten.index.Tensor(x, [i])", "aten.add_.Tensor(v, 1)"], "x[i].add_(1)"),
            (
                ["v = aten.unbind.int(x)", "w = v[0]", "aten.add_.Tensor(w, 1)"],
                "x.unbind()[0].add_(1)",
            ),
            # No read moves past a write.
            (
                ["v = aten.clone.default(x)", "aten.zero_.default(x)", "aten.copy_.default(y, v)"],
                "v = x.clone(); x.zero_(); y.copy_(v)",
            ),
        ]:
            self.assertEqual(body(ordinary(program(*lines))), expected)


class InEager(CommandTest):
    def observe(self, text):
        with modules.load("spelled", text) as module, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            watch = Watch(module.inputs(), "cpu")
            return watch.observe(module.forward(*watch.arguments))

    def test_generated_programs_keep_their_meaning(self):
        plain = ["--mechanisms=0", "--gradients=0", "--calls=0"]
        self.command(BINARY, "generate", "--count=200", *plain, "--out=.", exits=0)
        calls = []
        for file in sorted(self.folder.glob("*.py")):
            printed = PrintedProgram(file.read_text())
            calls += [each.ordinary for each in printed.statements if each.call]
            try:
                actual = self.observe(ordinary(printed))
            except RuntimeError as error:  # `x[0] = 1` checks for an overlap, and `fill_` does not
                self.assertIn("more than one element", str(error))
                actual = self.observe(ordinary(printed, assignments=False))
            self.assertEqual(actual, self.observe(file.read_text()), ordinary(printed))
        self.assertLess(calls.count(None), 0.02 * len(calls))


class Search(unittest.TestCase):
    LINES = ("v = aten.select.int(x, 0, 0)", "aten.mul_.Tensor(v, y)", "aten.t_.default(x)")

    def search(self, fails, lines=LINES, most_runs=10):
        verdicts = []
        while True:
            try:
                spelling = choose_spelling(program(*lines), verdicts, most_runs)
            except TrialNeeded as trial:
                verdicts.append("alike" if fails(trial.text) else "pass")
            else:
                self.assertTrue(fails(spelling.program.text))
                return spelling, len(verdicts)

    def test_one_run_settles_the_usual_case(self):
        spelling, runs = self.search(lambda text: True)
        self.assertEqual((body(spelling.program.text), runs), ("x[0] *= y; x.t_()", 1))
        self.assertEqual(spelling.needed, {})

    def test_only_the_call_that_needs_it_stays_aten(self):
        for name, most_runs in [("aten.t_.default", 2), ("aten.mul_.Tensor", 8)]:
            spelling, runs = self.search(lambda text, name=name: name in text)
            self.assertEqual(list(spelling.needed), [name])
            self.assertEqual(spelling.program.text.count("aten."), 1)
            self.assertLessEqual(runs, most_runs)

    def test_an_assignment_that_hides_the_bug_is_left_out(self):
        spelling, _ = self.search(lambda text: "*=" not in text)
        self.assertEqual(body(spelling.program.text), "x[0].mul_(y); x.t_()")

    def test_a_change_of_layout_is_chained_before_it_is_left_as_aten(self):
        lines = ("aten.fill_.Scalar(x, 0)", "aten.t_.default(x)")
        spelling, _ = self.search(lambda text: "x.t_()" not in text, lines)
        self.assertEqual((body(spelling.program.text), spelling.needed), ("x.fill_(0).t_()", {}))

    def test_it_stops_and_claims_nothing_untried(self):
        spelling, runs = self.search(lambda text: "aten.mul_" in text, most_runs=1)
        self.assertEqual((runs, spelling.needed, spelling.untried), (1, {}, True))


if __name__ == "__main__":
    unittest.main()
