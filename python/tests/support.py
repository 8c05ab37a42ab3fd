"""Runs the viewsmith binary as a user does, and sees that it leaves nothing behind."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

BINARY = os.path.abspath(os.environ["VIEWSMITH_BINARY"])
PYTHON = os.environ["VIEWSMITH_PYTHON"]
TESTDATA = Path(__file__).resolve().parent / "testdata"
ROOT = TESTDATA.parents[2]

_NEED_TORCH = ("torch", "python:", "onnx", "iree", "executorch")

Done = subprocess.CompletedProcess[str]


class CommandTest(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)
        # Every descendant inherits this mark, whatever its name or its group.
        self.environment = os.environ | {
            "VIEWSMITH_TEST_MARK": folder.name,
            "PYTHONPATH": str(TESTDATA),
        }

    def descendants(self) -> list[bytes]:
        mark = f"VIEWSMITH_TEST_MARK={self.folder}\0".encode()
        found = []
        for process in Path("/proc").glob("[0-9]*"):
            try:
                if mark in (process / "environ").read_bytes():
                    found.append((process / "cmdline").read_bytes())
            except OSError:
                continue  # it has ended, or is another user's
        return found

    def command(self, *words: object, exits: int) -> Done:
        done = subprocess.run(
            [str(word) for word in words],
            cwd=self.folder,
            env=self.environment,
            capture_output=True,
            text=True,
            errors="backslashreplace",
            check=False,
        )
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr)
        return done

    def viewsmith(self, command: str, target: str, *words: object, exits: int) -> Done:
        python = ["--python", PYTHON] if target.startswith(_NEED_TORCH) else []
        done = self.command(BINARY, command, "--target", target, *python, *words, exits=exits)
        self.assertEqual(self.descendants(), [])
        return done

    def verdicts(self, target: str, *words: object, exits: int) -> list[str]:
        """For each program, its kinds of mismatch joined by +, or else its verdict."""
        lines = self.viewsmith("check", target, "--json", *words, exits=exits).stdout.splitlines()
        return ["+".join(line["kinds"]) or line["verdict"] for line in map(json.loads, lines)]

    def fuzz(self, target: str, *words: object, exits: int, out: str = "out") -> Any:
        """The campaign's summary. Its programs have a `main` only if the words ask for one."""
        given = {str(word).partition("=")[0] for word in words}
        plain = [f"{flag}=0" for flag in ("--gradients", "--calls") if flag not in given]
        self.viewsmith("fuzz", target, "--seed", 1, "--out", out, *plain, *words, exits=exits)
        return json.loads((self.folder / out / "summary.json").read_text())
