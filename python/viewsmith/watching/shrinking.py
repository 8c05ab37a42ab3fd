"""Hands the graphs that differed to the minimizer."""

from __future__ import annotations

import dataclasses
from pathlib import Path

import torch

from viewsmith.capturing import CaptureError
from viewsmith.command import PathLike
from viewsmith.foreign import Case, Result, minimize_cases, record_graph
from viewsmith.in_process.ambient import Modes, RandomState
from viewsmith.watching.report import Failure, Report
from viewsmith.watching.watcher import unwatched


def shrink(report: Report, out: PathLike | None, seconds: float) -> tuple[Result, ...]:
    """A result for each cause, and a campaign's folder in `out`."""
    autocast = tuple((device, False, dtype) for device, _, dtype in Modes.now().autocast)
    with (
        unwatched(),
        RandomState().replayed(),
        Modes(True, False, autocast, torch.float32).entered(),  # those in which programs run
    ):
        results = minimize_cases(
            [_case(each) for each in report.failures],
            out,
            seconds=seconds,
            passed=len(report.compared - report.failed),
            unchecked=report.graphs - len(report.compared),
            backend=report.backend,
        )
    if out is not None and report.unchecked:
        lines = "".join(f"{each}\n" for each in report.unchecked)
        Path(out, "unchecked.txt").write_text(lines, encoding="utf-8", errors="backslashreplace")
    return tuple({each.id: each for each in results}.values())


def _case(failure: Failure) -> Case:
    arguments = (node for node in failure.graph.graph.nodes if node.op == "placeholder")
    case = Case(
        None,
        failure.backend.backend,
        failure.backend.options,
        dynamic=any(isinstance(it.meta.get("example_value"), torch.SymInt) for it in arguments),
        kind=failure.differences[0].kind,
        differences=list(map(str, failure.differences)),
        source_lines=failure.source_lines,
    )
    try:
        with failure.modes.entered():
            return dataclasses.replace(case, program=record_graph(failure.graph, failure.arguments))
    except CaptureError as error:
        return dataclasses.replace(case, why_no_program=str(error))
    finally:
        failure.arguments.clear()  # the program has its own copies
