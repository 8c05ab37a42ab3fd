#!/usr/bin/env python3
"""Prints how many programs it takes to find each planted fault, as a Markdown table.

Exits 1 if a search misses a fault on any seed, or if its median fault takes too long.
With --grouping, also if a whole campaign gives too many findings, or too long a program.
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
from typing import Any, NamedTuple

PROGRAM_LIMIT = 20_000
MEDIAN_LIMIT = 500
FINDING_LIMIT = 3
STATEMENT_LIMIT = 6
MISSED = math.inf


class Fault(NamedTuple):
    name: str
    target: str  # the plainest that runs the faulty part


def list_faults(binary: Path) -> dict[str, Fault]:
    listing = subprocess.run([binary, "list", "faults"], capture_output=True, text=True, check=True)
    rows = re.findall(r"^(\S+) +\[(\S+)\]", listing.stdout, re.MULTILINE)
    return {name: Fault(name, target) for name, target in rows}


def campaign(binary: Path, fault: Fault, seed: int, runs: int) -> list[dict[str, Any]]:
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        options = (
            f"--target {fault.target} --fault {fault.name} --seed {seed} --runs {runs}".split()
        )
        done = subprocess.run(
            [binary, "fuzz", *options, "--jobs=1", "--out", out],
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            sys.exit(f"the campaign on {fault.name} failed:\n{done.stderr}")
        findings: list[dict[str, Any]] = json.loads((out / "summary.json").read_text())["findings"]
        return findings


def seeded_programs(binary: Path, fault: Fault, seed: int) -> float:
    """Short campaigns go first: they begin with the same programs as the long one."""
    for runs in (100, 400, 1_600, 6_400, PROGRAM_LIMIT):
        if findings := campaign(binary, fault, seed, runs):
            return 1 + min(int(finding["index"]) for finding in findings)
    return MISSED


def libfuzzer_programs(fuzzer: Path, fault: Fault, seed: int) -> float:
    """From an empty corpus, with inputs as long as ci/libfuzzer's."""
    options = f"-seed={seed} -runs={PROGRAM_LIMIT} -timeout=10 -print_final_stats=1".split()
    options += ["-max_len=4096", "-len_control=0"]
    with tempfile.TemporaryDirectory() as scratch:
        done = subprocess.run(
            [fuzzer.resolve(), *options],
            cwd=scratch,
            env=os.environ | {"VIEWSMITH_FAULT": fault.name, "ASAN_OPTIONS": "symbolize=0"},
            capture_output=True,
            text=True,
            errors="replace",
            check=False,
        )
    executed = re.search(r"stat::number_of_executed_units:\s*(\d+)", done.stderr)
    if executed is None:
        sys.exit(f"libFuzzer failed on {fault.name}:\n{done.stderr[-2000:]}")
    return MISSED if done.returncode == 0 else int(executed[1])


def shown(programs: float) -> str:
    return f"over {PROGRAM_LIMIT:,}" if programs == MISSED else f"{math.ceil(programs):,}"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/release/viewsmith"))
    parser.add_argument("--libfuzzer", type=Path, help="the differential fuzzer, for two columns")
    parser.add_argument(
        "--grouping", action="store_true", help="the table of whole campaigns instead"
    )
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("faults", nargs="*", help="default: all")
    return parser.parse_args()


def print_grouping(arguments: argparse.Namespace, faults: list[Fault]) -> bool:
    print("| Fault | Failing programs | Findings | Kinds | Most statements |")
    print("|---|---:|---:|---|---:|")
    holds = True
    run = partial(campaign, arguments.binary, seed=1, runs=PROGRAM_LIMIT)
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for fault, findings in zip(faults, pool.map(run, faults), strict=True):
            failing = sum(finding["count"] for finding in findings)
            kinds = ", ".join(sorted({finding["kind"] for finding in findings}))
            longest = max((finding["statements"] for finding in findings), default=0)
            print(
                f"| `{fault.name}` | {failing:,} | {len(findings)} | {kinds} | {longest} |",
                flush=True,
            )
            holds = holds and 1 <= len(findings) <= FINDING_LIMIT and longest <= STATEMENT_LIMIT
    return holds


def print_first_failures(arguments: argparse.Namespace, faults: list[Fault]) -> bool:
    searches: dict[str, Callable[[Fault, int], float]] = {
        "Seeded": partial(seeded_programs, arguments.binary)
    }
    if arguments.libfuzzer:
        searches["libFuzzer"] = partial(libfuzzer_programs, arguments.libfuzzer)

    print("| Fault |" + "".join(f" {name}: median | worst |" for name in searches))
    print("|---|" + "---:|---:|" * len(searches))
    medians: dict[str, list[float]] = {name: [] for name in searches}
    worsts: dict[str, list[float]] = {name: [] for name in searches}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for fault in faults:
            row = f"| `{fault.name}` |"
            for name, search in searches.items():
                counts = list(pool.map(partial(search, fault), range(1, arguments.seeds + 1)))
                medians[name].append(statistics.median(counts))
                worsts[name].append(max(counts))
                row += f" {shown(medians[name][-1])} | {shown(max(counts))} |"
            print(row, flush=True)
    overall = {name: (statistics.median(medians[name]), max(worsts[name])) for name in searches}
    print("| **All** |" + "".join(f" {shown(a)} | {shown(b)} |" for a, b in overall.values()))

    return all(mid <= MEDIAN_LIMIT and worst <= PROGRAM_LIMIT for mid, worst in overall.values())


def main() -> int:
    arguments = parse_arguments()
    arguments.binary = arguments.binary.resolve()
    known = list_faults(arguments.binary)
    if unknown := set(arguments.faults) - set(known):
        sys.exit(f"unknown fault: {', '.join(sorted(unknown))}")
    faults = [known[name] for name in arguments.faults or known]
    print_table = print_grouping if arguments.grouping else print_first_failures
    return 0 if print_table(arguments, faults) else 1


if __name__ == "__main__":
    sys.exit(main())
