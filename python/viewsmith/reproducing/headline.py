"""A report's title, which names the operators and the pass or frame, and its test's name."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from viewsmith.reproducing.quoting import code_span
from viewsmith.reproducing.spelling.program import PrintedProgram, Statement
from viewsmith.reproducing.subject import Evidence, Subject

_MOST_OPERATORS = 3
_MOST_VIEWS = 2
_FAULTS = {
    "value": "Wrong values from",
    "input": "Wrong values in an input after",
    "storage": "Wrong values in an input's storage after",
    "gradient": "Wrong gradient through",
    "shape": "Wrong shape or dtype from",
    "effects": "Wrong printed lines from",
    "crash": "Crash on",
    "hang": "Hang on",
}


class Headline(NamedTuple):
    title: str  # Markdown
    test_name: str


def guilty_pass(evidence: Evidence) -> str:
    name: str = evidence["cause"]["pass"]
    return "" if name == "unknown" else name


def write_headline(subject: Subject, program: PrintedProgram, evidence: Evidence) -> Headline:
    operations = _operations(program, evidence)
    phrases = [" through ".join(map(code_span, each)) for each in operations]
    listed = ", then ".join(phrases)
    error, _, function = evidence["cause"]["frame"].partition(" in ")
    title = f"{_tag(subject)} {_fault(evidence, error)} {listed or 'returning the inputs'}"
    place = guilty_pass(evidence) or function.rpartition("/")[2].removeprefix("__init__.py:")
    if place:
        title += f", in {code_span(place)}"
    needs = ["requires_grad"] * evidence["requires_grad"] + ["second call"] * (
        evidence["calls"] > 1
    )
    if needs:
        title += f" ({', '.join(needs)})"
    words = [name for each in operations for name in each] or ["inputs"]
    words.append(place.rpartition(":")[2] or evidence["kind"])
    return Headline(title, "_".join(["test", *re.findall("[a-z0-9]+", " ".join(words).lower())]))


def _tag(subject: Subject) -> str:
    backend = re.fullmatch(r'torch\.compile\(backend="([a-z]+(_[a-z]+)*)"\)', subject.title)
    if backend and backend[1] != "eager":
        return f"[{backend[1]}]"
    return f"{code_span(subject.title)}:"


def _fault(evidence: Evidence, error: str) -> str:
    if evidence["kind"] == "alias":
        is_lost = evidence["expected"].startswith(("shared", "input"))
        return "An alias is lost after" if is_lost else "Separate tensors share memory after"
    if evidence["gradient"] == "need":
        return "Wrong `requires_grad` after"
    if evidence["kind"] == "layout":
        return f"Wrong {'storage offset' if evidence['only_offset'] else 'strides'} after"
    return _FAULTS.get(evidence["kind"]) or f"{code_span(error) if error else 'Exception'} on"


def _operations(program: PrintedProgram, evidence: Evidence) -> list[list[str]]:
    """The calls that matter most, in order. After a write come the views that it goes through."""
    body = [each for each in program.statements if each.function == "forward"]
    makers = {each.result: each for each in body}
    found: dict[int, tuple[Statement, list[str]]] = {}
    for statement in filter(_name, body):
        views = _views_behind(statement, makers) if statement.call and statement.call.writes else []
        for view in views:
            found.pop(view.line, None)
        names = [_name(statement), *dict.fromkeys(map(_name, views[:_MOST_VIEWS]))]
        found[statement.line] = (statement, names)

    blamed = set(
        re.findall(r"\w+", f"{evidence['cause']['rewrite']} {evidence['cause']['defect']}")
    )

    def weight(line: int) -> tuple[bool, ...]:
        statement, (name, *_) = found[line]
        call = statement.call
        is_factory = call is not None and not any(
            "Tensor" in str(each.type) for each in call.schema.arguments
        )
        is_blamed = not blamed.isdisjoint({name, name.removesuffix("_")})
        return (not is_factory, not call or call.writes, is_blamed, not call or not call.is_view)

    ranked = sorted(found, key=weight, reverse=True)[:_MOST_OPERATORS]
    chosen = sorted([line for line in ranked if weight(line)[0]] or ranked)
    return [list(each) for each in dict.fromkeys(tuple(found[line][1]) for line in chosen)]


def _name(statement: Statement) -> str:
    """Empty for a literal or an item of a list."""
    if call := statement.call:
        suffix = "(out=)" if call.outs else "(dtype)" * (call.is_view and call.overload == "dtype")
        return call.name + suffix
    function = ast.unparse(statement.value.func) if isinstance(statement.value, ast.Call) else ""
    return "" if function == "torch.tensor" else function.removesuffix(".default")


def _views_behind(write: Statement, makers: dict[str, Statement]) -> list[Statement]:
    views = []
    target = write.call.subject if write.call else None
    while isinstance(target, ast.Name) and (maker := makers.get(target.id)):
        if isinstance(maker.value, ast.Subscript):
            target = maker.value.value
        elif maker.call and maker.call.is_view:
            views.append(maker)
            target = maker.call.subject
        else:
            break
    return views
