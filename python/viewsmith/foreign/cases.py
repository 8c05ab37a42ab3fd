"""Minimizes the graphs that have failed in this process, and writes a campaign's folder."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

from viewsmith.command import InputError, PathLike, ToolError
from viewsmith.foreign.handover import REAL_VALUES, Failure, write_campaign
from viewsmith.foreign.program import Program
from viewsmith.foreign.reduction import DEFAULT_SECONDS, Reduction, reduce
from viewsmith.foreign.trials import TargetJudge
from viewsmith.scratch import scratch_folder
from viewsmith.target import Backend, Target
from viewsmith.targets.promises import backend_profile
from viewsmith.targets.pytorch import compile_whole
from viewsmith.worker.backend import WatchedBackend
from viewsmith.worker.layers import Layer
from viewsmith.worker.loading import load_target
from viewsmith.worker.settings import Settings

_MOST_LINES_SHOWN = 40  # of a program that is not minimized


@dataclass(frozen=True)
class Case:
    """A graph that has differed from eager. `program` is None if it could not be recorded."""

    program: Program | None
    backend: Backend
    options: Mapping[str, Any] = field(default_factory=dict)
    dynamic: bool = False
    kind: str = "value"
    differences: Sequence[str] = ()
    source_lines: Sequence[str] = ()  # for a case that cannot be minimized
    why_no_program: str = "the graph cannot be written as a program"


@dataclass(frozen=True)
class Result:
    """A finding. Cases with one cause share it."""

    id: str
    folder: Path | None
    program: str
    statements: int
    minimized: bool
    source_lines: tuple[str, ...]
    notes: tuple[str, ...]
    explanation: str

    @property
    def keeps_real_values(self) -> bool:
        return REAL_VALUES in self.notes

    def __str__(self) -> str:
        lines = self.program[max(self.program.find("\ndef "), 0) :].strip().splitlines()
        is_short = self.minimized or len(lines) <= _MOST_LINES_SHOWN
        shown = [f"    {line:.200}".rstrip() for line in lines] if is_short else []
        files = [f"files:  {self.folder}"] if self.folder else []
        return "\n".join([f"== {self.id}", "", *shown, "", self.explanation.rstrip(), *files])


def minimize_cases(
    cases: Sequence[Case],
    out: PathLike | None = "viewsmith-out",
    *,
    seconds: float = DEFAULT_SECONDS,
    passed: int = 0,
    unchecked: int = 0,
    move_aside: bool = True,
    backend: Backend = "inductor",
) -> list[Result]:
    """A result for each case, which gets `seconds`. With no `out`, no folder is kept.

    `passed` and `unchecked` count the other graphs. `backend` names a campaign with no case.
    """
    start = time.monotonic()
    failures: list[Failure] = []
    for case in cases:
        is_interrupted = any(each.reduction.is_interrupted for each in failures)
        failures.append(_reduce(case, 0 if is_interrupted else seconds))
        failures[-1].diagnoses = out is not None
    first = cases[0] if cases else Case(None, backend)
    name = getattr(first.backend, "__name__", "backend")
    flags = _flags(first) or Target(f"torch-compile:{name}").flags()
    totals = {
        "passed": passed,
        "unsupported": unchecked,
        "move_aside": move_aside,
        "seconds": time.monotonic() - start,
    }
    with scratch_folder() as scratch:
        findings, _ = write_campaign(failures, Path(out or Path(scratch, "out")), flags, totals)
    return [
        Result(
            each["id"],
            Path(each["folder"]) if out else None,
            each.get("foreign", each)["program"],
            each["statements"],
            each["minimized"],
            tuple(each.get("source_lines", ())),
            tuple(each.get("notes", ())),
            each["explanation"],
        )
        for each in findings
    ]


def _target(case: Case) -> Target | None:
    """None if only this process has the backend."""
    try:
        target = Target.compiled_with(case.backend, dynamic=case.dynamic)
    except InputError:
        return None
    return replace(target, backend_options=case.options)


def _flags(case: Case) -> list[str] | None:
    target = _target(case)
    return target.flags() if target else None


def _judge(case: Case) -> TargetJudge:
    if isinstance(case.backend, str):
        name = Target.compiled_with(case.backend).name
        return TargetJudge(
            load_target(Settings(name, dynamic=case.dynamic, options={**case.options}))
        )
    keywords = {"backend": WatchedBackend(case.backend), "dynamic": case.dynamic, **case.options}
    return TargetJudge(Layer(compile_whole, backend_profile(":", "backend"), keywords))


def _reduce(case: Case, seconds: float) -> Failure:
    if case.program is None:
        reduction = Reduction(why_not=case.why_no_program)
    elif torch.cuda.is_initialized():
        reduction = Reduction(
            why_not="a process that uses CUDA cannot fork; run `viewsmith minimize`"
        )
    elif seconds <= 0:
        reduction = Reduction(why_not="it was given no time")
    else:
        try:
            reduction = reduce(case.program, partial(_judge, case), case.kind, seconds)
        except ToolError as error:  # the finding stands all the same
            reduction = Reduction(why_not=str(error))
    target = _target(case)
    keywords = [
        f"dynamic={case.dynamic}",
        *([f"options={dict(case.options)!r}"] * bool(case.options)),
    ]
    named = case.backend if isinstance(case.backend, str) else None
    return Failure(
        case.program,
        reduction,
        case.kind,
        case.differences,
        _flags(case),
        named or (target.name.removeprefix("torch-compile:") if target else None),
        keywords,
        case.source_lines,
    )
