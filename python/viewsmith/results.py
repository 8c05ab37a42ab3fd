"""What the commands answer, as plain data."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal


@dataclass(frozen=True)
class Mismatch:
    kind: str
    expected: str
    actual: str
    explanation: str


@dataclass(frozen=True)
class Verdict:
    """How one program fared. Only "pass" and "mismatch" mean that it was compared."""

    file: str
    verdict: Literal["pass", "mismatch", "refused", "unsupported", "error", "undefined", "invalid"]
    kinds: tuple[str, ...] = ()  # worst first
    mismatches: tuple[Mismatch, ...] = ()  # the first few of each kind
    message: str = ""  # why it was not compared
    known: str | None = None  # the id of the known entry that accounts for the mismatch
    with_tolerance: bool = False

    @classmethod
    def from_json(cls, line: str) -> Verdict:
        record = json.loads(line)
        return cls(
            record["file"],
            record["verdict"],
            tuple(record["kinds"]),
            tuple(
                Mismatch(each["kind"], each["expected"], each["actual"], each["explanation"])
                for each in record.get("mismatches", ())
            ),
            record.get("message", ""),
            record.get("known"),
            record.get("with_tolerance", False),
        )

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        headline = self.verdict + (f" ({', '.join(self.kinds)})" if self.kinds else "")
        lines = [f"{headline}: {self.message}" if self.message else headline]
        return "\n".join(lines + [f"{each.kind}: {each.explanation}" for each in self.mismatches])


@dataclass(frozen=True)
class Finding:
    """One root cause."""

    id: str
    kind: str
    count: int  # of failing programs
    known: bool
    layer: str  # the first that fails, if the target can tell
    folder: Path

    @property
    def program(self) -> Path:
        return self.folder / "program.py"


@dataclass(frozen=True)
class Campaign:
    target: str
    seed: int
    programs: int
    seconds: float
    findings: tuple[Finding, ...]
    folder: Path
    text: str = field(repr=False)  # as the command prints it

    @classmethod
    def from_folder(cls, folder: Path, text: str) -> Campaign:
        summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))

        def finding(each: dict[str, Any]) -> Finding:
            files = folder / "findings" / each["id"]
            return Finding(
                each["id"], each["kind"], each["count"], each["known"], each["layer"], files
            )

        return cls(
            summary["target"],
            summary["seed"],
            summary["programs"],
            summary["seconds"],
            tuple(map(finding, summary["findings"])),
            folder,
            text,
        )

    @property
    def new_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if not finding.known)

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def __bool__(self) -> bool:
        return not self.new_findings

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Proof:
    verdict: Literal["proved", "refuted", "unknown"]
    text: str  # the assumptions, the counterexample, or the terms that differ

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        return self.text
