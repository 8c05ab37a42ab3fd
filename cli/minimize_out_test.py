"""`minimize` with a folder for its finding, and with a limit on its time."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BINARY = os.path.abspath(os.environ["VIEWSMITH_BINARY"])
PROGRAM = """import torch
aten = torch.ops.aten
def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6])
    return (x,)
def forward(x):
    total = aten.sum.default(x)
    windows = aten.unfold.default(x, 0, 2, 4)
    aten.mul_.Tensor(windows, 3)
    return (total,)
"""


class MinimizeOut(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def minimize(self, text, *words, exits=0):
        (self.folder / "file").write_text(text)
        command = [BINARY, "minimize", "file", "--fault=unfold-inverse-zeroes-gaps", "--out=out"]
        done = subprocess.run([*command, *words], cwd=self.folder, capture_output=True, text=True)
        self.assertEqual(done.returncode, exits, done.stderr)
        (file,) = self.folder.glob("out/findings/*/finding.json")
        return json.loads(file.read_text())

    def test_writes_the_finding_and_overwrites_none(self):
        finding = self.minimize(PROGRAM)
        self.assertEqual((finding["statements"], finding["minimized"]), (2, True))
        self.assertEqual(self.minimize(PROGRAM, exits=2), finding)

    def test_a_handed_failure_with_no_time_left_says_so(self):
        blank = ("frame", "layer", "program", "explanation", "versions", "reproducer", "report")
        failure = dict.fromkeys(blank, "") | {
            "native": PROGRAM,
            "seconds": 0,
            "diagnoses": True,
            "name": "input",
            "kind": "input",
            "minimized": True,
            "statements": 3,
            "source_lines": ["model.py:7: windows *= 3"],
            "notes": [],
        }
        finding = self.minimize(json.dumps({"seconds": 0, "failures": [failure]}), "--handover")
        self.assertFalse(finding["minimized"])
        self.assertIn("aten.unfold", finding["program"])
        self.assertRegex(finding["explanation"], r"source: model.py:7.*\nnote: +the time ran out")
