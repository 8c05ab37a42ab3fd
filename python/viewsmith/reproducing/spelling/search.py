"""Finds the most ordinary spelling in which a program still fails in the same way.

viewsmith runs each trial, since one may crash or hang, and then asks again with all the verdicts
so far. The search keeps no state: it starts over, and takes the same steps.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from viewsmith.reproducing.spelling.program import (
    ASSIGNMENTS,
    CHAINED,
    NO_TEMPORARIES,
    SHORT_LITERALS,
    Edit,
    PrintedProgram,
    Spelled,
)

# A trial's verdict is one of these two, "graph break", or else what `viewsmith check` would say.
ALIKE = "alike"
UNLIKE_EAGER = "unlike eager"  # the target was not asked

_EFFECTS = {
    "pass": "gives the right result",
    "graph break": "is a graph break",
    "refused": "is refused",
    "unsupported": "is not compiled",
    "mismatch": "fails in another way",
    UNLIKE_EAGER: "does something else in eager",
}
_MOST_EAGER_TRIALS = 40

Group = Edit | Sequence["Group"]


class TrialNeeded(Exception):
    def __init__(self, text: str) -> None:
        self.text = text


@dataclass(frozen=True)
class Spelling:
    program: Spelled
    is_changed: bool = False
    needed: dict[str, str] = field(default_factory=dict)  # an `aten.` call, and why it must be one
    private: list[str] = field(default_factory=list)  # operators that have no other spelling
    untried: bool = False  # the trials ran out before some calls


def choose_spelling(program: PrintedProgram, verdicts: Sequence[str], most_runs: int) -> Spelling:
    """Raises TrialNeeded if that takes one more verdict."""
    calls = [(each, each.call) for each in program.statements if each.call]
    plain = [each.line for each, call in calls if each.ordinary and not call.changes_layout]
    # Dynamo takes these only as `aten.` calls, if they are made on an input.
    suspects = [each.line for each, call in calls if each.ordinary and call.changes_layout]
    search = _Search(program, verdicts, most_runs)
    search.add([[[plain, [SHORT_LITERALS, NO_TEMPORARIES]], ASSIGNMENTS], suspects])
    if refused := [line for line in suspects if line in search.refuted]:
        search.add_whole([*refused, CHAINED])

    needed, private, remarks = {}, [], {}
    for statement, call in calls:
        name = f"aten.{call.name}.{call.overload}"
        if statement.ordinary is None:
            private += [name] * (name not in private)
        elif statement.line not in search.accepted and (
            verdict := search.refuted.get(statement.line)
        ):
            effect = _EFFECTS.get(verdict, "does not fail so")
            needed[name] = f"`{statement.ordinary}` {effect}"
            remarks[statement.line] = f"only this spelling fails: {needed[name]}"
    untried = bool({*plain, *suspects} - search.accepted - search.refuted.keys())
    spelled = program.spell(search.accepted, remarks)
    return Spelling(spelled, search.text != program.spell(()).text, needed, private, untried)


class _Search:
    def __init__(self, program: PrintedProgram, verdicts: Sequence[str], most_runs: int) -> None:
        self._program = program
        self._verdicts = iter(verdicts)
        self._most_runs = most_runs
        self.text = program.spell(()).text
        self._known = {self.text: ALIKE}
        self.accepted: set[Edit] = set()
        self.refuted: dict[Edit, str] = {}

    def add(self, group: Group) -> None:
        """Accepts all of the group's edits, or else what it can of each half."""
        verdict = self.add_whole(group)
        if verdict is None or verdict == ALIKE:
            return
        if isinstance(group, int | str):
            self.refuted[group] = verdict
        elif len(group) == 1:
            self.add(group[0])
        else:
            self.add(group[: len(group) // 2])
            self.add(group[len(group) // 2 :])

    def add_whole(self, group: Group) -> str | None:
        """The verdict, or None if no trial is left."""
        edits = self.accepted | set(_leaves(group))
        text = self._program.spell(edits).text
        verdict = self._verdict(text)
        if verdict == ALIKE:
            self.accepted, self.text = edits, text
        return verdict

    def _verdict(self, text: str) -> str | None:
        if text not in self._known:
            in_eager = list(self._known.values()).count(UNLIKE_EAGER)
            if len(self._known) - in_eager > self._most_runs or in_eager >= _MOST_EAGER_TRIALS:
                return None
            if (verdict := next(self._verdicts, None)) is None:
                raise TrialNeeded(text)
            self._known[text] = verdict
        return self._known[text]


def _leaves(group: Group) -> Iterator[Edit]:
    if isinstance(group, int | str):
        yield group
    else:
        for each in group:
            yield from _leaves(each)
