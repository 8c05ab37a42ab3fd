"""Runs one unittest file, and fails if it skips a test or has none."""

import importlib
import io
import sys
import unittest
from pathlib import Path


def run_file(path: Path) -> bool:
    sys.path[0] = str(path.resolve().parent)
    suite = unittest.defaultTestLoader.loadTestsFromModule(importlib.import_module(path.stem))
    # Files run side by side, so each report is printed in one piece.
    report = io.StringIO()
    result = unittest.TextTestRunner(stream=report).run(suite)
    for test, reason in result.skipped:
        report.write(f"FAILED: {test} was skipped: {reason}\n")
    if result.testsRun == 0:
        report.write("FAILED: no test ran\n")
    print(f"{path}\n{report.getvalue()}", flush=True)
    return result.wasSuccessful() and result.testsRun > 0 and not result.skipped


if __name__ == "__main__":
    sys.exit(0 if run_file(Path(sys.argv[1])) else 1)
