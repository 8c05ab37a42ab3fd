"""The entries of known/pytorch.toml, as tests of the PyTorch that is installed."""

import copy
import json
import subprocess
from pathlib import Path
from typing import Any
from unittest import mock

import tomllib
from support import PYTHON, ROOT, CommandTest

KNOWN_FILE = ROOT / "known" / "pytorch.toml"
ENTRIES: list[dict[str, Any]] = tomllib.loads(KNOWN_FILE.read_text(encoding="utf-8"))["finding"]
# An entry's `versions` are the releases on which its program fails, on its first target.
# Every entry was run on SURVEYED, and only some on OLDER.
SURVEYED = ("2.14.1", "2.16.0")
OLDER = ("2.4.1", "2.7.1")
# The entries that eager fails have messages that a mistake in our rules for branches would give
# too. So these account only for programs with their call.
_CALLS_THAT_EAGER_FAILS = {
    "alpha-out-in-branch": r"\.Scalar_out\(",
    "parted-inputs-in-branch": r"\.set_\.",
    "scatter-keeps-replaced-gradient": r"\.as_strided_scatter\.",
    "scatter-gradient-lacks-offset": r"\.as_strided_scatter\.",
    "foreach-over-aliases-scales-gradient-once": r"\._foreach_\w+_\.",
}
# Where these do not fail as recorded, they fail as another entry does.
_KINDS_ON_OTHER_RELEASES = {
    "index-reduce-of-half-crashes": "exception",
    "index-reduce-of-bfloat16-crashes": "exception",
    "index-reduce-of-half-asserts": "crash",
}


def strides_of_branches(source: str) -> list[tuple[object, object]]:
    """For each cond, those of the two branches' results on real tensors, with no tracing."""
    import torch

    seen: list[tuple[object, object]] = []

    def cond(predicate: Any, if_true: Any, if_false: Any, operands: Any) -> Any:
        taken, other = (if_true, if_false) if predicate else (if_false, if_true)
        unused = other(*copy.deepcopy(operands))
        results = taken(*operands)
        seen.append(([each.stride() for each in results], [each.stride() for each in unused]))
        return results

    names: dict[str, Any] = {}
    with mock.patch.object(torch, "cond", cond):
        exec(source, names)
        names["forward"](*names["inputs"]())
    return seen


def identity(cause: dict[str, Any]) -> tuple[str, ...]:
    """What names a cause: its pass, or else its frame. Empty if it has neither."""
    if cause.get("pass", "unknown") != "unknown":
        return cause["layer"], cause["pass"], cause.get("defect", "")
    return (cause["layer"], cause["frame"]) if "frame" in cause else ()


def installed_version() -> str:
    ask = "from importlib.metadata import version; print(version('torch'))"
    return subprocess.check_output([PYTHON, "-c", ask], text=True).strip().partition("+")[0]


class LiveBugsTest(CommandTest):
    def save(self, entries: list[dict[str, Any]]) -> list[Path]:
        files = [self.folder / f"{entry['id']}.py" for entry in entries]
        for file, entry in zip(files, entries, strict=True):
            file.write_text(entry["program"], encoding="utf-8")
        return files

    def assert_agree_with_eager(self, folder: Path, count: int) -> None:
        words = ["--json", "--strict", "--known", KNOWN_FILE, folder]
        lines = self.viewsmith("check", "torch-eager", *words, exits=0).stdout.splitlines()
        self.assertEqual(len(lines), count)
        for line in map(json.loads, lines):
            source = Path(line["file"]).read_text(encoding="utf-8")
            with self.subTest(line["file"], source=source):
                if line.get("known") in ("floor-division-in-branch", "unit-dimension-in-branch"):
                    # Only the fake tensors may disagree.
                    for first, second in strides_of_branches(source):
                        self.assertEqual(first, second)
                elif "known" in line:
                    self.assertRegex(source, _CALLS_THAT_EAGER_FAILS[line["known"]])
                else:
                    self.assertEqual(line["verdict"], "pass", line)

    def entries_on_record(self, target: str) -> tuple[str, list[dict[str, Any]]]:
        """The installed release, and the target's entries that say what they do on it."""
        version = installed_version()
        self.assertIn(version, OLDER + SURVEYED, f"{KNOWN_FILE} has no record of this release")
        entries = [entry for entry in ENTRIES if entry["target"][0] == target]
        return version, [each for each in entries if version in (*SURVEYED, *each["versions"])]

    def assert_fail_as_recorded(self, target: str, *, with_causes: bool = False) -> None:
        version, entries = self.entries_on_record(target)
        if not entries and version in OLDER:
            return
        fails = any(version in entry["versions"] for entry in entries)
        # The stages and switches are not meant for the older releases.
        with_causes = with_causes and version in SURVEYED
        words = ["--json", *(["--cause"] if with_causes else []), *self.save(entries)]
        lines = self.viewsmith("check", target, *words, exits=1 if fails else 0).stdout.splitlines()
        for entry, line in zip(entries, map(json.loads, lines), strict=True):
            with self.subTest(entry["id"], version=version):
                if version not in entry["versions"]:
                    if other_kind := _KINDS_ON_OTHER_RELEASES.get(entry["id"]):
                        self.assertIn(other_kind, line["kinds"])
                    else:
                        self.assertIn(line["verdict"], ("pass", "refused"))
                    self.assertNotIn(entry["kind"], line.get("kinds", ()))
                    continue
                self.assertIn(entry["kind"], line["kinds"])
                # An exception's frame need not be stored, as it may move between releases.
                if with_causes and ("cause" in entry or "defect" in line["cause"]):
                    self.assertEqual(identity(line["cause"]), identity(entry.get("cause", {})))
