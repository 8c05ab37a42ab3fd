"""Writes a finding's repro.py and report.md, for any plug-in. It runs inside the worker."""

from __future__ import annotations

from dataclasses import replace

from viewsmith.reproducing.headline import write_headline
from viewsmith.reproducing.report import write_report
from viewsmith.reproducing.script import write_scripts
from viewsmith.reproducing.spelling.program import PrintedProgram
from viewsmith.reproducing.spelling.search import TrialNeeded, choose_spelling
from viewsmith.reproducing.subject import Evidence, Subject

__all__ = ["Subject", "reproduce"]

_MOST_TRIALS = 10


def reproduce(subject: Subject, program: str, evidence: Evidence) -> dict[str, str]:
    """The two texts, or else another spelling of the program, which must be tried first."""
    printed = PrintedProgram(program)
    most_trials = 1 if evidence["kind"] == "hang" else _MOST_TRIALS  # each would take a timeout
    try:
        spelling = choose_spelling(printed, evidence["trials"], most_trials)
    except TrialNeeded as trial:
        return {"spelling": trial.text}
    headline = write_headline(subject, printed, evidence)
    subject = replace(subject, may_break_graph=printed.may_be_fixed_by_a_graph_break)
    scripts = write_scripts(subject, spelling.program.text, evidence, headline.test_name)
    report = write_report(subject, evidence, headline.title, spelling, scripts)
    return {"reproducer": scripts.reproducer, "draft_report": report}
