"""A campaign's rate with two jobs, against one. It needs two idle cores."""

from __future__ import annotations

import json
import tempfile
from pathlib import Path

from comparisons.harness import Setup, Table, output_of

TARGET = 1.8


def programs_a_second(setup: Setup, jobs: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        options = f"--seed 1 --time 5s --jobs {jobs}".split()
        output_of(setup.built("viewsmith"), "fuzz", *options, "--out", out)
        summary = json.loads((out / "summary.json").read_text())
        return float(summary["programs"] / summary["seconds"])


def compare(setup: Setup) -> list[Table]:
    one = two = 0.0
    for _ in range(setup.rounds):
        one = max(one, programs_a_second(setup, 1))
        two = max(two, programs_a_second(setup, 2))
    table = Table(
        f"Programs a second in a campaign (target: two jobs at {TARGET} times one)",
        ["One job", "Two jobs", "Ratio"],
    )
    table.add(f"{one:,.0f}", f"{two:,.0f}", f"{two / one:.2f}", met=two / one >= TARGET)
    return [table]
