"""Runs a function under the recorder, checks the record, and writes the program."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch

from viewsmith.capturing import native, sources, spelling
from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.givens import count_elements
from viewsmith.capturing.recorder import BulkReads, Recorder
from viewsmith.capturing.writing import FOREIGN_MARK, Parts
from viewsmith.state.reach import Surroundings
from viewsmith.state.tensors import bytes_of, contents_of, gradient_omissions, is_plain
from viewsmith.unchecked import some_of, warn_unchecked

# Of the inputs' storages. Python parses a foreign program, and takes far longer over its numbers.
_MOST_LISTED = 20_000_000
_MOST_LISTED_FOR_PYTHON = 200_000


def capture(fn: Callable[..., object], args: Sequence[object] = ()) -> str:
    """Runs `fn(*args)`, and gives the text of a program that does the same to the same tensors.

    Tensors that `fn` uses and is not passed, such as a module's weights and buffers, become further
    inputs. Afterwards every input has its values and layout back. Raises CaptureError, and
    gives an UncheckedWarning for whatever the program leaves out.
    """
    captured = record(fn, args)
    warn_unchecked(captured.omissions)
    return captured.write()


@dataclass(frozen=True)
class Captured:
    parts: Parts
    omissions: list[str]  # a line for each thing that the program leaves out
    is_foreign: bool  # it has an operator or a dtype that the binary does not know
    calls_opaque: bool

    def write(self, tensors_path: Path | None = None, *, only_to_run: bool = False) -> str:
        """The program. Its tensors go to `tensors_path` if the text is no place for them.

        Only Python reads such a file. It is Python that runs an opaque operator, but the prover
        and the graphs take one too, and need the numbers in the text.
        """
        elements = count_elements(self.parts.parameters)
        for_python = self.is_foreign or (only_to_run and self.calls_opaque)
        if tensors_path and elements > (_MOST_LISTED_FOR_PYTHON if for_python else _MOST_LISTED):
            return FOREIGN_MARK + self.parts.write(tensors_path)
        if elements > _MOST_LISTED:
            raise CaptureError(
                f"the inputs' storages hold more than the {_MOST_LISTED:,} elements that a "
                "program's text has room for; `viewsmith capture -o FILE` puts them beside it"
            )
        text = self.parts.write()
        return FOREIGN_MARK + text if self.is_foreign or native.is_invalid(text) else text


def record(function: Callable[..., object], args: object, gradients: bool = True) -> Captured:
    """Without `gradients`, no argument of the program requires grad."""
    arguments = tuple(args) if isinstance(args, (list, tuple)) else (args,)
    recorder = Recorder(native.known_operators(), sources.names_in_reach(function, arguments))
    named = [
        pair
        for name, argument in sources.named_arguments(function, arguments).items()
        for pair in sources.tensors_in(argument, name)
    ]
    held_before = Surroundings(function, arguments).tensors
    parts, outputs = record_call(
        recorder, named, lambda: sources.call_captured(function, arguments)
    )
    stored = {
        name: tensor
        for name, tensor in Surroundings(function, arguments).tensors.items()
        if held_before.get(name) is not tensor
    }
    parts = parts if gradients else parts.without_grad()
    return Captured(
        parts,
        _omissions(recorder, outputs, stored, parts.requires_grad),
        not (recorder.called <= native.known_operators() and recorder.dtypes <= spelling.DTYPES),
        not recorder.called <= native.operators_with_values(),
    )


def record_call(
    recorder: Recorder, named: Sequence[tuple[str, torch.Tensor]], call: Callable[[], object]
) -> tuple[Parts, list[torch.Tensor]]:
    """The program and the call's results. Afterwards every input is as it was."""
    if torch.get_default_dtype() != torch.float32:
        raise CaptureError("a program's default dtype is float32; give each tensor its dtype")
    inputs = recorder.inputs
    try:
        for name, tensor in named:
            recorder.add_input(tensor, name)
        with BulkReads(recorder.reads), recorder:
            result = call()
        if recorder.refusal is not None:
            raise recorder.refusal
        outputs = _outputs_of(result)
        returned = [recorder.spell(each) for each in outputs]
        inputs.require_separate_storages()
        parts = Parts(
            recorder.callees.definitions, inputs.before_the_run(), recorder.lines, returned
        )
        _require_same_replay(parts, [each.tensor for _, each in inputs.parameters], outputs)
    finally:
        inputs.restore()
    return parts if recorder.needs_grad else parts.without_grad(), outputs


def _omissions(
    recorder: Recorder,
    outputs: Sequence[torch.Tensor],
    stored: Mapping[str, torch.Tensor],
    keeps_grad: bool,
) -> list[str]:
    """`stored` has the tensors that the code left in new places."""
    inputs = {f"`{each.name}`": each.tensor for _, each in recorder.inputs.parameters}
    made = [*outputs, *stored.values(), *inputs.values()]
    found = [] if keeps_grad else gradient_omissions(inputs, made)
    if recorder.reads:
        found.append(
            "the code takes values out of tensors, as item() and `if` do. Its program, and any "
            f"proof of it, covers only this run's path: {recorder.reads[0]}"
        )
    shown = set(map(id, (*outputs, *inputs.values())))
    if unseen := [name for name, tensor in stored.items() if id(tensor) not in shown]:
        found.append(
            f"the code leaves a new tensor in {some_of(unseen)}, which the program does not "
            "return, so nothing checks it; return it too"
        )
    if odd := [name for name, tensor in inputs.items() if not is_plain(tensor)]:
        found.append(f"the program has a plain tensor for the subclass of {some_of(odd)}")
    if recorder.undefined:
        found.append(
            f"the program calls {some_of(list(dict.fromkeys(recorder.undefined)))} but cannot "
            "define it; give `check` and `minimize` the module that does with --import"
        )
    if recorder.unrolled:
        found.append(f"the program has this run's calls in place of a loop: {recorder.unrolled[0]}")
    if not recorder.lines:
        found.append("the code calls no operator, so the program checks nothing")
    return found


def _outputs_of(result: object) -> list[torch.Tensor]:
    if isinstance(result, torch.Tensor):
        return [result]
    if isinstance(result, (list, tuple, Mapping)):
        items = result.values() if isinstance(result, Mapping) else result
        return [tensor for item in items for tensor in _outputs_of(item)]
    if result is None or isinstance(result, (int, float, str)):
        return []
    raise CaptureError(
        f"the function returns a {type(result).__name__}; return its tensors in a tuple or a dict"
    )


def _require_same_replay(
    parts: Parts, inputs: Sequence[torch.Tensor], outputs: Sequence[torch.Tensor]
) -> None:
    """Memory can be written where no mode sees it: through NumPy, or by a compiled extension."""

    def observe(arguments: Sequence[torch.Tensor], results: Sequence[torch.Tensor]) -> object:
        storages = [
            bytes_of(tensor.untyped_storage())[: len(given.memory.data)]
            for tensor, (_, given) in zip(arguments, parts.parameters, strict=True)
        ]
        return contents_of([*storages, *results])

    # Autocast's casts are among the recorded calls.
    with parts.without_grad().loaded() as module, torch.autocast("cpu", enabled=False):
        copies = module.inputs()
        if observe(copies, module.forward(*copies)) != observe(inputs, outputs):
            raise CaptureError(
                "the recorded operators, run again, give other results than the code did; it reads "
                "uninitialised memory, or writes memory through NumPy or a compiled extension"
            )
