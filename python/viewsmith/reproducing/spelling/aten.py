"""Reads the `aten.` calls of a printed program."""

from __future__ import annotations

import ast
from dataclasses import dataclass
from typing import Any

import torch


@dataclass(frozen=True)
class AtenCall:
    name: str
    overload: str
    schema: Any
    given: dict[str, ast.expr]  # by parameter, but for those at their defaults

    @property
    def writes(self) -> bool:
        return bool(self.schema.is_mutable)

    @property
    def outs(self) -> list[str]:
        return [each.name for each in self.schema.arguments if each.is_out]

    @property
    def is_view(self) -> bool:
        aliases = any(each.alias_info is not None for each in self.schema.returns)
        return not self.writes and (aliases or "unsafe" in self.name)

    @property
    def changes_layout(self) -> bool:
        """As `t_`, `resize_` and `set_` do."""
        return torch.Tag.inplace_view in _operator(self.name, self.overload).tags

    @property
    def subject(self) -> ast.expr | None:
        """What it writes to, or is a view of."""
        parameters = self.outs or [each.name for each in self.schema.arguments]
        return self.given.get(parameters[0]) if parameters else None


def read_call(node: ast.AST) -> AtenCall | None:
    match node:
        case ast.Call(ast.Attribute(ast.Attribute(ast.Name("aten"), name), overload)):
            schema = _operator(name, overload)._schema
        case _:
            return None
    names = [each.name for each in schema.arguments]
    given = dict(zip(names, node.args, strict=False))
    given |= {str(each.arg): each.value for each in node.keywords}
    for each in schema.arguments:
        default = repr(each.default_value) if each.has_default_value() else None
        if each.name in given and ast.unparse(given[each.name]) == default:
            del given[each.name]
    return AtenCall(name, overload, schema, given)


def _operator(name: str, overload: str) -> Any:
    return getattr(getattr(torch.ops.aten, name), overload)
