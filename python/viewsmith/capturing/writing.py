"""Puts the parts of a program together: as a file's text, or as a module that runs."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType

import torch

from viewsmith.capturing import spelling
from viewsmith.capturing.givens import Parameters, without_grad
from viewsmith.capturing.input_text import InputText
from viewsmith.worker import modules
from viewsmith.worker.source import Source

# Without PyTorch, the binary could not tell such a program from one with a misspelt operator.
FOREIGN_MARK = "# viewsmith: foreign\n"
_MOST_LISTED_BESIDE_A_FILE = 1024
_PREAMBLE = "import torch\n\naten = torch.ops.aten\n"


def spell_tuple(names: Iterable[str]) -> str:
    items = list(names)
    return f"({', '.join(items)}{',' if len(items) == 1 else ''})"


def spell_function(name: str, parameters: Iterable[str], body: Iterable[str], end: str = "") -> str:
    lines = "".join(f"    {line}\n" for line in body)
    return f"def {name}({', '.join(parameters)}){end}:\n{lines}"


@dataclass(frozen=True)
class Parts:
    definitions: Sequence[str]  # of custom operators, branches and the functions of loops
    parameters: Parameters
    body: Sequence[str]  # of `forward`, without its `return`
    outputs: Sequence[str]

    @property
    def requires_grad(self) -> bool:
        return any(given.grad for _, given in self.parameters)

    def without_grad(self) -> Parts:
        return replace(self, parameters=without_grad(self.parameters))

    def forward(self) -> str:
        body = [*self.body, f"return {spell_tuple(self.outputs)}"]
        return spell_function("forward", (name for name, _ in self.parameters), body)

    @contextlib.contextmanager
    def loaded(self) -> Iterator[ModuleType]:
        """With `inputs` and `forward`. It leaves the user's operators of the same names alone."""
        inputs = InputText(self.parameters, most_listed=0)
        text = "\n\n".join([_PREAMBLE, *self.definitions, _inputs(inputs), self.forward()])
        source = Source(text).with_own_namespaces(next(modules.numbers))
        with modules.load("viewsmith_foreign", source, saved=inputs.saved) as module:
            yield module

    def write(self, tensors_path: Path | None = None) -> str:
        """The text. Large tensors go to `tensors_path`, which must lie beside the program."""
        inputs = InputText(self.parameters, _MOST_LISTED_BESIDE_A_FILE if tensors_path else None)
        preamble = _PREAMBLE
        if tensors_path and inputs.saved:
            staged = tensors_path.with_name(f".{tensors_path.name}.staged")
            with staged.open("wb") as file:
                torch.save(inputs.saved, file)
            os.replace(staged, tensors_path)
            place = f"pathlib.Path(__file__).with_name({spelling.constant(tensors_path.name)})"
            preamble = f"import pathlib\n\n{preamble}"
            preamble += f"saved = torch.load({place}, weights_only=True)\n"
        if self.requires_grad:
            return "\n\n".join([preamble, *self.definitions, self.forward(), self._main(inputs)])
        return "\n\n".join([preamble, *self.definitions, _inputs(inputs), self.forward()])

    def _main(self, inputs: InputText) -> str:
        with self.loaded() as module, torch.random.fork_rng(devices=[]), torch.enable_grad():
            flows = [each.requires_grad for each in module.forward(*module.inputs())]
        names = inputs.names
        result = names.like("result")
        lines = [*inputs.lines, f"{result} = forward({', '.join(inputs.arguments)})"]
        outputs = [names.numbered("y") for _ in flows]
        lines += [f"{name} = {result}[{position}]" for position, name in enumerate(outputs)]
        weights = {y: names.numbered("weight") for y, it in zip(outputs, flows, strict=True) if it}
        for output, weight in weights.items():
            lines.append(f"{weight} = aten.detach.default({output})")
            lines.append(f"{weight} = aten.add.Tensor({weight}, 1)")
        if weights:
            grads = names.like("grads")
            lists = (", ".join(each) for each in (weights, inputs.leaves, weights.values()))
            operands = ", ".join(f"[{each}]" for each in lists)
            lines.append(f"{grads} = torch.autograd.grad({operands}, materialize_grads=True)")
            for position, leaf in enumerate(inputs.leaves):
                outputs.append(names.like(f"{leaf}_grad"))
                lines.append(f"{outputs[-1]} = {grads}[{position}]")
        return spell_function("main", ["forward"], [*lines, f"return {spell_tuple(outputs)}"])


def _inputs(inputs: InputText) -> str:
    return spell_function("inputs", [], [*inputs.lines, f"return {spell_tuple(inputs.arguments)}"])
