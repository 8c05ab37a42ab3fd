"""Needs PyTorch, and the path of the viewsmith program in VIEWSMITH_BINARY."""

import copy
import os
import signal
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import differential
import eager
import records
from cases import Case, write_program

BINARY = os.environ["VIEWSMITH_BINARY"]


class AgainstPyTorch(unittest.TestCase):
    def test_schemas_are_pytorchs(self):
        self.assertGreater(len(differential.listed_schemas(BINARY)), 400)
        self.assertEqual(differential.schema_differences(BINARY), [])

    def test_every_overload_on_every_target(self):
        report = differential.compare(BINARY, seed=0, count=differential.DEFAULT_COUNT)
        problems = report.problems(Path(BINARY).parent / "differential")
        self.assertFalse(problems, "\n".join(problems))
        # Calling everything undefined would agree with anything.
        totals = report.totals()
        self.assertLess(totals["undefined"], totals["ok"] / 10)
        self.assertGreater(totals["error"], totals["ok"] / 10)


class TheComparison(unittest.TestCase):
    SOURCE = """
import torch
def inputs():
    return (torch.tensor([1, 2], dtype=torch.int8),)
def forward(x):
    return x[1:]
"""

    def test_sees_each_kind_of_difference(self):
        want = eager.observe(self.SOURCE)
        self.assertEqual(list(records.differences(want, want, False)), [])
        wrong = {
            "dtype": "uint8",
            "size": [2],
            "stride": [2],
            "offset": 0,
            "storage": 1,
            "values": [3],
        }
        for key, value in wrong.items():
            got = copy.deepcopy(want)
            got["outputs"][0][key] = value
            self.assertEqual([kind for kind, _ in records.differences(want, got, False)], [key])
        for kind, change in {
            "bytes": {"storages": ["0103"]},
            "status": {"status": "error"},
        }.items():
            self.assertEqual(next(records.differences(want, want | change, True))[0], kind)

    def test_a_case_depends_only_on_its_name_and_seed(self):
        programs = [write_program(Case("add.Tensor", seed, 0)) for seed in (1, 1, 2)]
        self.assertEqual(programs[0], programs[1])
        self.assertNotEqual(programs[0], programs[2])

    def test_goes_on_after_pytorch_dies(self):
        def write(case):
            return (
                f"import os; os.kill(os.getpid(), {signal.SIGKILL.value})"
                if case.number == 1
                else self.SOURCE
            )

        with (
            tempfile.TemporaryDirectory() as folder,
            mock.patch.object(eager, "write_program", write),
        ):
            seen = eager.run_cases(
                [Case("neg.default", 0, number) for number in range(3)], Path(folder)
            )
        self.assertEqual([record["status"] for record in seen], ["ok", "crash", "ok"])


if __name__ == "__main__":
    unittest.main()
