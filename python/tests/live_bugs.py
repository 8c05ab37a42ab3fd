"""The entries of known/pytorch.toml, as tests of the PyTorch that is installed."""

import subprocess
from pathlib import Path
from typing import Any

import tomllib
from support import PYTHON, ROOT, CommandTest

KNOWN_FILE = ROOT / "known" / "pytorch.toml"
ENTRIES: list[dict[str, Any]] = tomllib.loads(KNOWN_FILE.read_text(encoding="utf-8"))["finding"]
# An entry's `versions` are those of these on which its program fails, on its first target.
SURVEYED = ("2.4.1", "2.7.1", "2.14.1")


def installed_version() -> str:
    ask = "from importlib.metadata import version; print(version('torch'))"
    return subprocess.check_output([PYTHON, "-c", ask], text=True).strip().partition("+")[0]


class LiveBugsTest(CommandTest):
    def save(self, entries: list[dict[str, Any]]) -> list[Path]:
        files = [self.folder / f"{entry['id']}.py" for entry in entries]
        for file, entry in zip(files, entries, strict=True):
            file.write_text(entry["program"], encoding="utf-8")
        return files

    def assert_fail_as_recorded(self, target: str) -> None:
        version = installed_version()
        self.assertIn(version, SURVEYED, f"{KNOWN_FILE} has no record of this release")
        entries = [entry for entry in ENTRIES if entry["target"][0] == target]
        expected = {entry["id"] for entry in entries if version in entry["versions"]}
        verdicts = self.verdicts(target, *self.save(entries), exits=1 if expected else 0)
        failing = {
            entry["id"]
            for entry, verdict in zip(entries, verdicts, strict=True)
            if entry["kind"] in verdict.split("+")
        }
        self.assertEqual(failing, expected)
