"""Bugs that are planted in Inductor get the right pass, or none if its internals have moved."""

import json

from support import ROOT, TESTDATA, CommandTest

PROGRAM = """
import torch
aten = torch.ops.aten
def inputs():
    x = torch.tensor([[1, -2, 3], [4, 5, -6]], dtype=torch.int64)
    return (x,)
def forward(x):
    y = aten.neg.default(x)
    z = {}
    return (z,)
"""
CUSTOM_PASS = "post_grad_custom_post_pass"
# The call that shows each bug, and its pass.
PLANTED = {
    "abs-is-no-op": ("aten.abs.default(y)", "remove_noop_ops"),
    "lowers-flip-wrongly": ("aten.flip.default(y, [1])", "lowering"),
    "decomposes-roll-wrongly": ("aten.roll.default(y, [1], [1])", "decompositions"),
}


class InductorCausesTest(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment["PYTHONPATH"] = str(TESTDATA / "altered_inductor")
        self.environment |= {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}

    def causes(self, calls, *words):
        paths = [self.folder / f"{i}.py" for i in range(len(calls))]
        for call, path in zip(calls, paths, strict=True):
            path.write_text(PROGRAM.format(call))
        words = ("--cause", "--json", *words, *paths)
        lines = self.viewsmith("check", "torch-inductor", *words, exits=1).stdout.splitlines()
        return [json.loads(line)["cause"] for line in lines]

    def test_each_stage_and_a_lowering_with_symbolic_sizes_and_caches(self):
        self.environment["PYTHONPATH"] = str(ROOT / "bench" / "planted")
        self.environment["PLANTED_IN_INDUCTOR"] = ",".join(PLANTED)
        calls, passes = zip(*PLANTED.values(), strict=True)
        causes = self.causes(calls, "--dynamic", "--backend-option", "fx_graph_cache=true")
        self.assertEqual(tuple(cause["pass"] for cause in causes), passes)
        self.assertTrue(all(cause["confirmed"] for cause in causes[:2]))
        defects = [cause["defect"] for cause in causes[1:]]
        self.assertEqual(defects, ["wrong values of rev", "miscomputes roll"])

    def test_a_finding_has_the_graphs_around_a_custom_pass(self):
        words = ("--only-ops", "maximum.default", "--dtypes", "int64", "--plain-inputs", "--ops", 1)
        summary = self.fuzz("torch-inductor", *words, "--runs", 4, "--jobs", 1, exits=1)
        (finding,) = summary["findings"]
        path = self.folder / "out" / "findings" / finding["id"] / "finding.json"
        cause = json.loads(path.read_text())["cause"]
        self.assertEqual((cause["pass"], cause["confirmed"]), (CUSTOM_PASS, True))
        self.assertIn("aten.maximum.", cause["graph_before"])
        self.assertIn("aten.minimum.", cause["graph_after"])

    def test_missing_internals_leave_the_pass_unknown(self):
        self.environment["HIDE"] = (
            "compile_fx_forward GraphLowering fallback_node_due_to_unsupported_type"
        )
        self.assertEqual(self.causes(["aten.maximum.default(y, x)"])[0]["pass"], "unknown")

    def test_no_coarser_switch_stands_in_for_a_missing_one(self):
        """PyTorch's own bug, which the switch `lowering` hides too."""
        call = "aten.slice.Tensor(y, 0, 1)\n    z = aten.as_strided.default(z, [], [], 0)"
        self.assertEqual(self.causes([call])[0]["pass"], "require_strides")
        for hidden in ("GraphLowering", "to_dtype_bitcast"):
            self.environment["HIDE"] = hidden
            self.assertEqual(self.causes([call])[0]["pass"], "unknown")

    def test_a_pass_before_aot_autograd(self):
        (cause,) = self.causes(["aten.sub.Tensor(y, x)"])
        self.assertEqual((cause["pass"], cause["confirmed"]), ("pre_grad_passes", True))
