"""Takes calls out of a program, and puts what they gave in as inputs."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import replace
from typing import Any

from viewsmith.capturing import native, spelling
from viewsmith.capturing.givens import Given, Memory
from viewsmith.foreign.program import Call, Program, Ref
from viewsmith.foreign.tracing import Run, Trace


def foreign_calls(traced: Trace) -> set[int]:
    """The positions of the calls whose values the reference does not know."""
    program, known = traced.program, native.operators_with_values()
    names = {each.partition(".")[0] for each in known}

    def is_foreign(operator: str) -> bool:
        if operator.startswith("aten."):
            name = operator.removeprefix("aten.")
            return name not in known and name not in names
        is_defined = any(each.is_named_in(operator) for each in program.definitions)
        return operator.startswith("torch.ops.") and not is_defined

    return {
        position
        for position, (call, step) in enumerate(zip(program.calls, traced.steps, strict=True))
        if is_foreign(call.operator) or not step.dtypes <= spelling.DTYPES
    }


def cut(traced: Trace, removed: Collection[int], operands: str = "drop") -> Program:
    """What a removed call read may be what is wrong. `operands` says what becomes of it.

    With "return", the program returns it unless another call uses it. With "read", a plain call
    reads it at that point, and a `copy_` of the recorded values stands for each write.
    """
    return _Cut(traced, set(removed), operands).program()


class _Cut:
    def __init__(self, traced: Trace, removed: set[int], operands: str) -> None:
        self._traced, self._removed, self._operands = traced, removed, operands
        old = self._old = traced.program
        self._run = Run(old)
        self._names = old.names()
        self._gone = {old.calls[position].result for position in removed}
        kept = [position for position in range(len(old.calls)) if position not in removed]
        self._changed = {each for position in kept for each in traced.steps[position].changed}
        self._written = {traced.storages.get(it) for step in traced.steps for it in step.written}
        self._still_used = {ref for position in kept for ref in old.calls[position].refs()}
        self._inputs: dict[Ref, Ref] = {}
        self._parameters = list(old.parameters)
        self._calls: list[Call] = []
        self._outputs = [each for each in old.outputs if each.name not in self._gone]
        self._last_reads: set[Ref] = set()

    def program(self) -> Program:
        calls = self._old.calls
        for position in self._run:
            if position - 1 in self._removed and self._operands == "read":
                self._copy_writes(position - 1)
            if position in self._removed:
                self._keep_operands(calls[position])
            elif position < len(calls):
                self._calls.append(calls[position].with_leaves(self._available))
                self._last_reads.clear()
        made = replace(self._old, parameters=self._parameters, calls=tuple(self._calls))
        return without_unused_inputs(replace(made, outputs=tuple(self._outputs)))

    def _available(self, leaf: Any) -> Any:
        if not isinstance(leaf, Ref) or leaf.name not in self._gone:
            return leaf
        if leaf not in self._inputs:
            self._inputs[leaf] = self._record(leaf)
        return self._inputs[leaf]

    def _record(self, ref: Ref) -> Ref:
        tensor = self._run[ref]
        given = Given.of(self._names.like("x"), tensor, Memory.copy_of(tensor))
        if given.grad:
            given = replace(
                given, grad="inner" if self._traced.storages[ref] in self._written else "leaf"
            )
        self._parameters.append((given.name, given))
        return Ref(given.name)

    def _is_of_interest(self, ref: Ref) -> bool:
        is_there = ref.name not in self._gone or ref in self._inputs
        return is_there and self._traced.storages.get(ref) in self._changed

    def _keep_operands(self, call: Call) -> None:
        parameters = {name for name, _ in self._old.parameters}
        for ref in filter(self._is_of_interest, dict.fromkeys(call.refs())):
            if self._operands == "read" and ref not in self._last_reads:
                self._last_reads.add(ref)
                self._read(call, ref)
            elif self._operands == "return" and ref.name not in self._gone | parameters:
                is_seen = ref in self._still_used or ref in self._outputs
                self._outputs += [] if is_seen else [ref]

    def _read(self, call: Call, ref: Ref) -> None:
        operand = self._available(ref)
        if self._traced.dtypes[ref] in spelling.DTYPES:
            read = Call(self._names.numbered("mul"), "aten.mul.Tensor", (operand, 2))
        else:
            read = Call(self._names.numbered("clone"), "aten.clone.default", (operand,))
        self._calls.append(replace(read, mode=call.mode, source=call.source))
        self._outputs.append(Ref(read.result))

    def _copy_writes(self, position: int) -> None:
        call = self._old.calls[position]
        for ref in filter(self._is_of_interest, self._traced.steps[position].written):
            operands = (self._available(ref), self._record(ref))
            write = Call(self._names.numbered("copy"), "aten.copy_.default", operands)
            self._calls.append(replace(write, mode=call.mode, source=call.source))
            self._last_reads.clear()


def without_unused_inputs(program: Program, kept: Iterable[str] = ()) -> Program:
    used = {ref.name for call in program.calls for ref in call.refs()}
    used |= {ref.name for ref in program.outputs} | set(kept)
    return replace(program, parameters=[each for each in program.parameters if each[0] in used])


def around(traced: Trace, wrong: Ref, with_readers: bool) -> Program:
    """Only the calls that make or write the memory that `wrong` comes from.

    `with_readers` keeps all that use such memory, and the other results that they give.
    """
    program = traced.program
    makers = {call.result: position for position, call in enumerate(program.calls)}
    changed = {each for step in traced.steps for each in step.changed}
    storages, names = {traced.storages[wrong]}, {wrong.name}
    kept: set[int] = set()
    while True:
        reached = {makers[name] for name in names if name in makers}
        for position, step in enumerate(traced.steps):
            uses = (
                step.used & (changed | {traced.storages[wrong]}) if with_readers else step.changed
            )
            if uses & storages:
                reached.add(position)
        if reached <= kept:
            break
        for position in reached - kept:
            storages |= traced.steps[position].used
            names |= {ref.name for ref in program.calls[position].refs()}
        kept |= reached
    outputs = [it for it in program.outputs if it.name not in makers or makers[it.name] in kept]
    outputs = [
        it for it in outputs if (traced.storages[it] in storages if with_readers else it == wrong)
    ]
    calls = tuple(program.calls[position] for position in sorted(kept))
    smaller = replace(program, calls=calls, outputs=tuple(outputs))
    return without_unused_inputs(smaller, [wrong.name])
