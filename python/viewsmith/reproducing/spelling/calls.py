"""The ordinary spelling of one `aten.` call: an index, an operator, a method or a function."""

from __future__ import annotations

import ast
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

from viewsmith.reproducing.spelling.aten import AtenCall

_OPERATORS = {
    "add": "+",
    "sub": "-",
    "mul": "*",
    "div": "/",
    "floor_divide": "//",
    "remainder": "%",
    "eq": "==",
    "ne": "!=",
    "lt": "<",
    "le": "<=",
    "gt": ">",
    "ge": ">=",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
}
_PREFIXES = {"neg": "-", "bitwise_not": "~"}
_PUBLIC_NAMES = {"split_with_sizes": "split", "_to_copy": "to"}
_OTHER_MEANING = {"resize", "resize_as"}  # the methods of these names only reshape
_SAYS_NOTHING = {"layout=torch.strided", "pin_memory=False", "dtype=None"}
_FLOAT_FACTORIES = {"zeros", "ones", "empty", "empty_strided", "eye"}
_TAKE_BARE_SIZES = {
    *("view", "reshape", "expand", "permute", "repeat", "resize_", "flip"),
    *("zeros", "ones", "empty", "new_zeros", "new_ones", "new_empty"),
}
_NO_END = 2**63 - 1


def spell_call(call: AtenCall) -> str | None:
    """None if only `torch.ops` offers it."""
    if call.name in _OTHER_MEANING:
        return None
    if not call.outs and (short := _as_index(call) or _as_operator(call) or _as_padding(call)):
        return short
    return next((text for text in _as_calls(call) if _binds(text, call)), None)


def spell_subscript(indices: ast.expr) -> str | None:
    """Of `index` or `index_put_`."""
    if not isinstance(indices, ast.List):
        return None
    parts = [ast.unparse(each) for each in indices.elts]
    return ", ".join(":" if part == "None" else part for part in parts)


def _as_index(call: AtenCall) -> str | None:
    given = {name: ast.unparse(value) for name, value in call.given.items()}
    if call.name == "alias":
        return f"{given['self']}[...]"
    if call.name == "index" and (subscript := spell_subscript(call.given["indices"])):
        return f"{given['self']}[{subscript}]"
    if call.name not in ("select", "slice") or not given.get("dim", "0").lstrip("-").isdigit():
        return None
    if call.name == "select":
        part = given["index"]
    else:
        start, end, step = given.get("start", "0"), given.get("end", ""), given.get("step")
        part = f"{'' if start == '0' else start}:{'' if end == str(_NO_END) else end}"
        part += f":{step}" if step else ""
    dim = int(given.get("dim", "0"))
    parts = [*":" * dim, part] if dim >= 0 else ["...", part, *":" * (-dim - 1)]
    return f"{given['self']}[{', '.join(parts)}]"


def _as_operator(call: AtenCall) -> str | None:
    operands = [ast.unparse(value) for value in call.given.values()]
    if call.name in _PREFIXES:
        return _PREFIXES[call.name] + operands[0]
    if list(call.given) != ["self", "other"]:
        return None
    if call.name == "rsub" and call.overload == "Scalar":
        return f"{operands[1]} - {operands[0]}"
    is_on_tensor = str(call.schema.arguments[0].type) == "Tensor"
    sign = _OPERATORS.get(call.name) if is_on_tensor else None
    return sign and f" {sign} ".join(operands)


def _as_padding(call: AtenCall) -> str | None:
    arguments = [_text(value) for value in call.given.values()]
    if call.name.startswith("reflection_pad"):
        arguments.append('mode="reflect"')
    elif call.name != "constant_pad_nd":
        return None
    elif "value" in call.given:
        arguments[-1] = f"value={arguments[-1]}"
    return f"torch.nn.functional.pad({', '.join(arguments)})"


def _as_calls(call: AtenCall) -> Iterator[str]:
    """The likeliest first. Optional arguments go by keyword, past deprecated signatures."""
    required, keywords = [], []
    for each in call.schema.arguments:
        if each.name not in call.given or each.is_out:
            continue
        value = call.given[each.name]
        if each.N == 1 and isinstance(value, ast.List) and len(value.elts) == 1:
            value = value.elts[0]
        if each.has_default_value() or each.kwarg_only:
            keywords.append(f"{each.name}={_text(value)}")
        else:
            required.append(value)
    idle = _SAYS_NOTHING | ({"dtype=torch.float32"} if call.name in _FLOAT_FACTORIES else set())
    keywords = [each for each in keywords if each not in idle]
    keywords += ["copy=True"] * (call.name == "_to_copy")
    if outs := [ast.unparse(call.given[name]) for name in call.outs]:
        keywords.append(f"out={outs[0]}" if len(outs) == 1 else f"out=({', '.join(outs)})")

    name = _PUBLIC_NAMES.get(call.name, call.name)
    if not outs and isinstance(call.given.get("self"), ast.Name) and name != "where":
        yield f"{ast.unparse(required[0])}.{_invocation(name, required[1:], keywords)}"
    for module in ("torch", "torch.nn.functional"):
        yield f"{module}.{_invocation(name, required, keywords)}"


def _invocation(name: str, required: Sequence[ast.expr], keywords: Sequence[str]) -> str:
    match required:
        case [ast.List([_, *_] as sizes)] if name in _TAKE_BARE_SIZES:
            required = sizes
    return f"{name}({', '.join([*map(_text, required), *keywords])})"


def _is_sizes(value: ast.expr) -> bool:
    return isinstance(value, ast.List) and all(
        ast.unparse(each).lstrip("-").isdigit() for each in value.elts
    )


def _text(value: ast.expr) -> str:
    if isinstance(value, ast.List) and _is_sizes(value):
        return ast.unparse(ast.Tuple(value.elts, ast.Load()))
    return ast.unparse(value)


class _OnlyBinding(TorchFunctionMode):
    """PyTorch comes here once it has matched the arguments with a signature."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> None:
        return None


def _binds(text: str, call: AtenCall) -> bool:
    """Whether this release's Python API takes the call. Most `out=` forms it does not."""
    tensor = torch.empty(2, device="meta")
    names: dict[str, Any] = {}
    for each in call.schema.arguments:
        value, kind = call.given.get(each.name), str(each.type)
        one = tensor if "Tensor" in kind else True if "bool" in kind else 1
        if isinstance(value, ast.Name):
            names[value.id] = [one] if "List" in kind else one
        elif isinstance(value, ast.List):
            if "Tensor" in kind and any(isinstance(it, ast.Constant) for it in value.elts):
                return False  # only a subscript can skip a dimension
            names |= {it.id: one for it in value.elts if isinstance(it, ast.Name)}
    try:
        with _OnlyBinding(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            eval(text, {"torch": torch}, names)
    except (TypeError, AttributeError):
        return False
    except RuntimeError:  # one of the few that run without asking the mode
        return True
    return True
