"""What the comparisons share: running programs and benchmarks, and printing tables."""

from __future__ import annotations

import json
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NoReturn

SECONDS_PER_UNIT = {"ns": 1e-9, "us": 1e-6, "ms": 1e-3, "s": 1.0}


def give_up(reason: str) -> NoReturn:
    print(f"compare.py: {reason}", file=sys.stderr)
    sys.exit(2)


@dataclass(frozen=True)
class Setup:
    build: Path
    rounds: int
    programs: int
    seed: int
    keep: Path | None
    earlier_build: Path | None

    def built(self, name: str) -> Path:
        """A program in the build tree, such as "viewsmith" or "bench/loop_bench"."""
        path = self.build / name
        if not path.is_file():
            give_up(f"{path} is missing; build the release preset, or give --build")
        return path


@dataclass
class Table:
    title: str
    columns: list[str]
    rows: list[list[str]] = field(default_factory=list)
    all_met: bool = True

    def add(self, *cells: str, met: bool = True) -> None:
        """Adds a row. If it misses its target, its last cell says so."""
        self.rows.append([*cells[:-1], cells[-1] + ("" if met else " (missed)")])
        self.all_met = self.all_met and met

    def markdown(self) -> str:
        rows = [self.columns, ["---"] * len(self.columns), *self.rows]
        return "\n".join([f"### {self.title}", "", *(f"| {' | '.join(row)} |" for row in rows)])


def output_of(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        give_up(f"{command[0]} exited with {done.returncode}:\n{done.stdout}{done.stderr}")
    return done.stdout


def run_benchmarks(program: Path, *flags: str) -> dict[str, dict[str, Any]]:
    """Google Benchmark's records by name, each with `cpu_seconds` and `real_seconds` added."""
    records = json.loads(output_of(program, "--benchmark_format=json", *flags))["benchmarks"]
    for record in records:
        if record.get("error_occurred"):
            give_up(f"{record['name']}: {record['error_message']}")
        for clock in ("cpu", "real"):
            unit = SECONDS_PER_UNIT[record["time_unit"]]
            record[f"{clock}_seconds"] = record[f"{clock}_time"] * unit
    return {record["name"]: record for record in records}


def keep_least(least: dict[str, float], records: dict[str, dict[str, Any]]) -> None:
    """Lowers each benchmark's CPU seconds to those of this round, if it was quicker."""
    for name, record in records.items():
        least[name] = min(least.get(name, float("inf")), record["cpu_seconds"])
