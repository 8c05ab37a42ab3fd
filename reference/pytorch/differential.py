"""Holds viewsmith against PyTorch eager, one overload at a time, on random arguments."""

from __future__ import annotations

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cases import Case, schema_of
from eager import Record, run_cases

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
        """One for each overload, target and kind of mismatch. Saves its shortest reproducer."""
        groups = defaultdict(list)
        for mismatch in self.mismatches:
            groups[mismatch.case.overload, mismatch.target, mismatch.kind].append(mismatch)
        lines = [f"{overload} never had an ok case" for overload in self.never_ok()]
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


def state_of(record: Record) -> str:
    cause = re.sub(r"\S+\.py:[\d:]+ ", "", record.get("message", "")).partition("\n")[0][:160]
    return record["status"] + (f" ({cause})" if cause else "")


def differences(want: Record, got: Record, inexact: bool) -> Iterator[tuple[str, str]]:
    """The kind and the details of each way in which `got` is not PyTorch's record."""
    if want["status"] != got["status"]:
        yield "status", f"{state_of(want)} in PyTorch, {state_of(got)} here"
        return
    if want["status"] != "ok":
        return
    if len(want["outputs"]) != len(got["outputs"]):
        yield "outputs", f"{len(want['outputs'])} in PyTorch, {len(got['outputs'])} here"
        return
    for key in ("dtype", "size", "stride", "offset", "storage", "values"):
        for side in ("inputs", "outputs"):
            for position, (theirs, ours) in enumerate(zip(want[side], got[side], strict=True)):
                if theirs[key] != ours[key]:
                    yield key, f"{side}[{position}]: {theirs[key]} in PyTorch, {ours[key]} here"
    # Equal values may differ in bits only by a NaN's payload or the sign of a zero.
    bits_are_open = inexact and any(
        value in ("nan", 0) for tensor in want["inputs"] for value in tensor["values"]
    )
    if want["storages"] != got["storages"] and not bits_are_open:
        yield "bytes", f"{want['storages']} in PyTorch, {got['storages']} here"


def placement_only(record: Record) -> Record:
    """Drops what places no element, as functionalization does not promise to keep it."""
    if record["status"] != "ok":
        return record
    numbers = {number: number for number in range(len(record["storages"]))}

    def placed(tensor: Record) -> Record:
        if not tensor["values"]:
            return tensor | {"stride": None, "offset": None, "storage": None}
        steps = zip(tensor["size"], tensor["stride"], strict=True)
        return tensor | {
            "stride": [step if length > 1 else None for length, step in steps],
            "storage": numbers.setdefault(tensor["storage"], len(numbers)),
        }

    return record | {side: list(map(placed, record[side])) for side in ("inputs", "outputs")}


def is_open(eager: Record, reference: Record) -> bool:
    """Whether the reference may refuse the program, and nothing is left to compare."""
    if eager["status"] == "crash":
        return reference["status"] in ("error", "undefined")
    if reference["status"] != "undefined":
        return False
    # The error may come after the undefined step: from a probe, or from what that step read.
    steered = re.search("overwrites|neither 0 nor 1|other than 0", reference["message"])
    return eager["status"] == "ok" or eager["in_probe"] or bool(steered)


class Comparison:
    def __init__(self, binary: str, targets: Sequence[str]) -> None:
        self.binary = binary
        self.targets = [target for target in targets if target != "reference"]
        self.report = Report()
        self.doubted: set[str] = set()  # overloads with a mismatch in the reference

    def run(self, cases: Sequence[Case]) -> None:
        for start in range(0, len(cases), BATCH):
            with tempfile.TemporaryDirectory() as folder:
                self._run_batch(cases[start : start + BATCH], Path(folder))

    def _run_batch(self, cases: Sequence[Case], folder: Path) -> None:
        eager = dict(zip(cases, run_cases(cases, folder), strict=True))
        reference = self._observe(
            "reference", [case for case in cases if (folder / case.file_name).exists()], folder
        )
        inexact = {case: record.get("inexact", False) for case, record in reference.items()}
        agreed = []
        for case, record in reference.items():
            self.report.statuses[case.overload][record["status"]] += 1
            if is_open(eager[case], record):
                continue
            if (
                any(differences(eager[case], record, inexact[case]))
                and case.overload not in self.doubted
            ):
                # An earlier case may have damaged PyTorch's heap, so this one runs again alone.
                eager[case] = run_cases([case], folder)[0]
            if self._check(
                case, "reference", differences(eager[case], record, inexact[case]), folder
            ):
                agreed.append(case)
            else:
                self.doubted.add(case.overload)
        for target in self.targets:
            for case, record in self._observe(target, agreed, folder).items():
                want, got = eager[case], record
                if target.startswith("functional"):
                    want, got = placement_only(want), placement_only(got)
                self._check(case, target, differences(want, got, inexact[case]), folder)

    def _observe(self, target: str, cases: Sequence[Case], folder: Path) -> dict[Case, Record]:
        records = run_viewsmith(self.binary, target, [folder / case.file_name for case in cases])
        return dict(zip(cases, records, strict=True))

    def _check(
        self, case: Case, target: str, found: Iterator[tuple[str, str]], folder: Path
    ) -> bool:
        first = next(found, None)
        if first:
            source = (folder / case.file_name).read_text(encoding="utf-8")
            self.report.mismatches.append(Mismatch(case, target, *first, source))
        return first is None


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
