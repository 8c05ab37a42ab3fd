"""Shorter ways to write `torch.tensor([...], dtype=...)`."""

from __future__ import annotations

import ast
import itertools
from typing import Any

_LONGEST_LIST = 4


def spell_literal(node: ast.expr, may_compute: bool) -> str | None:
    """None if it is no literal. Only outside a traced function may a factory stand for one."""
    if not isinstance(node, ast.Call) or ast.unparse(node.func) != "torch.tensor":
        return None
    keywords = {str(each.arg): ast.unparse(each.value) for each in node.keywords}
    try:
        nested = ast.literal_eval(node.args[0])
    except ValueError:  # it has torch.inf or torch.nan
        return None
    shape, values = _flatten(nested)
    function, arguments, rest = "tensor", [ast.unparse(node.args[0])], ""
    kinds = {type(value) for value in values}
    is_leaf = "requires_grad" in keywords  # which the result of `reshape` would not be
    if may_compute and len(values) > _LONGEST_LIST and not is_leaf:
        steps = {b - a for a, b in itertools.pairwise(values)}
        if len({repr(value) for value in values}) == 1:
            function, arguments = "full", [repr(tuple(shape)), repr(values[0])]
        elif len(steps) == 1 and bool not in kinds and all(map(_is_small_integer, values)):
            (step,) = steps
            ends = [values[0], values[-1] + step, *[step] * (step != 1)]
            function, arguments = "arange", [repr(each) for each in ends]
            rest = f".reshape({', '.join(map(str, shape))})" if len(shape) > 1 else ""
    inferred = "float32" if float in kinds else "int64" if int in kinds else "bool"
    if values and keywords["dtype"] == f"torch.{inferred}":
        del keywords["dtype"]
    arguments += [f"{name}={value}" for name, value in keywords.items()]
    return f"torch.{function}({', '.join(arguments)}){rest}"


def _is_small_integer(value: float) -> bool:
    """Every dtype counts up to these exactly."""
    return abs(value) < 127 and repr(float(value)) == repr(float(int(value)))


def _flatten(nested: Any) -> tuple[list[int], list[Any]]:
    shape, values = [], [nested]
    while values and isinstance(values[0], list):
        shape.append(len(values[0]))
        values = [value for row in values for value in row]
    return shape, values
