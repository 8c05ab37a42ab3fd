"""Reads one function of a program. It accepts only what it can print again from its own data."""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import torch

from viewsmith.capturing import spelling
from viewsmith.command import InputError
from viewsmith.foreign import operators
from viewsmith.foreign.program import Call, Ref, Symbol

_SOURCE_COMMENT = re.compile(r"\s*# (\S[^:]*:\d+(: .*)?)")
_MODES = {"torch.no_grad()": "no_grad", "torch.inference_mode()": "inference_mode"}
_TORCH_CONSTANTS = (torch.dtype, torch.layout, torch.memory_format, float)
_STATEMENTS = "a statement is one call of an operator, a `with` block or a `return`"


@dataclass
class File:
    """What has been defined so far."""

    name: str
    lines: list[str]
    functions: set[str] = field(default_factory=set)
    operators: dict[str, str] = field(default_factory=dict)  # by each spelling: the printed one
    saved: Mapping[str, torch.Tensor] | None = None

    def error(self, node: ast.AST, cause: str) -> InputError:
        line, column = getattr(node, "lineno", 1), getattr(node, "col_offset", 0) + 1
        return InputError(f"{self.name}:{line}:{column}: {cause}")


def dotted(node: ast.AST) -> str:
    """`a.b.c`, or nothing if it is another kind of expression."""
    if isinstance(node, ast.Attribute) and (start := dotted(node.value)):
        return f"{start}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


def is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class FunctionReader:
    def __init__(self, file: File, function: ast.FunctionDef, callable_names: set[str]) -> None:
        self._file = file
        self._callable_names = callable_names  # beside the operators
        self._names = spelling.Names(file.functions)
        self._scope: dict[str, Any] = {}
        self._source = ""
        self._line = function.lineno
        self.calls: list[Call] = []
        self.returned: Any = None
        given = function.args
        if given.posonlyargs or given.kwonlyargs or given.vararg or given.kwarg:
            raise file.error(function, "each parameter is a plain name, with no `*` or `/`")
        self.parameters = [self._names.like(each.arg) for each in given.args]
        for each, name in zip(given.args, self.parameters, strict=True):
            self._scope[each.arg] = Ref(name)
        *body, last = function.body
        self._block(body if isinstance(last, ast.Return) else function.body, "")
        if isinstance(last, ast.Return) and last.value is not None:
            self.returned = self._returned(last.value)

    def _returned(self, node: ast.expr) -> Any:
        if not isinstance(node, ast.List | ast.Tuple):
            return self.value(node)
        items = [self.value(it.value if isinstance(it, ast.Starred) else it) for it in node.elts]
        return items if isinstance(node, ast.List) else tuple(items)

    def _block(self, body: list[ast.stmt], mode: str) -> None:
        for node in body:
            self._note_source(node.lineno)
            if isinstance(node, ast.With):
                self._block(node.body, self._mode_of(node, mode))
            elif isinstance(node, ast.Assign):
                self._assign(node.targets, node.value, mode)
            elif isinstance(node, ast.AnnAssign) and node.value is not None:
                self._assign([node.target], node.value, mode)
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                self._assign([], node.value, mode)
            elif not isinstance(node, ast.Pass) and not is_docstring(node):
                raise self._file.error(node, _STATEMENTS)

    def _note_source(self, line: int) -> None:
        for text in self._file.lines[self._line : line - 1]:
            if comment := _SOURCE_COMMENT.fullmatch(text):
                self._source = comment[1]
        self._line = line

    def _mode_of(self, node: ast.With, outer: str) -> str:
        inner = _MODES.get(ast.unparse(node.items[0])) if len(node.items) == 1 else None
        if inner is None:
            raise self._file.error(
                node, "a block is under `torch.no_grad()` or `torch.inference_mode()`"
            )
        return outer if outer == "inference_mode" else inner

    def _assign(self, targets: list[ast.expr], node: ast.expr, mode: str) -> None:
        if isinstance(node, ast.Call) and dotted(node.func) not in ("float", "complex"):
            wanted = dotted(targets[0]) if targets else ""
            value: Any = Ref(self._call(node, wanted, mode))
        else:
            value = self.value(node)
        for target in targets:
            names = target.elts if isinstance(target, ast.Tuple | ast.List) else [target]
            for position, name in enumerate(names):
                if not isinstance(name, ast.Name) or name.id in ("aten", "torch", "float"):
                    raise self._file.error(name, "only a name of the program's own can be bound")
                self._scope[name.id] = (
                    value if name is target else self._item(name, value, position)
                )

    def _call(self, node: ast.Call, wanted: str, mode: str) -> str:
        name = dotted(node.func)
        is_special = name in self._callable_names or name in operators.CONTROL
        operator = name if is_special else self._operator(node.func)
        args = tuple(map(self.value, node.args))
        kwargs = {}
        for keyword in node.keywords:
            if keyword.arg is None:
                raise self._file.error(keyword, "a call takes no `**`")
            kwargs[keyword.arg] = self.value(keyword.value)
        stem = operator.removesuffix(".default").split(".")
        stem = stem[1:] if stem[0] == "aten" else stem[-1:]
        result = self._names.like(wanted) if wanted else self._names.numbered(stem[0])
        self.calls.append(Call(result, operator, args, kwargs, mode, self._source))
        return result

    def _operator(self, node: ast.expr) -> str:
        name = dotted(node)
        if name in self._file.operators:
            return self._file.operators[name]
        if not name.startswith(("aten.", "torch.ops.")):
            raise self._file.error(
                node, f"`{name or ast.unparse(node):.80}` is no operator; {_STATEMENTS}"
            )
        try:
            operators.find(name)
        except operators.UnknownOperator as error:
            raise self._file.error(node, str(error)) from error
        return name.replace("torch.ops.aten.", "aten.")

    def value(self, node: ast.expr) -> Any:
        if isinstance(node, ast.Constant) and not isinstance(node.value, bytes | type(...)):
            return node.value
        if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub | ast.UAdd):
            number = self._number(node.operand)
            return -number if isinstance(node.op, ast.USub) else number
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            real, imaginary = self._number(node.left), self._number(node.right)
            if isinstance(imaginary, complex):
                return real + imaginary if isinstance(node.op, ast.Add) else real - imaginary
        if isinstance(node, ast.List | ast.Tuple):
            items = [self.value(each) for each in node.elts]
            return items if isinstance(node, ast.List) else tuple(items)
        if isinstance(node, ast.Subscript):
            return self._subscript(node)
        if isinstance(node, ast.Call):
            return self._constant_call(node)
        if name := dotted(node):
            return self._named(node, name)
        raise self._file.error(node, "an argument is a name, a constant or a list")

    def _number(self, node: ast.expr) -> Any:
        number = self.value(node)
        if not isinstance(number, int | float | complex):
            raise self._file.error(
                node, "Python's operators are only for numbers; call one of `aten`"
            )
        return number

    def _subscript(self, node: ast.Subscript) -> Any:
        key, saved = self.value(node.slice), self._file.saved
        if dotted(node.value) != "saved" or "saved" in self._scope or saved is None:
            return self._item(node, self.value(node.value), key)
        if not isinstance(key, str) or key not in saved:
            raise self._file.error(node, f"the file of tensors holds no {key!r:.80}")
        return Symbol(f"saved[{spelling.constant(key)}]")

    def _item(self, node: ast.expr, whole: Any, index: Any) -> Any:
        if isinstance(index, int) and isinstance(whole, Ref) and whole.index is None:
            return Ref(whole.name, index)
        if isinstance(index, int) and isinstance(whole, list | tuple) and 0 <= index < len(whole):
            return whole[index]
        raise self._file.error(
            node, "a subscript is one integer, which picks from a list of tensors"
        )

    def _constant_call(self, node: ast.Call) -> Any:
        name, args = dotted(node.func), [self.value(each) for each in node.args]
        if name == "torch.device" and args == ["cpu"]:
            return "cpu"
        try:
            if name == "float" and len(args) == 1 and not math.isfinite(float(args[0])):
                return float(args[0])
            if name == "complex" and len(args) == 2:
                return complex(*args)
        except (TypeError, ValueError):
            pass
        raise self._file.error(
            node, "a statement holds at most one call; give this one a name first"
        )

    def _named(self, node: ast.expr, name: str) -> Any:
        if name in self._scope:
            return self._scope[name]
        if name in self._file.functions:
            return Symbol(name)
        if name.startswith(("aten.", "torch.ops.")):
            return Symbol(self._operator(node))
        constant = vars(torch).get(name[6:]) if name.startswith("torch.") else None
        if not isinstance(constant, _TORCH_CONSTANTS):
            raise self._file.error(node, f"`{name}` is not defined")
        return constant
