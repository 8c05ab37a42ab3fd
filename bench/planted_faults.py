#!/usr/bin/env python3
"""Prints how many programs it takes to find each planted fault, as a Markdown table.

Exits 1 if a search misses a fault on any seed, or if its median fault takes too long.
With --grouping it runs whole campaigns instead, and exits 1 unless a fault gives one finding, with
a short program, and two faults give two.
"""

from __future__ import annotations

import argparse
import itertools
import json
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

PROGRAM_LIMIT = 20_000
MEDIAN_LIMIT = 500
FINDING_LIMIT = 2
SHARE_WITH_ONE = 0.9  # of each fault's campaigns
ENOUGH_FAILURES = 10
LONGEST_CAMPAIGN = 24_000
STATEMENT_LIMIT = 6
MISSED = math.inf

Finding = dict[str, Any]


class Fault(NamedTuple):
    name: str
    target: str  # the plainest that runs the faulty part


def list_faults(binary: Path) -> dict[str, Fault]:
    listing = subprocess.run([binary, "list", "faults"], capture_output=True, text=True, check=True)
    rows = re.findall(r"^(\S+) +\[(\S+)\]", listing.stdout, re.MULTILINE)
    return {name: Fault(name, target) for name, target in rows}


def campaign(
    binary: Path,
    faults: Sequence[Fault],
    seed: int,
    runs: int,
    *,
    is_enough: Callable[[list[Finding]], bool] = lambda _: True,
    known: str = "",
) -> list[Finding]:
    """Doubles `runs` until the findings are enough. `known` holds the keys of a known entry."""
    target = next((fault.target for fault in faults if fault.target != "cpu"), "cpu")
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "out")
        options = [f"--target={target}", f"--seed={seed}", "--jobs=1", f"--out={out}"]
        options += [f"--fault={fault.name}" for fault in faults]
        if known:
            entry = f"format = 2\n[[finding]]\nid = 'entry'\n{known}"
            Path(scratch, "known.toml").write_text(entry)
            options.append(f"--known={scratch}/known.toml")
        while True:
            done = subprocess.run(
                [binary, "fuzz", *options, f"--runs={runs}", *["--resume"] * out.exists()],
                capture_output=True,
                text=True,
                check=False,
            )
            if done.returncode not in (0, 1):
                sys.exit(f"the campaign with {' '.join(options)} failed:\n{done.stderr}")
            findings: list[Finding] = json.loads((out / "summary.json").read_text())["findings"]
            runs *= 2
            if is_enough(findings) or runs > LONGEST_CAMPAIGN:
                break
        for finding in findings:
            program = out / "findings" / finding["id"] / "program.py"
            finding["source"] = program.read_text() if program.exists() else ""
        return findings


def seeded_programs(binary: Path, fault: Fault, seed: int) -> float:
    """Short campaigns go first: they begin with the same programs as the long one."""
    for runs in (100, 400, 1_600, 6_400, PROGRAM_LIMIT):
        if findings := campaign(binary, [fault], seed, runs):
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
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument(
        "--runs", type=int, default=3_000, help="with --grouping: a campaign's least length"
    )
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("faults", nargs="*", help="default: all")
    return parser.parse_args()


def seeds_of(arguments: argparse.Namespace) -> range:
    return range(arguments.first_seed, arguments.first_seed + arguments.seeds)


def count_failures(findings: list[Finding]) -> int:
    return sum(finding["count"] for finding in findings)


def print_grouping(arguments: argparse.Namespace, faults: list[Fault]) -> bool:
    print("| Fault | Failing programs | Campaigns with one finding | Most findings | Ids |")
    print("|---|---:|---:|---:|---|")
    holds = True
    usual: dict[Fault, Finding] = {}
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for fault in faults:
            run = partial(
                campaign,
                arguments.binary,
                [fault],
                runs=arguments.runs,
                is_enough=lambda findings: count_failures(findings) >= ENOUGH_FAILURES,
            )
            campaigns = list(pool.map(run, seeds_of(arguments)))
            findings = [finding for each in campaigns for finding in each]
            ids = Counter(finding["id"] for finding in findings).most_common()
            with_one = sum(len(each) == 1 for each in campaigns)
            most = max(map(len, campaigns))
            print(
                f"| `{fault.name}` | {count_failures(findings):,} | {with_one} | {most} |",
                ", ".join(f"`{name}`" for name, _ in ids) + " |",
                flush=True,
            )
            if findings:
                usual[fault] = next(each for each in findings if each["id"] == ids[0][0])
            holds &= with_one >= SHARE_WITH_ONE * len(campaigns) and most <= FINDING_LIMIT
            for finding in findings:
                if finding["statements"] > STATEMENT_LIMIT:
                    print(f"Too long:\n{finding['source']}", file=sys.stderr)
                    holds = False
    return print_pairs(arguments, usual) and holds


def pairs_of(faults: list[Fault], distance: int) -> list[tuple[Fault, Fault]]:
    """Neighbours in the list are faults of one part, and so the hardest to tell apart."""
    pairs = [(fault, faults[(i + distance) % len(faults)]) for i, fault in enumerate(faults)]
    return [
        (one, other)
        for one, other in pairs
        if one != other and {one.target, other.target} != {"functional", "subclass"}
    ]


def print_pairs(arguments: argparse.Namespace, usual: dict[Fault, Finding]) -> bool:
    """Each pair must give the findings that its faults give alone, on a seed of its own."""

    def holds(pair: tuple[Fault, Fault], seed: int, *, first_is_known: bool) -> bool:
        first, second = (usual[fault] for fault in pair)
        keys = f"kind = '{first['kind']}'\nprogram = {json.dumps(first['source'])}\n"
        findings = campaign(
            arguments.binary,
            pair,
            seed,
            arguments.runs,
            is_enough=lambda findings: len(findings) >= len(pair),
            known=keys if first_is_known else "",
        )
        ids = sorted(finding["id"] for finding in findings)
        if ids != sorted(["entry" if first_is_known else first["id"], second["id"]]):
            print(f"`{pair[0].name}` and `{pair[1].name}` on seed {seed} give {ids}", flush=True)
            return False
        return True

    print()
    results = []
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for distance, first_is_known in ((1, False), (7, False), (-1, True)):
            pairs = pairs_of(list(usual), distance)
            seeds = itertools.count(seeds_of(arguments).stop)
            held = list(pool.map(partial(holds, first_is_known=first_is_known), pairs, seeds))
            what = "one known finding and one new" if first_is_known else "their two findings"
            print(
                f"{sum(held)} of {len(held)} pairs at distance {distance} give {what}.", flush=True
            )
            results += held
    return all(results)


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
                counts = list(pool.map(partial(search, fault), seeds_of(arguments)))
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
