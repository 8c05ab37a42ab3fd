#!/usr/bin/env python3
"""Checks a campaign's grouping from outside, on a later release of its target.

A finding is split if the release has fixed some of its programs, and others still fail for the
finding's cause: it then joins two bugs. Prints a Markdown table, and exits 1 if any is split.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

Json = dict[str, Any]
STATES = ("fixed", "same cause", "other cause", "not run")


class Finding(NamedTuple):
    name: str
    cause: Json
    programs: list[Path]


def read_finding(folder: Path, scratch: Path) -> Finding:
    """Copies its different programs to `scratch`."""
    stored = json.loads((folder / "finding.json").read_text())
    texts = [(folder / name).read_text() for name in ("program.py", "original.py")]
    programs: list[Path] = []
    for text in dict.fromkeys([*texts, *stored.get("repeats", [])]):
        programs.append(scratch / f"{folder.name}.{len(programs)}.py")
        programs[-1].write_text(text)
    return Finding(folder.name, stored.get("cause", {}), programs)


def check(command: list[str], findings: list[Finding]) -> dict[Path, Json]:
    paths = [path for finding in findings for path in finding.programs]
    if not paths:
        return {}
    done = subprocess.run([*command, *paths], stdout=subprocess.PIPE, text=True, check=False)
    verdicts = {Path(line["file"]): line for line in map(json.loads, done.stdout.splitlines())}
    if missing := set(paths) - set(verdicts):
        sys.exit(f"`viewsmith check` gave no verdict for {len(missing)} of {len(paths)} programs")
    return verdicts


def identity(cause: Json) -> tuple[str, ...]:
    """Releases move a frame's function between files."""
    if cause.get("pass", "unknown") != "unknown":
        return cause["layer"], cause["pass"], cause.get("defect", "")
    frame = cause.get("frame", "")
    return cause.get("layer", ""), frame.partition(" ")[0], frame.rpartition(":")[2]


def state(finding: Finding, verdict: Json) -> str:
    """A failure whose cause was not sought, or not found, may be the finding's."""
    if verdict["verdict"] != "mismatch":
        return "fixed" if verdict["verdict"] == "pass" else "not run"
    cause = verdict.get("cause", {})
    is_named = cause.get("pass", "unknown") != "unknown" or cause.get("frame")
    return (
        "other cause" if is_named and identity(cause) != identity(finding.cause) else "same cause"
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("campaign", type=Path, help="the folder of a campaign")
    parser.add_argument("--python", required=True, help="a Python with the later release")
    parser.add_argument("--binary", default="build/release/viewsmith")
    arguments = parser.parse_args()
    if not (arguments.campaign / "summary.json").is_file():
        parser.error(f"{arguments.campaign} has no summary.json")
    flags = json.loads((arguments.campaign / "summary.json").read_text())["target_flags"]
    if "--python" in flags:
        del flags[flags.index("--python") : flags.index("--python") + 2]
    command = [arguments.binary, "check", "--json", *flags, "--python", arguments.python]

    with tempfile.TemporaryDirectory() as scratch:
        folders = sorted(path.parent for path in arguments.campaign.glob("findings/*/finding.json"))
        findings = [read_finding(folder, Path(scratch)) for folder in folders]
        verdicts = check(command, findings)

        def states(finding: Finding) -> Counter[str]:
            return Counter(state(finding, verdicts[path]) for path in finding.programs)

        def is_split(finding: Finding) -> bool:
            return states(finding)["fixed"] > 0 and states(finding)["same cause"] > 0

        # Causes cost several compiles each, and matter only here.
        verdicts |= check([*command, "--cause"], list(filter(is_split, findings)))

    print(f"| Finding | {' | '.join(STATES)} | split |\n|---|{'--:|' * len(STATES)}---|")
    for finding in findings:
        counts = " | ".join(str(states(finding)[each]) for each in STATES)
        print(f"| `{finding.name}` | {counts} | {'yes' if is_split(finding) else 'no'} |")
    return 1 if any(map(is_split, findings)) else 0


if __name__ == "__main__":
    sys.exit(main())
