"""Runs a program eagerly, call by call, and notes which memory each call uses."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import torch

from viewsmith.capturing.schemas import written_arguments
from viewsmith.foreign import operators
from viewsmith.foreign.program import Call, Program, Ref, leaves, map_leaves, spell_body
from viewsmith.foreign.reader import EagerRaises, describe
from viewsmith.state.tensors import contents_of, has_memory, storage_key

_LEAVES_MEMORY_UNSET = ("empty", "resize")


class Run:
    """Iterating it stops before each call, and once more at the end."""

    def __init__(self, program: Program) -> None:
        self._program = program
        self.values: dict[str, Any] = {}
        self.schemas: list[Any] = []

    def __getitem__(self, ref: Ref) -> Any:
        value = self.values[ref.name]
        return value if ref.index is None else value[ref.index]

    def __iter__(self) -> Iterator[int]:
        program = self._program

        def stepped(call: Call) -> list[str]:
            return [f"{call.result} = {call.expression()}", f"yield {call.result}"]

        # The first `yield` makes it a generator even with no call.
        parts = program.parts(["yield", *spell_body(program.calls, stepped)])
        with parts.loaded() as module, torch.random.fork_rng(devices=[]), torch.enable_grad():
            arguments = module.inputs()
            self.values = dict(zip((it for it, _ in program.parameters), arguments, strict=True))
            self.schemas = [operators.schema_of(it.operator, vars(module)) for it in program.calls]
            steps = module.forward(*arguments)
            next(steps)
            try:
                for position, call in enumerate(program.calls):
                    yield position
                    try:
                        self.values[call.result] = next(steps)
                    except Exception as error:
                        place = call.source or f"{call.expression():.200}"
                        raise EagerRaises(
                            f"eager raises {describe(error)}\n  at {place}"
                        ) from error
                yield len(program.calls)
            finally:
                steps.close()  # which leaves its grad mode


@dataclass(frozen=True)
class Step:
    """Storages go by numbers that hold within one trace."""

    used: frozenset[int]  # those of its operands and its results
    changed: frozenset[int]  # those that it makes or writes
    written: tuple[Ref, ...]
    dtypes: frozenset[torch.dtype]
    is_random: bool


@dataclass(frozen=True)
class Trace:
    """`program` names each tensor by the call that first gave it, and no list as a whole."""

    program: Program
    steps: tuple[Step, ...]
    storages: dict[Ref, int]
    dtypes: dict[Ref, torch.dtype]


def trace(program: Program) -> Trace:
    """Raises EagerRaises."""
    run = Run(program)
    first_refs: dict[int, Ref] = {}
    storages: dict[Ref, int] = {}
    dtypes: dict[Ref, torch.dtype] = {}
    calls: list[Call] = []
    steps: list[Step] = []
    held = []  # so that no number is given out twice

    def note(ref: Ref) -> None:
        tensor = run[ref]
        if isinstance(tensor, torch.Tensor) and first_refs.setdefault(id(tensor), ref) == ref:
            storages[ref] = storage_key(tensor) if has_memory(tensor) else id(tensor)
            dtypes[ref] = tensor.dtype
            held.append(tensor.untyped_storage() if has_memory(tensor) else None)

    def items(ref: Ref) -> list[Ref]:
        whole = run[ref]
        is_list = isinstance(whole, list | tuple) and ref.index is None
        return [Ref(ref.name, i) for i in range(len(whole))] if is_list else [ref]

    def plain(leaf: Any) -> Any:
        if not isinstance(leaf, Ref):
            return leaf
        if items(leaf) != [leaf]:
            return [plain(each) for each in items(leaf)]
        value = run[leaf]
        return first_refs.get(id(value), leaf) if isinstance(value, torch.Tensor) else value

    state = torch.get_rng_state()
    for position in run:
        if position == 0:
            for name, _ in program.parameters:
                note(Ref(name))
        else:
            call = program.calls[position - 1].with_leaves(plain)
            known = set(storages.values())
            results = items(Ref(call.result))
            for ref in results:
                note(ref)
            refs = [each for each in (*call.refs(), *results) if each in storages]
            written = _written(call, run.schemas[position - 1])
            used = frozenset(storages[each] for each in refs)
            changed = (used - known) | {storages[each] for each in written if each in storages}
            is_random = not torch.equal(state, state := torch.get_rng_state())
            calls.append(call)
            steps.append(Step(used, changed, written, frozenset(map(dtypes.get, refs)), is_random))
    try:
        outputs = tuple(it for it in leaves(map_leaves(plain, program.outputs)) if it in storages)
    except (IndexError, TypeError) as error:
        raise EagerRaises(f"eager raises {describe(error)} in the `return`") from error
    return Trace(
        replace(program, calls=tuple(calls), outputs=outputs), tuple(steps), storages, dtypes
    )


def _written(call: Call, schema: Any) -> tuple[Ref, ...]:
    if schema is None:
        stem = call.operator.removeprefix("aten.")
        if call.operator.startswith("aten."):
            written = [call.args[:1] if stem.endswith("_") else (), call.kwargs.get("out")]
        else:
            written = [call.args]  # a branch or a loop may write any
    else:
        written = written_arguments(schema, call.args, call.kwargs)
    return tuple(each for each in leaves(written) if isinstance(each, Ref))


def shows_unset_memory(program: Program) -> bool:
    """Whether a result depends on what `empty` and its kin happen to hold."""

    def leaves_unset(call: Call) -> bool:
        return any(word in call.operator for word in _LEAVES_MEMORY_UNSET)

    def observe(byte: int) -> list[object]:
        run = Run(program)
        lengths: dict[int, int] = {}
        for position in run:
            call = program.calls[position - 1] if position else None
            made: Any = run.values[call.result] if call else None
            if call and leaves_unset(call) and has_memory(made):
                storage = made.untyped_storage()
                storage[lengths.get(storage._cdata, 0) :].fill_(byte)
            for each in run.values.values() if position == 0 else leaves(made):
                if has_memory(each):
                    lengths[storage_key(each)] = each.untyped_storage().nbytes()
        seen = [run[Ref(name)] for name, _ in program.parameters]
        return contents_of(
            filter(has_memory, [*seen, *leaves([run[it] for it in program.outputs])])
        )

    return any(map(leaves_unset, program.calls)) and observe(0) != observe(1)
