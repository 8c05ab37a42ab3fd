"""Holds the programs of testdata/ against PyTorch. Needs VIEWSMITH_BINARY."""

import os
import tempfile
import unittest
from pathlib import Path

import differential
import eager
import records
import torch

BINARY = os.environ["VIEWSMITH_BINARY"]
CASES = Path(__file__).parent.parent / "testdata"


def read_cases(name="calls.txt"):
    opening, *cases = (CASES / name).read_text(encoding="utf-8").split("\n### ")
    return {case.partition("\n")[0]: f"{opening}\n{case.partition(chr(10))[2]}\n" for case in cases}


def observe_with_effects(source):
    """PyTorch prints to descriptor 1, past sys.stdout."""
    torch.compiler.reset()  # each cond compiles the same function
    with tempfile.TemporaryFile("w+", encoding="utf-8") as printed:
        saved = os.dup(1)
        os.dup2(printed.fileno(), 1)
        try:
            record = eager.observe(source)
        finally:
            os.dup2(saved, 1)
            os.close(saved)
        printed.seek(0)
        return record | {"effects": printed.read().splitlines()}


class CallsAgainstPyTorch(unittest.TestCase):
    def test_every_case(self):
        cases = read_cases()
        self.assertGreater(len(cases), 50)
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / f"{number}.py" for number in range(len(cases))]
            for file, source in zip(files, cases.values(), strict=True):
                file.write_text(source, encoding="utf-8")
            ours = differential.run_viewsmith(BINARY, "reference", files)
        for (title, source), got in zip(cases.items(), ours, strict=True):
            with self.subTest(title):
                want = observe_with_effects(source)
                if got["status"] in ("undefined", "invalid"):
                    self.assertNotEqual(want["status"], "error", want.get("message"))
                    continue
                self.assertEqual(list(records.differences(want, got, False)), [])
                if got["status"] == "ok":
                    self.assertEqual(got.get("effects", []), want["effects"])

    def test_gradients_through_functions_and_loops(self):
        """The C++ tests hold the reference to the same expectations."""
        cases = read_cases("functions.txt")
        self.assertGreater(len(cases), 15)
        for heading, source in cases.items():
            title, state, expected = heading.split(" | ")
            if state in ("eager is wrong", "undefined"):
                continue
            with self.subTest(title):
                torch.compiler.reset()
                program = {}
                exec(source, program)
                if state != "ok":
                    self.assertRaises(RuntimeError, program["main"], program["forward"])
                    continue
                outputs = program["main"](program["forward"])
                got = "; ".join(" ".join(map(str, each.tolist())) for each in outputs)
                self.assertEqual(got, expected)


if __name__ == "__main__":
    unittest.main()
