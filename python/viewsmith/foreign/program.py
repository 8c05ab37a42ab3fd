"""A program whose calls may be of any operator."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from viewsmith.capturing import spelling
from viewsmith.capturing.givens import Parameters
from viewsmith.capturing.writing import FOREIGN_MARK, Parts, spell_tuple


@dataclass(frozen=True)
class Ref:
    """A parameter, a call's result, or one item of either."""

    name: str
    index: int | None = None

    def __str__(self) -> str:
        return self.name if self.index is None else f"{self.name}[{self.index}]"


@dataclass(frozen=True)
class Symbol:
    """A function or an operator that is passed to another."""

    text: str

    def __str__(self) -> str:
        return self.text


def spell(value: object) -> str:
    """An argument: a Ref, a Symbol, a constant, or a list or a tuple of arguments."""
    if isinstance(value, list):
        return f"[{', '.join(map(spell, value))}]"
    if isinstance(value, tuple):
        return spell_tuple(map(spell, value))
    return str(value) if isinstance(value, Ref | Symbol) else spelling.constant(value)


def leaves(value: object) -> Iterator[Any]:
    if isinstance(value, list | tuple):
        for item in value:
            yield from leaves(item)
    else:
        yield value


def map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(map_leaves(change, item) for item in value)
    return change(value)


@dataclass(frozen=True)
class Call:
    result: str  # no other call or parameter has this name
    operator: str  # as it is spelled: `aten.sort.default`, `torch.cond`
    args: tuple[Any, ...]
    kwargs: Mapping[str, Any] = field(default_factory=dict)
    mode: str = ""  # or `no_grad`, or `inference_mode`
    source: str = ""  # the user's line: `model.py:12: x += y`

    def arguments(self) -> Iterator[Any]:
        return leaves((self.args, tuple(self.kwargs.values())))

    def refs(self) -> list[Ref]:
        return [each for each in self.arguments() if isinstance(each, Ref)]

    def with_leaves(self, change: Callable[[Any], Any]) -> Call:
        kwargs = {key: map_leaves(change, value) for key, value in self.kwargs.items()}
        return replace(self, args=map_leaves(change, self.args), kwargs=kwargs)

    def expression(self) -> str:
        words = [*map(spell, self.args), *(f"{k}={spell(v)}" for k, v in self.kwargs.items())]
        return f"{self.operator}({', '.join(words)})"


def spell_body(calls: Sequence[Call], statement: Callable[[Call], list[str]]) -> list[str]:
    """The lines of each call, in its grad mode, below a comment where the user's line changes."""
    lines: list[str] = []
    mode = source = ""
    for call in calls:
        if call.mode and call.mode != mode:
            lines.append(f"with torch.{call.mode}():")
        comments = [spelling.comment(call.source)] if call.source not in ("", source) else []
        lines += [("    " if call.mode else "") + each for each in (*comments, *statement(call))]
        mode, source = call.mode, call.source
    return lines


def spell_calls(calls: Sequence[Call], returned: object) -> list[str]:
    used = {ref.name for call in calls for ref in call.refs()}
    used |= {each.name for each in leaves(returned) if isinstance(each, Ref)}
    return spell_body(
        calls, lambda it: [(f"{it.result} = " if it.result in used else "") + it.expression()]
    )


@dataclass(frozen=True)
class Definition:
    """A branch, a function of a loop, or a custom operator with its fake."""

    spelling: str  # by which calls name it
    text: str

    def is_named_in(self, code: str) -> bool:
        return re.search(rf"\b{re.escape(self.spelling)}\b", code) is not None

    def uses(self, other: Definition) -> bool:
        return other.is_named_in(re.sub(r"(?m)^(def|@|\s*#).*", "", self.text))


@dataclass(frozen=True)
class Program:
    definitions: tuple[Definition, ...]
    parameters: Parameters
    calls: tuple[Call, ...]
    outputs: tuple[Ref, ...]

    def parts(self, body: Sequence[str] | None = None) -> Parts:
        lines = spell_calls(self.calls, self.outputs) if body is None else body
        return Parts(self._used_definitions(), self.parameters, lines, list(map(str, self.outputs)))

    def text(self) -> str:
        """With all its values, however many."""
        return self.parts().write()

    def save(self, path: str | os.PathLike[str]) -> None:
        """Large tensors go to a file beside it, whose name ends in `.tensors`."""
        file = Path(path)
        tensors_file(file).unlink(missing_ok=True)  # an earlier program's, with real values
        file.write_text(FOREIGN_MARK + self.parts().write(tensors_file(file)), encoding="utf-8")

    def names(self) -> spelling.Names:
        taken = [name for name, _ in self.parameters] + [call.result for call in self.calls]
        return spelling.Names([*taken, *(each.spelling for each in self.definitions)])

    def source_lines(self) -> list[str]:
        return list(dict.fromkeys(call.source for call in self.calls if call.source))

    def keeps_real_values(self) -> bool:
        memories = {given.memory for _, given in self.parameters}
        return any(len(each.data) > 0 and not each.is_made_up for each in memories)

    def _used_definitions(self) -> list[str]:
        if not self.definitions:
            return []
        users = "\n".join(call.expression() for call in self.calls)
        used: list[str] = []
        for each in reversed(self.definitions):
            if each.is_named_in(users):
                used.insert(0, each.text)
                users += each.text
        return used


def tensors_file(program: Path) -> Path:
    return program.with_name(program.name + ".tensors")
