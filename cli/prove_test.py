"""`prove`, `check --prove` and `fuzz --prove` on built-in targets, as a user calls them."""

import json

from commands_test import RAISES, WRITES_A_ROW, CommandTest, records

FILLS_EXPANDED = (
    "wide = aten.expand.default(x, [1, 2, 2])\n    aten.fill_.Scalar(wide, 1)\n    return ()"
)
EXPAND_FAULT = ("--fault", "expand-inverse-sums")

GRAPH = """\
def forward(self, arg0_1):
    add = torch.ops.aten.add.Tensor(arg0_1, {});  arg0_1 = None
    return (add,)
"""


class Prove(CommandTest):
    def test_a_program_against_its_pure_form(self):
        first = self.write("a.py", WRITES_A_ROW)
        second = self.write("b.py", self.expect(0, "functionalize", first).stdout.encode())
        self.assertTrue(self.expect(0, "prove", first, second).stdout.startswith("proved"))

    def test_a_refutation_is_saved_and_runs(self):
        first = self.write("a.py", "return aten.mul.Tensor(x, 0)")
        second = self.write("b.py", "return aten.zeros_like.default(x)")
        saved = self.folder / "found.py"
        (record,) = records(self.expect(1, "prove", "--json", "-o", saved, first, second))
        self.assertEqual((record["verdict"], record["kinds"]), ("refuted", ["value"]))
        self.assertEqual(record["counterexample"], saved.read_text())
        (seen,) = records(self.expect(0, "run", "--json", saved))
        self.assertIn("nan", seen["outputs"][0]["values"])

    def test_unknown_has_its_own_exit_code(self):
        first = self.write("a.py", "return aten.add.Tensor(x, x)")
        second = self.write("b.py", "return aten.mul.Tensor(x, 2)")
        shown = self.expect(4, "prove", first, second).stdout
        self.assertTrue(shown.startswith("unknown"))
        self.assertIn("mul(x[0,0], 2.0)", shown)

    def test_an_fx_graph_borrows_the_inputs(self):
        first = self.write("a.py", "return aten.add.Tensor(x, 1)")
        self.expect(0, "prove", first, self.write("right.txt", GRAPH.format(1).encode()))
        self.expect(1, "prove", first, self.write("wrong.txt", GRAPH.format(2).encode()))

    def test_a_kind_can_be_ignored(self):
        first = self.write("a.py", "return aten.t.default(x)")
        second = self.write("b.py", "return aten.t_copy.default(x)")
        self.expect(1, "prove", "--ignore", "layout", first, second)
        self.expect(0, "prove", "--ignore", "layout", "--ignore", "alias", first, second)

    def test_bad_input(self):
        good, bad = self.write("a.py", WRITES_A_ROW), self.write("bad.py", RAISES)
        for words, cause in [
            ([good], "two programs"),
            ([bad, good], "bad.py:13:5: error"),
            (["--ignore", "value", good, good], "is not layout"),
            (["--max-visits", 3, good, good], "raise --max-visits"),
            (["--exhaustive", 1, "--target", "cpu"], "yields no graph"),
        ]:
            self.assertIn(cause, self.expect(2, "prove", *words).stderr)

    def test_exhaustive(self):
        self.assertIn(" 0 refuted, 0 unknown", self.expect(0, "prove", "--exhaustive", 1).stdout)
        self.assertIn(
            "unfold",
            self.expect(
                1,
                "prove",
                "--exhaustive",
                2,
                "--target",
                "functional",
                "--fault",
                "unfold-inverse-zeroes-gaps",
            ).stdout,
        )


class Targets(CommandTest):
    def test_check_sees_past_the_given_values(self):
        path = self.write("a.py", FILLS_EXPANDED)
        self.expect(0, "check", *EXPAND_FAULT, path)
        (sound,) = records(self.expect(0, "check", "--prove", "--json", path))
        self.assertEqual((sound["verdict"], sound["proof"]["verdict"]), ("pass", "proved"))
        (faulty,) = records(self.expect(1, "check", "--prove", "--json", *EXPAND_FAULT, path))
        self.assertEqual((faulty["verdict"], faulty["proof"]["verdict"]), ("mismatch", "refuted"))
        self.assertIn("torch.inf", faulty["proof"]["counterexample"])

    def test_a_campaign_counts_its_proofs(self):
        self.expect(0, "fuzz", "--prove", "--runs", 200, "--jobs", 1, "--out", self.folder / "out")
        summary = json.loads((self.folder / "out" / "summary.json").read_text())
        self.assertEqual(summary["proved"] + summary["unknown"], 200)
        self.assertGreaterEqual(summary["proved"], 196)
