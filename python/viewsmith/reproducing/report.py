"""A bug report that is ready to file, in Markdown."""

from __future__ import annotations

import itertools
import re
from collections.abc import Iterator

from viewsmith.reproducing.difference import explain_script, show_difference
from viewsmith.reproducing.headline import guilty_pass
from viewsmith.reproducing.probes import choose_probe
from viewsmith.reproducing.quoting import code_span, fenced, printable, prose
from viewsmith.reproducing.script import Scripts
from viewsmith.reproducing.spelling.search import Spelling
from viewsmith.reproducing.subject import Evidence, Subject

_MOST_LINES = 120  # of a graph or a traceback: GitHub takes 65,536 characters
_FOLDERS = re.compile(r"""(?<![\w.:/>)\]])/(?:[^\s/"'():,]+/)+""")
_QUOTED_FOLDERS = re.compile(r'(?<=File ")/[^"\n]*/')


def write_report(
    subject: Subject, evidence: Evidence, title: str, spelling: Spelling, scripts: Scripts
) -> str:
    parts = [
        f"# {title}",
        *_summary(subject, evidence),
        "## To reproduce",
        fenced(scripts.reproducer, "python"),
        *_spelling_notes(spelling),
        *_symptom(subject, evidence, spelling, scripts.reproducer),
        *_cause(evidence, spelling),
        "## Regression test",
        fenced(scripts.test, "python"),
        "## Versions",
        fenced("\n".join(map(printable, subject.versions()))),
        "Found and minimized by viewsmith.\n",
    ]
    return "\n\n".join(parts)


def _summary(subject: Subject, evidence: Evidence) -> Iterator[str]:
    probe = choose_probe(subject, evidence)
    words = f"{code_span(subject.title)} {probe.title}"
    if evidence["calls"] > 1:
        words += " when the compiled function is called more than once"
    if evidence["kind"] not in ("exception", "crash", "hang"):
        words += ", and raises no error"
    in_eager = "Eager runs the same program, with a well-defined result."
    if evidence["overwritten"]:
        in_eager = (
            "Eager raises in backward, because a tensor that it saved has been overwritten. "
            "That error would do here, and so would the true gradient."
        )
    yield f"{words}. {in_eager} The failure shows again in a new process with empty caches."


def _spelling_notes(spelling: Spelling) -> Iterator[str]:
    for name, why in spelling.needed.items():
        yield f"Only the spelling `{name}` fails in this way: {prose(why)}."
    if spelling.private:
        names = ", ".join(f"`{name}`" for name in spelling.private)
        yield f"PyTorch has no method or function for this use of {names}."
    if spelling.untried:
        yield "Not every `aten.` call was tried in its ordinary spelling."


def _symptom(
    subject: Subject, evidence: Evidence, spelling: Spelling, script: str
) -> Iterator[str]:
    probe = choose_probe(subject, evidence)
    if not probe.expression:
        yield "## Error"
        yield fenced(_shortened(_without_folders(_error(evidence))))
        return
    yield "## Expected and actual"
    yield fenced(show_difference(probe, evidence))
    if evidence["inexact"]:
        yield "The program rounds, so the default tolerances of `assert_close` were allowed."
    sentence, lines = explain_script(evidence["explanation"], spelling.program, script)
    if lines:
        yield prose(sentence)
        yield fenced(lines)


def _error(evidence: Evidence) -> str:
    if evidence["kind"] == "exception" or not evidence["traceback"]:
        return str(evidence["traceback"] or evidence["actual"])
    # The last output of a crash ends with the outer, and dull, part of its stack.
    stack = evidence["traceback"].splitlines()
    lines = [line for line in evidence["actual"].splitlines() if line.strip()]
    said = [line for line in lines[1:] if not any(line.strip() in each for each in stack)]
    inner = itertools.takewhile(lambda line: "/viewsmith/worker/" not in line, stack)
    return "\n".join([lines[0], *(said if len(said) > 1 else ()), *inner])


def _cause(evidence: Evidence, spelling: Spelling) -> Iterator[str]:
    cause, name = evidence["cause"], guilty_pass(evidence)
    yield "## Cause"
    facts = [f"Layer: {prose(cause['layer'])}"]
    if cause["frame"]:
        facts.append(f"Frame: {code_span(cause['frame'])}")
    if name:
        proof = (
            "With this pass turned off or corrected, the failure is gone."
            if cause["confirmed"]
            else "It is the first to change the graph's meaning. No run without it confirms that."
        )
        facts.append(f"Pass: {code_span(name)}. {proof}")
    elif cause["pass"] and not cause["frame"]:
        facts.append("Pass: not found. No graph or switch that was tried accounts for the failure.")
    if cause["rewrite"]:
        facts.append(f"What it did: {prose(cause['rewrite'].removesuffix('.'))}.")
    yield "\n".join(f"- {fact}" for fact in facts)
    for moment in ("before", "after"):
        if cause[moment]:
            is_first = moment == "before" and spelling.is_changed
            source = ", from the same calls spelled with `torch.ops.aten`" * is_first
            yield f"The graph {moment} {code_span(name or 'the pass')}{source}:"
            yield fenced(_shortened(_without_folders(cause[moment])), "python")


def _without_folders(text: str) -> str:
    """They name the user's machine. What lies within an installed package stays."""

    def within_package(folders: re.Match[str]) -> str:
        _, found, inner = folders[0].rpartition("-packages/")
        return inner if found else ""

    text = _FOLDERS.sub(within_package, _QUOTED_FOLDERS.sub(within_package, text))
    return re.sub(r"<viewsmith_program[\d_]*>(\", line \d+)?", _as_script, text)


def _as_script(place: re.Match[str]) -> str:
    """The worker's line is not the script's."""
    return 'repro.py"' if place[1] else "repro.py"


def _shortened(text: str) -> str:
    lines, half = text.strip("\n").split("\n"), _MOST_LINES // 2
    if len(lines) > _MOST_LINES:
        lines[half:-half] = [f"# ... {len(lines) - _MOST_LINES} more lines"]
    return "\n".join(lines)
