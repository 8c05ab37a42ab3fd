"""Writes the definitions of what captured code calls: custom operators, loops and branches.

Each function is recorded on copies of its arguments, for their sizes and with their numbers.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

import torch
from torch.utils import _pytree as pytree

from viewsmith.capturing import spelling
from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.givens import by_memory, parameters_of
from viewsmith.capturing.schemas import by_name
from viewsmith.capturing.writing import Parts, spell_function
from viewsmith.state.tensors import contents_of, tensors_in

# Runs a function on named values, and gives its statements, the last a `return`, and its result.
# Other tensors that it reads are added to the dict, by name; with None, there may be none.
Closure = dict[str, torch.Tensor]
Record = Callable[[Callable[[], Any], Mapping[str, Any], Closure | None], tuple[list[str], Any]]

_ANNOTATIONS = {
    "Tensor": "torch.Tensor",
    "Optional[Tensor]": "torch.Tensor | None",
    "List[Tensor]": "list[torch.Tensor]",
    "int": "int",
    "float": "float",
    "bool": "bool",
}


class Callees:
    def __init__(self, names: spelling.Names, record: Record) -> None:
        self.definitions: list[str] = []
        self._names = names
        self._record = record
        self._spelled: dict[tuple[object, ...], str] = {}

    def define_functions(
        self, functions: Mapping[str, Any], operands: Sequence[Any]
    ) -> tuple[str, list[torch.Tensor]] | None:
        """The names of two branches, or of a loop's parts, and the tensors that they close over.

        They take the tensors among `operands`, and then those. None if one cannot be recorded, as
        a branch that is not taken may not run.
        """
        count, bodies = len(self.definitions), {}
        closure: Closure = {}
        try:
            for stem, function in functions.items():
                copies = _copies(operands)
                named = {f"x{i}": it for i, it in enumerate(copies) if isinstance(it, torch.Tensor)}
                bodies[stem], _ = self._record(partial(function, *copies), named, closure)
        except Exception:
            self._forget_from(count)
            return None
        names = [self._names.numbered(stem) for stem in bodies]
        for name, body in zip(names, bodies.values(), strict=True):
            self.definitions.append(spell_function(name, [*named, *closure], body))
        return ", ".join(names), list(closure.values())

    def define_operator(
        self, func: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> tuple[str, list[Any]] | None:
        """How to call it, and with what. None if no definition does what the operator does."""
        schema = func._schema
        given = by_name(schema, args, kwargs)
        kept = [it for it in schema.arguments if it.name in given and str(it.type) in _ANNOTATIONS]
        names = spelling.Names()
        parameters = {names.like(each.name): each for each in kept}

        def run_at(key: Any, values: tuple[Any, Any]) -> tuple[list[str], Any]:
            passed = by_name(schema, *values)
            keys = torch._C.DispatchKeySet(key)
            named = {name: passed[each.name] for name, each in parameters.items()}
            return self._record(lambda: func.redispatch(keys, *values[0], **values[1]), named, None)

        arguments = [given[each.name] for each in kept]
        try:
            copies = _copies((args, kwargs))
            body, result = run_at(torch._C.DispatchKey.CPU, copies)
            fake: list[str] = []
            if schema.returns:
                fake, _ = run_at(torch._C.DispatchKey.Meta, _on_meta((args, kwargs)))
            key = (func, *parameters, "", *body, "", *fake)
            if key not in self._spelled:
                name = self._names.like(schema.name.partition("::")[2])
                text = _definition(func, name, parameters, body, fake)
                spelled = f"torch.ops.{func.namespace}.{name}.default"
                wanted = contents_of(tensors_in((result, copies)))
                if self._replay(text, spelled, arguments) != wanted:
                    return None
                self.definitions.append(text)
                self._spelled[key] = spelled
        except Exception:  # whatever is wrong with the operator itself shows in its real call
            return None
        return self._spelled[key], arguments

    def _forget_from(self, count: int) -> None:
        """Drops the definitions after the first `count`."""
        del self.definitions[count:]
        kept = "".join(self.definitions)
        self._spelled = {
            key: spelled
            for key, spelled in self._spelled.items()
            if f"def {spelled.split('.')[-2]}(" in kept
        }

    def _replay(self, definition: str, operator: str, arguments: list[Any]) -> list[object]:
        call = Parts([*self.definitions, definition], [], [], [operator])
        with call.loaded() as module:
            copies = _copies(arguments)
            return contents_of(tensors_in((module.forward()[0](*copies), copies)))


def _definition(
    func: Any, name: str, parameters: Mapping[str, Any], body: list[str], fake: list[str]
) -> str:
    written = [
        it for it, each in parameters.items() if each.alias_info and each.alias_info.is_write
    ]
    quoted = "".join(f'"{each}", ' for each in written).rstrip()
    head = f'@torch.library.custom_op("{func.namespace}::{name}", mutates_args=({quoted}))\n'
    typed = [f"{it}: {_ANNOTATIONS[str(each.type)]}" for it, each in parameters.items()]
    text = head + spell_function(name, typed, body, f" -> {_returns(func._schema)}")
    if fake:
        text += f"\n\n@{name}.register_fake\n" + spell_function("_", parameters, fake)
    return text


def _returns(schema: Any) -> str:
    types = " ".join(str(each.type) for each in schema.returns)
    if any(each.alias_info for each in schema.returns):
        raise CaptureError("a definition cannot declare an alias")
    if types in ("", "Tensor", "List[Tensor]"):
        return _ANNOTATIONS.get(types, "None")
    if re.fullmatch("Tensor( Tensor)+", types):
        return f"tuple[{', '.join('torch.Tensor' for _ in schema.returns)}]"
    raise CaptureError("a definition returns only tensors")


def _copies(tree: Any) -> Any:
    """With the layouts and the aliasing of the originals."""
    tensors = tensors_in(tree)
    parameters = parameters_of(("", each) for each in tensors)
    made = {it: it.on(memory.data) for memory, on in by_memory(parameters).items() for it in on}
    copies = {id(each): made[given] for each, (_, given) in zip(tensors, parameters, strict=True)}
    return pytree.tree_map_only(torch.Tensor, lambda each: copies[id(each)], tree)


def _on_meta(tree: Any) -> Any:
    def like(each: torch.Tensor) -> torch.Tensor:
        return torch.empty_strided(each.shape, each.stride(), dtype=each.dtype, device="meta")

    return pytree.tree_map_only(torch.Tensor, like, tree)
