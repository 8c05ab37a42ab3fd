"""Dynamo's gap for in-place views has one cause, wherever it shows. ci/pytorch runs it."""

import unittest
from typing import Any

import repairs
from repairs import GAP, GAPPED, MATRIX

MERGED = (
    "x = torch.tensor([1.0, 2.0]); y = aten.view(x, [2]); z = torch.tensor(1.0); return (x, y, z)"
)
IN_THE_GAP = [
    (MATRIX, "aten.unsqueeze_(x, 0)"),
    (MATRIX, "aten.t_(x); aten.tril_(x)"),
    (MATRIX, "aten.add_(x, 1); aten.resize_(x, [1])"),
    (GAPPED, "y = aten.add_(x, 1); aten.t_(y)"),
]


class GapTest(repairs.RepairsTest):
    def assert_in_the_gap(self, target: str, programs: Any, *words: str) -> None:
        self.assertEqual(self.causes(target, programs, *words), [GAP] * len(programs))

    def test_aot_eager(self) -> None:
        others = [
            (MATRIX, "aten.set_.default(x)"),
            (MATRIX, "v = aten.alias(x); aten.resize_(v, [1]); aten.set_(v, x, 0, [1])"),
            # The written input is merged with another, and has to cross the break as itself.
            (
                MERGED,
                "f = aten.fill(x, 0); w = aten.add_(y, 1); aten.resize_as_(w, z); return (f,)",
            ),
        ]
        self.assert_in_the_gap("torch-aot-eager", IN_THE_GAP + others)

    def test_dynamic_sizes(self) -> None:
        self.assert_in_the_gap("torch-aot-eager", IN_THE_GAP, "--dynamic")

    def test_inductor(self) -> None:
        self.assert_in_the_gap("torch-inductor", IN_THE_GAP)

    def test_a_backend_that_trusts_its_placeholders(self) -> None:
        wide = "x = torch.tensor([[1.0, 2.0]]); return (x,)"
        programs = [
            (wide, f"aten.{call}; y = aten.neg(x); return (y,)")
            for call in ("t_(x)", "resize_(x, [1])")
        ]
        self.assert_in_the_gap("torch-compile:backends:trusts_placeholders", programs)

    def test_a_backends_own_bug_is_not_in_it(self) -> None:
        programs = [
            (MATRIX, "aten.t_(x); y = aten.neg(x); return (y,)"),
            (MATRIX, "aten.resize_(x, [2]); y = aten.neg(x); return (y,)"),
        ]
        target = "torch-compile:backends:adds_one_after_aot_autograd"
        for cause in self.causes(target, programs):
            self.assertIn("the backend", cause[0])

    def test_nor_is_one_that_a_graph_break_would_hide(self) -> None:
        programs = [
            (MATRIX, f"y = aten.neg(x); aten.{call}; z = aten.neg(y); return (z,)")
            for call in ("t_(x)", "resize_(x, [2])", "as_strided_(x, [2], [2])", "set_(x, y)")
        ]
        for cause in self.causes("torch-compile:backends:drops_a_second_neg", programs):
            self.assertIn("the backend", cause[0])


if __name__ == "__main__":
    unittest.main()
