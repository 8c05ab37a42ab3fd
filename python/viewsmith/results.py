"""What the commands answer, as plain data."""

from __future__ import annotations

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from viewsmith.foreign import Result


@dataclass(frozen=True)
class Mismatch:
    kind: str
    expected: str
    actual: str
    explanation: str


@dataclass(frozen=True)
class Verdict:
    """How one program fared. Only "pass", "mismatch" and "inherited" mean that it was compared."""

    file: str
    verdict: Literal[
        "pass", "mismatch", "inherited", "refused", "unsupported", "error", "undefined", "invalid"
    ]
    kinds: tuple[str, ...] = ()  # worst first
    mismatches: tuple[Mismatch, ...] = ()  # the first few of each kind
    message: str = ""  # why it was not compared
    known: str | None = None  # the id of the known entry that accounts for the mismatch
    with_tolerance: bool = False
    handed_back: bool = False  # unsupported, because the backend left the graph to eager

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
            record.get("handed_back", False),
        )

    @property
    def passed(self) -> bool:
        return self.verdict == "pass"

    def __bool__(self) -> bool:
        return self.passed or self.verdict == "inherited"

    def __str__(self) -> str:
        headline = self.verdict + (f" ({', '.join(self.kinds)})" if self.kinds else "")
        lines = [f"{headline}: {self.message}" if self.message else headline]
        return "\n".join(lines + [f"{each.kind}: {each.explanation}" for each in self.mismatches])


class Verdicts(list[Verdict]):
    """True only if a program was compared, none is at fault, and no mismatch is new."""

    def __bool__(self) -> bool:
        compared = [each for each in self if each.verdict not in ("refused", "unsupported")]
        return bool(compared) and all(each or each.known is not None for each in compared)

    def __str__(self) -> str:
        return "\n".join(f"{each.file}: {each}" for each in self)


@dataclass(frozen=True)
class Cause:
    """Where the target goes wrong. What does not apply is empty."""

    layer: str = ""
    frame: str = ""  # of an exception: its type, file and function
    pass_name: str = ""  # "unknown" if no stage or switch accounts for the failure
    defect: str = ""  # tells the bugs of one pass apart
    rewrite: str = ""  # what the pass did, and why that is wrong
    confirmed: bool = False  # the failure is gone with the pass turned off

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> Cause:
        return cls(
            record.get("layer", ""),
            record.get("frame", ""),
            record.get("pass", ""),
            record.get("defect", ""),
            record.get("rewrite", ""),
            record.get("confirmed", False),
        )


@dataclass(frozen=True)
class Finding:
    """The failures that seem to share a cause."""

    id: str
    kind: str
    count: int  # of failing programs
    known: bool
    layer: str  # the first that fails, if the target can tell
    folder: Path
    cause: Cause = Cause()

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
    inherited: int = 0  # programs that the baseline fails too
    handed_back: int = 0  # programs that the backend left to eager
    compared: int | None = None
    shortfall: str = ""  # why it cannot pass, even with no new finding

    @classmethod
    def from_folder(cls, folder: Path, text: str) -> Campaign:
        summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))

        def finding(each: dict[str, Any]) -> Finding:
            files = folder / "findings" / each["id"]
            cause = Cause.from_record(each.get("cause", {}))
            return Finding(
                each["id"], each["kind"], each["count"], each["known"], each["layer"], files, cause
            )

        compared = summary["passed"] + summary["failed"] + summary.get("inherited", 0)
        shortfall = "" if compared else "no program was compared"
        if (
            compared
            and 100 * summary["passed"] < summary.get("min_passed", 0) * summary["programs"]
        ):
            shortfall = f"under {summary['min_passed']}% of the programs passed"
        for key, kind in (("gradients", "a backward pass"), ("calls", "a second call")):
            tally = summary.get(f"with_{key}")
            if summary.get(f"requires_{key}") and (
                not tally["compared"]
                or 100 * tally["passed"] < summary["min_passed"] * tally["programs"]
            ):
                shortfall = shortfall or f"too few programs with {kind} passed"
        if summary["state"] != "finished":
            shortfall = f"the campaign is {summary['state']}, and not finished"
        return cls(
            summary["target"],
            summary["seed"],
            summary["programs"],
            summary["seconds"],
            tuple(map(finding, summary["findings"])),
            folder,
            text,
            summary.get("inherited", 0),
            summary.get("handed_back", 0),
            compared,
            shortfall,
        )

    @property
    def new_findings(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if not finding.known)

    @property
    def report(self) -> Path:
        return self.folder / "report.html"

    def __bool__(self) -> bool:
        return not self.new_findings and not self.shortfall

    def __str__(self) -> str:
        return self.text + self.shortfall


@dataclass(frozen=True)
class Proof:
    verdict: Literal["proved", "refuted", "unknown"]
    text: str  # the assumptions, the counterexample, or the terms that differ

    def __bool__(self) -> bool:
        return self.verdict == "proved"

    def __str__(self) -> str:
        return self.text


@dataclass
class Watched:
    """What `watch` saw. It is filled in when the block ends."""

    graphs: int = 0  # that reached a backend
    compared: int = 0
    findings: tuple[Result, ...] = ()
    unchecked: tuple[str, ...] = ()
    folder: Path | None = None
    shortfall: str = "the block has not ended"  # why it cannot pass, even with no finding

    def __bool__(self) -> bool:
        return not self.findings and not self.shortfall

    def __str__(self) -> str:
        lines = [f"{finding}\n" for finding in self.findings]
        lines += [f"viewsmith: unchecked: {each}" for each in self.unchecked]
        count = len(self.findings)
        outcome = f"{count or 'no'} finding{'s' * (count > 1)}"
        outcome += f" in {self.folder}" if count and self.folder else ""
        compared = f"{self.compared} of {self.graphs} graph{'s' * (self.graphs > 1)} compared"
        lines.append(f"viewsmith: {self.shortfall or f'{compared} with eager; {outcome}'}")
        return "\n".join(lines)
