"""Writes `torch.compile(forward, ...)` in place of a copy of our function that only returns it."""

from __future__ import annotations

import ast
import copy
from collections.abc import Mapping, Sequence

from viewsmith.reproducing.modules import Library, Symbol, is_ours
from viewsmith.reproducing.quoting import literal, with_double_quotes


def call_directly(
    library: Library, function: Symbol, arguments: Sequence[str], keywords: Mapping[str, str]
) -> str | None:
    """None unless the function is one expression of its parameters and `torch`."""
    if not is_ours(function.module):
        return None
    match [each.node for each in library[function.module].binders.get(function.name, [])]:
        case [ast.FunctionDef(args=signature, body=[ast.Return(result)], decorator_list=[])]:
            if result is None:
                return None
        case _:
            return None
    values = dict(zip([each.arg for each in signature.args], arguments, strict=False))
    rest = dict(keywords)
    for parameter, default in zip(signature.kwonlyargs, signature.kw_defaults, strict=True):
        values[parameter.arg] = rest.pop(parameter.arg, ast.unparse(default) if default else "")
    if signature.kwarg:
        pairs = [f"{literal(key)}: {value}" for key, value in rest.items()]
        values[signature.kwarg.arg] = f"{{{', '.join(pairs)}}}"
    used = {node.id for node in ast.walk(result) if isinstance(node, ast.Name)}
    if (rest and not signature.kwarg) or not all(values.get(name) for name in used - {"torch"}):
        return None
    return with_double_quotes(_Substitution(values).visit(copy.deepcopy(result)))


class _Substitution(ast.NodeTransformer):
    def __init__(self, values: Mapping[str, str]) -> None:
        self._values = values

    def visit_Name(self, node: ast.Name) -> ast.expr:
        return ast.parse(self._values.get(node.id, node.id), mode="eval").body

    def visit_keyword(self, node: ast.keyword) -> ast.keyword | None:
        self.generic_visit(node)
        match node.value:
            case ast.BoolOp(ast.Or(), [ast.Dict(keys) as options, ast.Constant(None)]):
                return ast.keyword(node.arg, options) if keys else None
            case ast.Constant(None) if node.arg == "dynamic":
                return None
        return node
