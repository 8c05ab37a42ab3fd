"""Holds viewsmith against PyTorch eager, one overload at a time, on random arguments."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cases import Case, schema_of
from eager import Record, run_cases
from records import departures, is_open

TARGETS = ("reference", "cpu", "functional", "functional-copy")
DEFAULT_COUNT = 30
BATCH = 1000
EXTRA_ROUNDS = 10  # for overloads that have had no ok case yet


@dataclass(frozen=True)
class Mismatch:
    case: Case
    target: str
    kind: str
    detail: str
    source: str


@dataclass
class Report:
    mismatches: list[Mismatch] = field(default_factory=list)
    statuses: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))

    def totals(self) -> Counter[str]:
        return sum(self.statuses.values(), Counter())

    def never_ok(self) -> list[str]:
        return [overload for overload, counts in self.statuses.items() if not counts["ok"]]

    def problems(self, folder: Path) -> list[str]:
        never_ok = [f"{overload} never had an ok case" for overload in self.never_ok()]
        return never_ok + self.save_mismatches(folder)

    def save_mismatches(self, folder: Path) -> list[str]:
        """One for each overload, target and kind of mismatch. Saves its shortest reproducer."""
        groups = defaultdict(list)
        for mismatch in self.mismatches:
            groups[mismatch.case.overload, mismatch.target, mismatch.kind].append(mismatch)
        lines = []
        for (overload, target, kind), group in groups.items():
            shortest = min(group, key=lambda mismatch: len(mismatch.source))
            folder.mkdir(parents=True, exist_ok=True)
            path = folder / shortest.case.file_name
            path.write_text(shortest.source, encoding="utf-8")
            lines.append(
                f"{overload} on {target}: {len(group)} x {kind}: {path}\n    {shortest.detail:.400}"
            )
        return lines

    def summary(self) -> str:
        total = self.totals()
        statuses = ", ".join(f"{count} {status}" for status, count in total.most_common())
        cases = f"{total.total()} cases of {len(self.statuses)} overloads"
        return f"{cases} ({statuses}): {len(self.mismatches)} mismatches"


def listed_schemas(binary: str) -> dict[str, str]:
    listing = subprocess.run(
        [binary, "list", "ops"], capture_output=True, text=True, check=True
    ).stdout
    return dict(line.split(maxsplit=1) for line in listing.splitlines())


def schema_differences(binary: str) -> list[str]:
    ours = listed_schemas(binary)
    theirs = {overload: str(schema_of(overload)).removeprefix("aten::") for overload in ours}
    return [
        f"ours is {ours[name]}, PyTorch's is {theirs[name]}"
        for name in ours
        if ours[name] != theirs[name]
    ]


def run_viewsmith(binary: str, target: str, files: Sequence[Path]) -> list[Record]:
    """Halves a batch that goes wrong, until the file to blame is alone."""
    if not files:
        return []
    done = subprocess.run(
        [binary, "run", "--json", "--target", target, *files], capture_output=True, text=True
    )
    lines = done.stdout.splitlines()
    if done.returncode in (0, 2) and len(lines) == len(files):
        return [json.loads(line) for line in lines]
    if len(files) == 1:
        return [{"status": "failed", "message": f"exit {done.returncode}: {done.stderr.strip()}"}]
    half = len(files) // 2
    return run_viewsmith(binary, target, files[:half]) + run_viewsmith(binary, target, files[half:])


class Comparison:
    def __init__(self, binary: str, targets: Sequence[str]) -> None:
        self.binary = binary
        self.targets = [target for target in targets if target != "reference"]
        self.report = Report()

    def run(self, cases: Sequence[Case]) -> None:
        for start in range(0, len(cases), BATCH):
            with tempfile.TemporaryDirectory() as folder:
                self._run_batch(cases[start : start + BATCH], Path(folder))

    def _run_batch(self, cases: Sequence[Case], folder: Path) -> None:
        eager = dict(zip(cases, run_cases(cases, folder), strict=True))
        written = [case for case in cases if (folder / case.file_name).exists()]
        inexact = {}  # for the cases on which the reference agrees
        for case, record in self._observe("reference", written, folder).items():
            self.report.statuses[case.overload][record["status"]] += 1
            if self._judge_reference(case, eager, record, folder):
                inexact[case] = record.get("inexact", False)
        for target in self.targets:
            for case, record in self._observe(target, list(inexact), folder).items():
                found = departures(case, target, eager[case], record, inexact[case])
                self._note(case, target, found, folder)

    def _judge_reference(
        self, case: Case, eager: dict[Case, Record], record: Record, folder: Path
    ) -> bool:
        """Whether the case has an answer, and the reference gives it."""
        for attempt in range(2):
            if attempt:  # an earlier case may have damaged PyTorch's heap
                eager[case] = run_cases([case], folder)[0]
            if is_open(eager[case], record):
                return False
            found = departures(case, "reference", eager[case], record, record.get("inexact", False))
            if not found:
                return True
        self._note(case, "reference", found, folder)
        return False

    def _observe(self, target: str, cases: Sequence[Case], folder: Path) -> dict[Case, Record]:
        records = run_viewsmith(self.binary, target, [folder / case.file_name for case in cases])
        return dict(zip(cases, records, strict=True))

    def _note(self, case: Case, target: str, found: list[tuple[str, str]], folder: Path) -> None:
        if found:
            source = (folder / case.file_name).read_text(encoding="utf-8")
            self.report.mismatches.append(Mismatch(case, target, *found[0], source))


def compare(
    binary: str, seed: int, count: int, pattern: str = "", targets: Sequence[str] = TARGETS
) -> Report:
    """Runs `count` cases of each overload that matches, and more of those that had no ok one."""
    overloads = [overload for overload in listed_schemas(binary) if re.search(pattern, overload)]
    comparison = Comparison(binary, targets)
    for overload in overloads:
        comparison.report.statuses[overload] = Counter()
    for first in range(0, count * (1 + EXTRA_ROUNDS), count):
        wanting = comparison.report.never_ok()
        comparison.run(
            [Case(name, seed, number) for name in wanting for number in range(first, first + count)]
        )
    return comparison.report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the viewsmith program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=DEFAULT_COUNT, help="cases of each overload")
    parser.add_argument(
        "--ops", default="", metavar="REGEX", help="only overloads whose names match"
    )
    parser.add_argument(
        "--targets",
        default=",".join(TARGETS),
        help="separated by commas; the reference always runs",
    )
    parser.add_argument(
        "--out", type=Path, default=Path("build/differential"), help="where reproducers go"
    )
    options = parser.parse_args()
    if options.count < 1:
        parser.error("--count must be at least 1")
    report = compare(
        options.binary, options.seed, options.count, options.ops, options.targets.split(",")
    )
    if not report.statuses:
        parser.error(f"no overload matches {options.ops!r}")
    problems = schema_differences(options.binary) + report.problems(options.out)
    print(*problems, report.summary(), sep="\n")
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
