"""What ten times the findings cost `report` and `merge`."""

from __future__ import annotations

import json
import resource
import shutil
import subprocess
import tempfile
from pathlib import Path

from comparisons.harness import Setup, Table, give_up

TARGET = 12
COUNTS = (500, 5000)
FAULT = "slice-inverse-drops-step"


def _cpu_seconds(*command: str | Path, exits: int) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != exits:
        give_up(f"`{command[1]}` exited with {done.returncode}:\n{done.stderr}")
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def _multiply(model: Path, out: Path, seed: int, numbers: range) -> None:
    """A campaign with a copy of the model's finding for each number, each with its own cause."""
    summary = json.loads((model / "summary.json").read_text())
    listed = summary["findings"][0]
    finding = json.loads((model / "findings" / listed["id"] / "finding.json").read_text())
    summary |= {"seed": seed, "findings": []}
    for number in numbers:
        own = {"id": f"finding-{number}", "seed": seed, "index": number}
        if number % 2 == 0:
            cause = {"pass": "inverse", "defect": f"defect {number}", "frame": ""}
            symptom = cause
        else:
            cause = {"pass": "unknown", "defect": "", "frame": f"KeyError in a.py:f{number}"}
            symptom = cause | {"kind": "exception", "message": "KeyError: no such node"}
        copy = finding | own | {"cause": finding["cause"] | cause}
        copy["signatures"] = [finding["signatures"][0] | symptom]
        folder = out / "findings" / f"finding-{number}"
        folder.mkdir(parents=True)
        (folder / "finding.json").write_text(json.dumps(copy))
        summary["findings"].append(listed | own)
    (out / "summary.json").write_text(json.dumps(summary))


def _measure(binary: Path, model: Path, folder: Path, count: int) -> dict[str, float]:
    """Merges two campaigns that share a third of `count` findings, and reports on the result."""
    parts, merged = (folder / "first", folder / "second"), folder / "merged"
    _multiply(model, parts[0], 0, range(count * 2 // 3))
    _multiply(model, parts[1], 1, range(count // 3, count))
    seconds = {"merge": _cpu_seconds(binary, "merge", *parts, "--out", merged, exits=1)}
    found = len(json.loads((merged / "summary.json").read_text())["findings"])
    if found != count:
        give_up(f"`merge` gave {found} findings for {count} causes")
    seconds["report"] = _cpu_seconds(binary, "report", merged, exits=0)
    shutil.rmtree(folder)
    return seconds


def compare(setup: Setup) -> list[Table]:
    binary = setup.built("viewsmith")
    with tempfile.TemporaryDirectory() as scratch:
        model, folder = Path(scratch, "model"), Path(scratch, "round")
        _cpu_seconds(binary, "fuzz", "--fault", FAULT, "--runs", "500", "--out", model, exits=1)
        rounds = [
            [_measure(binary, model, folder, count) for count in COUNTS]
            for _ in range(setup.rounds)
        ]
    table = Table(
        f"From {COUNTS[0]:,} to {COUNTS[1]:,} findings (target: {TARGET} times)",
        ["Command", *(f"CPU seconds at {count:,}" for count in COUNTS), "Growth"],
    )
    for command in ("report", "merge"):
        few, many = (min(each[size][command] for each in rounds) for size in (0, 1))
        growth = many / few
        table.add(command, f"{few:.2f}", f"{many:.2f}", f"{growth:.1f}", met=growth <= TARGET)
    return [table]
