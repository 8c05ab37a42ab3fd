"""Needs PyTorch, and the path of the viewsmith program in VIEWSMITH_BINARY."""

import os
import tempfile
import unittest
from pathlib import Path

import differential
import gradient_cases
import gradients

BINARY = os.environ["VIEWSMITH_BINARY"]
CASES = Path(__file__).parent.parent / "testdata" / "callers.txt"


def read_cases():
    template, *cases = CASES.read_text(encoding="utf-8").split("\n### ")
    for case in cases:
        heading, _, body = case.partition("\n")
        forward, _, main = body.partition("\n---\n")
        yield *heading.split(" | "), template.format(forward=forward, main=main)


def in_eager(source):
    try:
        outputs = gradient_cases.run_source(source)
    except RuntimeError:
        return {"status": "error"}
    return {"status": "ok", "outputs": list(map(gradient_cases.describe, outputs))}


def gradients_text(record):
    rows = [output["values"] for output in record["outputs"][:2]]
    return "; ".join(" ".join(f"{value:g}" for value in row) for row in rows)


class Gradients(unittest.TestCase):
    def test_every_overload(self):
        comparison = gradients.compare(BINARY, seed=0, count=3)
        problems = comparison.report.save_mismatches(Path(BINARY).parent / "gradients")
        self.assertFalse(problems, "\n".join(problems))
        # Calling everything undefined or unsupported would agree with anything.
        for judge in ("PyTorch", "finite differences", *gradients.TARGETS):
            self.assertGreater(comparison.judges[judge], 350, judge)

    def test_the_rules_of_views_and_writes(self):
        cases = list(read_cases())
        self.assertGreater(len(cases), 30)
        with tempfile.TemporaryDirectory() as folder:
            files = [Path(folder) / f"{number}.py" for number in range(len(cases))]
            for file, (*_, source) in zip(files, cases, strict=True):
                file.write_text(source, encoding="utf-8")
            ours = differential.run_viewsmith(BINARY, "reference", files)
            pure = differential.run_viewsmith(BINARY, "functional", files)
        for (title, state, answer, source), got, passed in zip(cases, ours, pure, strict=True):
            with self.subTest(title):
                want = in_eager(source)
                raises = state == "error" or title.endswith(", and eager raises")
                self.assertEqual(want["status"], "error" if raises else "ok")
                if state == "convention":
                    self.assertIn(answer, got["convention"])
                    self.assertNotEqual(gradients_text(want), gradients_text(got))
                    continue
                if state in ("error", "undefined"):
                    self.assertEqual(got["status"], state)
                    self.assertIn(answer, got["message"])
                    continue
                self.assertEqual(gradients_text(want), answer)
                self.assertEqual(list(gradients.output_differences(want, got, False)), [])
                self.assertEqual(passed["status"], state)
                if state == "ok":
                    self.assertEqual(list(gradients.output_differences(want, passed, False)), [])


if __name__ == "__main__":
    unittest.main()
