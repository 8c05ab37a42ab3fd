"""Shrinks a failing program in few trials, since each may be a compile of a whole model."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

from viewsmith.capturing.givens import by_memory, count_elements
from viewsmith.foreign import values
from viewsmith.foreign.cutting import around, cut, foreign_calls, without_unused_inputs
from viewsmith.foreign.program import Program, Ref
from viewsmith.foreign.reader import EagerRaises
from viewsmith.foreign.tracing import Trace, shows_unset_memory, trace
from viewsmith.foreign.trials import WRONG_DATA, Judge, Mismatch, Outcome

# The rest of the time is for the values, which must not stay the user's.
_SHARE_FOR_STATEMENTS = 0.75


@dataclass(frozen=True)
class Best:
    """A program that fails on the target itself."""

    program: Program
    mismatch: Mismatch
    outcome: Outcome
    tests: int
    is_finished: bool = False
    in_lower_layer: bool = False


class _OutOfTime(Exception):
    pass


def shrink(
    program: Program,
    judge: Judge,
    kind: str | None,
    seconds: float,
    tell: Callable[[Best | Outcome], None],
) -> None:
    """Tells of each better program, or else gives the outcome of one that does not fail."""
    deadline = time.monotonic() + seconds
    judge.warm_up()
    outcome = judge(program)
    if outcome.verdict != "mismatch":
        tell(outcome)
        return
    alike = outcome.find(Mismatch(kind, "")) if kind else None
    best = Best(program, alike or outcome.mismatches[0], outcome, tests=1)
    tell(best)
    if (cheaper := judge.cheaper()) and (seen := cheaper(program)).find(best.mismatch):
        lower = replace(best, mismatch=seen.find(best.mismatch) or best.mismatch, outcome=seen)
        small = _Search(cheaper, lower, deadline, lambda _: None).run()
        if mismatch := (outcome := judge(small.program)).find(best.mismatch):
            tell(replace(small, mismatch=mismatch, outcome=outcome, in_lower_layer=True))
            return
    tell(_Search(judge, best, deadline, tell).run())


class _Search:
    def __init__(
        self, judge: Judge, first: Best, deadline: float, tell: Callable[[Best], None]
    ) -> None:
        self._judge, self._best, self._tell = judge, first, tell
        self._last_moment = deadline
        self._deadline = deadline - (1 - _SHARE_FOR_STATEMENTS) * (deadline - time.monotonic())
        self._traced: Trace = trace(first.program)
        self._seen: set[object] = set()
        self._keys: list[Program] = []  # so that no memory's id is another's

    @property
    def _program(self) -> Program:
        return self._traced.program

    def run(self) -> Best:
        self._is_new(self._program)
        finished = [self._in_time(self._shrink_statements), self._in_time(self._shrink_tensors)]
        self._deadline = self._last_moment
        finished.append(self._in_time(self._make_up_values))
        return replace(self._best, is_finished=all(finished))

    def _in_time(self, work: Callable[[], None]) -> bool:
        try:
            work()
        except _OutOfTime:
            return False
        return True

    def _is_new(self, program: Program) -> bool:
        arguments = [(id(it.memory), it.dtype, it.layout, it.grad) for _, it in program.parameters]
        key = program.parts().forward(), repr(arguments)
        self._keys.append(replace(program, calls=()))
        is_new = key not in self._seen
        self._seen.add(key)
        return is_new

    def _try(self, *forms: Callable[[], Program]) -> bool:
        return self._try_first_ok(form() for form in forms)

    def _try_first_ok(self, forms: Iterable[Program]) -> bool:
        """Only the first of the forms that eager runs is worth a trial."""
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        for program in forms:
            try:
                traced = trace(program)
                if not program.calls or shows_unset_memory(program):
                    continue
            except EagerRaises:
                continue
            return self._is_new(traced.program) and self._test(traced)
        return False

    def _test(self, traced: Trace) -> bool:
        outcome = self._judge(traced.program)
        self._best = replace(self._best, tests=self._best.tests + 1)
        if mismatch := outcome.find(self._best.mismatch):
            self._traced = traced
            self._best = Best(traced.program, mismatch, outcome, self._best.tests)
            self._keys = self._keys[-1:]
            self._seen = set()
            self._is_new(traced.program)
            self._tell(self._best)
        return mismatch is not None

    def _shrink_statements(self) -> None:
        if self._best.mismatch.kind != "gradient":
            self._try(lambda: values.without_grad(self._program))
        self._cut_foreign_calls()
        self._cut_chunks()
        if self._try(lambda: values.with_modelled_dtypes(self._program)):
            self._cut_chunks()
        for position in sorted(foreign_calls(self._traced), reverse=True):
            if len(self._program.calls) > position and self._cut({position}, "read"):
                self._cut_chunks()
        self._drop_outputs()

    def _cut(self, positions: Iterable[int], operands: str) -> bool:
        return self._try(partial(cut, self._traced, set(positions), operands))

    def _wrong(self, traced: Trace) -> Ref | None:
        place = re.search(r"(output|args)\[(\d+)\]", self._best.mismatch.place)
        if place is None:
            return None
        program, position = traced.program, int(place[2])
        if place[1] == "output":
            return program.outputs[position] if position < len(program.outputs) else None
        name = Ref(program.parameters[position][0])
        return name if name in traced.storages else None

    def _focus(self) -> None:
        """Keeps what leads to the tensor that is wrong."""
        if wrong := self._wrong(self._traced):
            is_data = self._best.mismatch.kind in (*WRONG_DATA, "layout")
            for with_readers in (False, True) if is_data else (True,):
                if self._try(partial(around, self._traced, wrong, with_readers)):
                    return

    def _cut_foreign_calls(self) -> None:
        """What is left falls into islands, and one trial says which of them is wrong."""
        foreign = foreign_calls(self._traced)
        if foreign and not self._cut(foreign, "read"):
            self._focus()
            self._cut(foreign_calls(self._traced), "return")
        self._focus()

    def _cut_chunks(self) -> None:
        size = len(self._program.calls)
        while size > 1:
            size = max(min(size, len(self._program.calls)) // 2, 1)
            start, has_shrunk = 0, False
            while start < len(self._program.calls) > 1:
                chunk = range(start, min(start + size, len(self._program.calls)))
                if not self._cut(chunk, "return"):
                    start += size
                    continue
                has_shrunk = True
                if size > 1:
                    self._focus()
            if size == 1 and has_shrunk and foreign_calls(self._traced):
                size = 2  # nothing else will try the earlier calls again

    def _drop_outputs(self) -> None:
        for position in reversed(range(len(self._program.outputs))):
            outputs = self._program.outputs
            if outputs[position] != self._wrong(self._traced) and len(outputs) > 1:
                fewer = replace(self._program, outputs=outputs[:position] + outputs[position + 1 :])
                self._try(partial(without_unused_inputs, fewer))

    def _shrink_tensors(self) -> None:
        while any(map(self._try_lengths, values.length_changes(self._program))):
            pass

    def _try_lengths(self, lengths: dict[int, int]) -> bool:
        elements = count_elements(self._program.parameters)
        for keeps_offsets in (False, True):
            small = values.with_lengths(self._program, lengths, keeps_offsets)
            if count_elements(small.parameters) < elements and self._try_first_ok(
                values.with_made_up_values(small, by_memory(small.parameters))
            ):
                return True
            if not any(given.layout[2] for _, given in self._program.parameters):
                break
        return False

    def _make_up_values(self) -> None:
        def make_up(chosen: Iterable[object]) -> bool:
            real = [it for it in by_memory(self._program.parameters) if not it.is_made_up]
            real = [each for each in real if each in chosen]
            return not real or any(
                self._try_first_ok(values.with_made_up_values(self._program, real, keeps_special))
                for keeps_special in (False, True)
            )

        memories = list(by_memory(self._program.parameters))
        if not make_up(memories) and len(memories) > 1:
            for memory in memories:
                make_up([memory])
