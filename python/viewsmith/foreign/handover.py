"""Gives shrunk failures to the binary, which goes on with those that it can read."""

from __future__ import annotations

import json
import os
import re
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from viewsmith import command
from viewsmith.capturing import native
from viewsmith.capturing.givens import count_elements
from viewsmith.capturing.writing import FOREIGN_MARK
from viewsmith.foreign import reproducer
from viewsmith.foreign.program import Program, tensors_file
from viewsmith.foreign.reduction import Reduction
from viewsmith.scratch import scratch_folder

_MOST_ELEMENTS_FOR_THE_BINARY = 200_000
REAL_VALUES = "it keeps real values of your tensors, so look at it before you share it"


@dataclass
class Failure:
    """What is known of a failure when its search has ended."""

    program: Program | None
    reduction: Reduction
    kind: str
    differences: Sequence[str]
    target_flags: Sequence[str] | None  # None if no other process can have the target
    backend: str | None = None  # for repro.py, with the other keywords of torch.compile
    keywords: Sequence[str] | None = ()  # None if the target is no backend
    source_lines: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    diagnoses: bool = True  # worth its compiles only if the folder is kept

    def __post_init__(self) -> None:
        if best := self.reduction.best:
            self.program, self.kind = best.program, best.mismatch.kind
            self.differences = [f"{it.kind}: {it.text}" for it in best.outcome.mismatches[:3]]
            self.source_lines = best.program.source_lines() or self.source_lines
            if not best.is_finished:
                self.notes.append("the search was cut short, and this is the best program so far")
        else:
            self.notes.append(f"it is not minimized: {self.reduction.why_not}")
        if self.program and self.program.keeps_real_values():
            self.notes.append(REAL_VALUES)

    def native_text(self) -> str | None:
        """The program, if the binary's minimizer can go on with it."""
        best = self.reduction.best
        if not best or self.target_flags is None or self.reduction.seconds_left <= 0:
            return None
        if count_elements(best.program.parameters) > _MOST_ELEMENTS_FOR_THE_BINARY:
            return None
        text = best.program.text()
        return text if native.is_ok(text) else None


def write_campaign(
    failures: Sequence[Failure],
    out: Path,
    flags: Sequence[str],
    totals: dict[str, Any],
    scope: Sequence[str] = (),
) -> tuple[list[dict[str, Any]], str]:
    """For each failure its finding, with `folder` added; and what `fuzz` would print."""
    with scratch_folder() as scratch:
        paths = [Path(scratch, str(number), "program.py") for number in range(len(failures))]
        records = [_record(*each, list(flags)) for each in zip(failures, paths, strict=True)]
        manifest = Path(scratch, "failures.json")
        manifest.write_text(json.dumps({**totals, "failures": records}), encoding="utf-8")
        words = ["minimize", "--handover", str(manifest), *command.options(out=out), *flags, *scope]
        printed = run_to_its_end(words).require(command.CLEAN).stdout
        findings = []
        for path, folder in zip(paths, json.loads(manifest.read_bytes())["folders"], strict=True):
            finding = json.loads(Path(folder, "finding.json").read_bytes())
            if tensors_file(path).exists() and finding.get("foreign"):
                shutil.copy(tensors_file(path), folder)
            findings.append(finding | {"folder": folder})
    return findings, printed


def run_to_its_end(words: Sequence[str]) -> command.Ending:
    """Its workers find the modules that this process does."""
    search_path = os.pathsep.join(map(os.path.abspath, sys.path))
    return command.run(words, {"PYTHONPATH": search_path}, survives_interrupt=True)


def _record(failure: Failure, path: Path, flags: list[str]) -> dict[str, Any]:
    program, best = failure.program, failure.reduction.best
    path.parent.mkdir()
    text = script = ""
    explanation = "\n".join(failure.differences)
    if program is not None:
        program.save(path)
        text = path.read_text(encoding="utf-8")
    if text and failure.keywords is not None:
        plain = text.removeprefix(FOREIGN_MARK)
        script = reproducer.write_reproducer(plain, failure.kind, failure.backend, failure.keywords)
    operators = [call.operator for call in program.calls] if program and best else []
    names = [re.sub(r"^aten\.(\w+).*|\.default$|torch\.(ops\.)?", r"\1", it) for it in operators]
    has_our_target = failure.target_flags is not None and list(failure.target_flags) == flags
    return {
        "native": (has_our_target and failure.native_text()) or "",
        "diagnoses": failure.diagnoses,
        "seconds": failure.reduction.seconds_left,
        "name": " ".join([failure.kind, *list(dict.fromkeys(names))[-2:]]),
        "kind": failure.kind,
        "frame": best.mismatch.frame if best else "",
        "layer": "AOTAutograd or Dynamo" if best and best.in_lower_layer else "",
        "minimized": bool(best and best.is_finished),
        "program": text,
        "statements": len(program.calls) if program else 0,
        "explanation": explanation,
        "source_lines": list(failure.source_lines),
        "notes": failure.notes,
        "versions": reproducer.versions(),
        "reproducer": script,
        "report": script and reproducer.write_report(explanation, script),
    }
