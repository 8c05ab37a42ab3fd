#!/usr/bin/env python3
"""Prints how many programs it takes to find each planted fault, as a Markdown table.

Exits 1 if the seeded generator misses a fault on any seed, or if its median fault takes too long.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

PROGRAM_LIMIT = 20_000
MEDIAN_LIMIT = 500
MISSED = math.inf


def list_faults(binary: Path) -> list[str]:
    listing = subprocess.run([binary, "list", "faults"], capture_output=True, text=True, check=True)
    return [line.split()[0] for line in listing.stdout.splitlines()]


def campaign(binary: Path, fault: str, seed: int, runs: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        options = f"--fault {fault} --seed {seed} --runs {runs} --jobs 1 --timeout 1s".split()
        done = subprocess.run(
            [binary, "fuzz", *options, "--out", out], capture_output=True, text=True, check=False
        )
        if done.returncode not in (0, 1):
            sys.exit(f"the campaign on {fault} failed:\n{done.stderr}")
        findings: list[dict[str, Any]] = json.loads((out / "summary.json").read_text())["findings"]
        return findings


def seeded_programs(binary: Path, fault: str, seed: int) -> float:
    """Short campaigns go first: they begin with the same programs as the long one."""
    for runs in (100, 500, 2_500, PROGRAM_LIMIT):
        if findings := campaign(binary, fault, seed, runs):
            return 1 + min(int(finding["index"]) for finding in findings)
    return MISSED


def libfuzzer_programs(fuzzer: Path, fault: str, seed: int) -> float:
    """From an empty corpus."""
    options = f"-seed={seed} -runs={PROGRAM_LIMIT} -timeout=2 -print_final_stats=1".split()
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [fuzzer.resolve(), *options],
            cwd=scratch,
            env=os.environ | {"VIEWSMITH_FAULT": fault, "ASAN_OPTIONS": "symbolize=0"},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    executed = re.search(r"stat::number_of_executed_units:\s*(\d+)", done.stderr)
    if executed is None:
        sys.exit(f"libFuzzer failed on {fault}:\n{done.stderr[-2000:]}")
    return MISSED if done.returncode == 0 else int(executed[1])


def shown(programs: float) -> str:
    return f"over {PROGRAM_LIMIT:,}" if programs == MISSED else f"{math.ceil(programs):,}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/release/viewsmith"))
    parser.add_argument("--libfuzzer", type=Path, help="the differential fuzzer, for two columns")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("faults", nargs="*", help="default: all")
    return parser.parse_args()


def main() -> int:
    arguments = parse_arguments()
    searches: dict[str, Callable[[str, int], float]] = {
        "Seeded": partial(seeded_programs, arguments.binary)
    }
    if arguments.libfuzzer:
        searches["libFuzzer"] = partial(libfuzzer_programs, arguments.libfuzzer)

    print("| Fault |" + "".join(f" {name}: median | worst |" for name in searches))
    print("|---|" + "---:|---:|" * len(searches))
    medians: dict[str, list[float]] = {name: [] for name in searches}
    worsts: dict[str, list[float]] = {name: [] for name in searches}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for fault in arguments.faults or list_faults(arguments.binary):
            row = f"| `{fault}` |"
            for name, search in searches.items():
                counts = list(pool.map(partial(search, fault), range(1, arguments.seeds + 1)))
                medians[name].append(statistics.median(counts))
                worsts[name].append(max(counts))
                row += f" {shown(medians[name][-1])} | {shown(max(counts))} |"
            print(row, flush=True)
    overall = {name: (statistics.median(medians[name]), max(worsts[name])) for name in searches}
    print("| **All** |" + "".join(f" {shown(a)} | {shown(b)} |" for a, b in overall.values()))

    median, worst = overall["Seeded"]
    return 0 if median <= MEDIAN_LIMIT and worst <= PROGRAM_LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())
