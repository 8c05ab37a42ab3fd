"""How soon a campaign with no known file finds the Inductor bugs that release 0.1.0 lists."""

from __future__ import annotations

import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import tomllib
import torch

from comparisons.campaigns import ROOT, run_campaign
from comparisons.harness import Setup, Table, give_up

MINUTES = (2, 5, 10, 15, 20, 25, 30)
TARGET = 13


def name_of(cause: Any) -> tuple[str, str]:
    return cause.get("pass", ""), cause.get("defect", "")


def listed_causes(setup: Setup) -> list[tuple[str, str] | None]:
    """One for each entry of a wrong result; None if its program passes, as it may on 2.16.0."""
    entries = tomllib.loads((ROOT / "compat/testdata/0.1.0/pytorch.toml").read_text())["finding"]
    with tempfile.TemporaryDirectory() as folder:
        for entry in entries:
            if entry["target"] == ["torch-inductor"] and entry["kind"] != "exception":
                Path(folder, f"{entry['id']}.py").write_text(entry["program"])
        words = ["--target=torch-inductor", f"--python={sys.executable}", "--cause", "--json"]
        command = [
            str(setup.built("viewsmith")),
            "check",
            *words,
            *map(str, Path(folder).iterdir()),
        ]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode != 1:
        give_up(f"the listed programs could not be checked:\n{done.stderr}")
    return [name_of(each["cause"]) if each.get("cause") else None for each in verdicts]


def compare(setup: Setup) -> list[Table]:
    listed = listed_causes(setup)
    table = Table(
        f"Of {len(listed)} listed bugs of Inductor {torch.__version__}, those found after so many "
        f"CPU minutes (target: {TARGET})",
        ["Seed", "Programs", "Time on findings", *map(str, MINUTES)],
    )
    totals = []
    for seed in range(setup.seed, setup.seed + setup.rounds):
        words = "--target", "torch-inductor", "--seed", seed, "--runs", 10**9
        campaign = run_campaign(setup, f"hunt-{seed}", *words, cpu_limit=60 * MINUTES[-1])
        found_at: dict[tuple[str, str], float] = {}
        for finding in campaign.summary["findings"]:
            if finding["id"] in campaign.found_at:
                name, at = name_of(finding["cause"]), campaign.found_at[finding["id"]]
                found_at[name] = min(at, found_at.get(name, at))
        times = [found_at[name] for name in listed if name and name in found_at]
        counts = [sum(each <= 60 * minutes for each in times) for minutes in MINUTES]
        share = f"{campaign.share_of_findings:.0%}"
        table.add(str(seed), str(campaign.compared), share, *map(str, counts))
        totals.append(counts)
    medians = [statistics.median(column) for column in zip(*totals, strict=True)]
    table.add("Median", "", "", *(f"{each:g}" for each in medians), met=medians[-1] >= TARGET)
    return [table]
