"""A repair names its own bug, and no new one beside it."""

import unittest

import repairs
from repairs import GAP, GAPPED, MATRIX
from support import TESTDATA

AOT = "AOTAutograd and functionalization"
NEW = (AOT, "unknown", None)
ROW = "x = torch.tensor([1.0, 2.0, 3.0]); return (x,)"
SHARED = "y = torch.tensor({}); x = aten.slice.Tensor(y, 0, 1, 3); return (x, y)"
FLOATS = SHARED.format([1.0, 2.0, 3.0, 4.0])
TRANSPOSED = "p = torch.tensor([[1.0, 2.0], [3.0, 4.0]]); x = aten.t(p); return (x,)"
HEAD = "p = torch.tensor([1.0, 2.0, 3.0]); x = aten.slice.Tensor(p, 0, 0, 2); return (x,)"
ESCAPE = "v = aten.alias(x); aten.as_strided_(v, [3], [1])"

CASES = [
    (
        ROW,
        "v = aten.unfold(x, 0, 1, 2); aten.add_(v, 1)",
        (AOT, "unfold_inverse", "zeroes the gaps"),
    ),
    (ROW, "v = aten.unfold(x, 0, 2, 2); aten.add_(v, 1)", NEW),
    # This raises, but only because the write has lost its strides.
    (
        TRANSPOSED,
        "aten.tril_(x); t = aten.t(x); v = aten.view(t, [4]); return (v,)",
        (AOT, "replace_", "loses the layout"),
    ),
    (GAPPED, "aten.sub_(x, 1); c = aten.as_strided_copy(x, [2], [1]); return (c,)", NEW),
    (FLOATS, "aten.add_(y, 1); v = aten.select(x, 0, 0); return (v,)", NEW),
    (SHARED.format([1, 2, 3, 4]), "aten.add_(y, 1); c = aten.clone(x); return (c,)", NEW),
    (HEAD, f"{ESCAPE}; return (v,)", (AOT, "functional_tensor", "lacks the storage's room")),
    (HEAD, f"{ESCAPE}; c = aten.clone(v); aten.sub_(c, 1); return (c,)", NEW),
    (MATRIX, "aten.t_(x); aten.tril_(x)", GAP),
    # The break that closes the gap leads into the wrapper's bug.
    (ROW, f"aten.fill_(x, 0); aten.as_strided_(x, [1], [0]); {ESCAPE}; return (v,)", GAP),
    (MATRIX, "aten.t_(x); aten.tril_(x); aten.sub_(x, 1)", NEW),
]


class PlantedBugsTest(repairs.RepairsTest):
    def test_a_new_bug_stays_new_beside_a_known_one(self):
        self.environment["PYTHONPATH"] = str(TESTDATA / "aot_faults")
        found = self.causes("torch-aot-eager", [case[:2] for case in CASES])
        self.assertEqual(found, [case[2] for case in CASES])


if __name__ == "__main__":
    unittest.main()
