"""Holds each overload's gradient against PyTorch eager, and against finite differences."""

from __future__ import annotations

import argparse
import itertools
import math
import re
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from cases import Case
from differential import Mismatch, Report, listed_schemas, run_viewsmith
from eager import Record, run_cases
from gradient_cases import float_cases, run_gradient_case
from records import state_of

DEFAULT_COUNT = 6
TARGETS = ("functional", "functional-copy")
# Here eager is not the derivative, so only finite differences can judge the reference.
WRONG_IN_EAGER = re.compile(r"as_strided_scatter\.")


def is_close(ours: Sequence[float | str], theirs: Sequence[float | str], inexact: bool) -> bool:
    pairs = [(float(a), float(b)) for a, b in zip(ours, theirs, strict=True)]
    scale = max((abs(b) for _, b in pairs if math.isfinite(b)), default=0.0)
    return all(
        a == b or (math.isnan(a) and math.isnan(b)) or (inexact and abs(a - b) <= 0.05 * scale)
        for a, b in pairs
    )


def output_differences(want: Record, got: Record, inexact: bool) -> Iterator[tuple[str, str]]:
    for position, (theirs, ours) in enumerate(zip(want["outputs"], got["outputs"], strict=True)):
        if theirs.get("requires_grad", False) != ours.get("requires_grad", False):
            yield "requires_grad", f"output {position}: {not ours.get('requires_grad')} is right"
        elif not is_close(ours["values"], theirs["values"], inexact):
            yield "values", f"output {position}: {theirs['values']} is right, not {ours['values']}"


def slope_of(eager: Record, reference: Record) -> tuple[float, float]:
    """What the reference's gradients make of the directions, and the size of that sum's terms."""
    gradients = reference["outputs"][-eager["gradients"] :]
    terms = [
        float(value) * step
        for gradient, direction in zip(gradients, eager["directions"], strict=True)
        for value, step in zip(gradient["values"], direction, strict=True)
    ]
    return sum(terms), sum(map(abs, terms))


class GradientComparison:
    def __init__(self, binary: str, folder: Path) -> None:
        self.binary = binary
        self.folder = folder
        self.report = Report()
        self.judges: Counter[str] = Counter()  # how many gradients each has confirmed

    def run(self, cases: Sequence[Case]) -> None:
        eager = dict(zip(cases, run_cases(cases, self.folder, run_gradient_case), strict=True))
        written = [case for case in cases if eager[case]["status"] in ("ok", "error")]
        ok = {}
        for case, record in self._observe("reference", written).items():
            self.report.statuses[case.overload][record["status"]] += 1
            self._note(case, "reference", list(self._judge(case, eager[case], record)))
            if record["status"] == "ok" and "convention" not in record:
                ok[case] = record
        for target in TARGETS:
            for case, record in self._observe(target, list(ok)).items():
                if record["status"] == "ok":
                    self.judges[target] += 1
                    inexact = ok[case].get("inexact", False)
                    self._note(case, target, list(output_differences(ok[case], record, inexact)))
                elif record["status"] != "unsupported":
                    self._note(case, target, [("status", state_of(record))])

    def _judge(self, case: Case, eager: Record, reference: Record) -> Iterator[tuple[str, str]]:
        # What is undefined has no answer, and the reference need not follow an unsound formula.
        if reference["status"] == "undefined" or "formula" in reference.get("convention", ""):
            return
        is_judge = not WRONG_IN_EAGER.match(case.overload)
        if is_judge and eager["status"] != reference["status"]:
            yield "status", f"{state_of(eager)} in PyTorch, {state_of(reference)} here"
        if eager["status"] != "ok" or reference["status"] != "ok":
            return
        if eager.get("slope") is not None and "convention" not in reference:
            ours, size = slope_of(eager, reference)
            self.judges["finite differences"] += 1
            if abs(ours - eager["slope"]) > 0.02 * size + 0.01:
                yield "slope", f"{eager['slope']} by finite differences, {ours} here"
        if is_judge:
            self.judges["PyTorch"] += eager["gradients"] > 0
            yield from output_differences(eager, reference, reference.get("inexact", False))

    def _observe(self, target: str, cases: Sequence[Case]) -> dict[Case, Record]:
        files = [self.folder / case.file_name for case in cases]
        return dict(zip(cases, run_viewsmith(self.binary, target, files), strict=True))

    def _note(self, case: Case, target: str, found: list[tuple[str, str]]) -> None:
        if found:
            source = (self.folder / case.file_name).read_text(encoding="utf-8")
            self.report.mismatches.append(Mismatch(case, target, *found[0], source))


def compare(binary: str, seed: int, count: int, pattern: str = "") -> GradientComparison:
    overloads = [overload for overload in listed_schemas(binary) if re.search(pattern, overload)]
    with tempfile.TemporaryDirectory() as folder:
        comparison = GradientComparison(binary, Path(folder))
        for start in range(0, len(overloads), 50):
            comparison.run(
                [
                    case
                    for overload in overloads[start : start + 50]
                    for case in itertools.islice(float_cases(overload, seed), count)
                ]
            )
    return comparison


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", help="the viewsmith program")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--count", type=int, default=DEFAULT_COUNT, help="cases of each overload")
    parser.add_argument("--ops", default="", metavar="REGEX", help="only overloads that match")
    parser.add_argument(
        "--out", type=Path, default=Path("build/gradients"), help="where reproducers go"
    )
    options = parser.parse_args()
    comparison = compare(options.binary, options.seed, options.count, options.ops)
    if not comparison.report.statuses:
        parser.error(f"no overload that matches {options.ops!r} has anything to differentiate")
    problems = comparison.report.save_mismatches(options.out)
    print(*problems, comparison.report.summary(), sep="\n")
    print(", ".join(f"{count} held against {judge}" for judge, count in comparison.judges.items()))
    return 1 if problems else 0


if __name__ == "__main__":
    sys.exit(main())
