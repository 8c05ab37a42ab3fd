"""Finds the operator that a program names. Nothing else under `torch.ops` may be called."""

from __future__ import annotations

import difflib
import operator
from typing import Any

import torch

CONTROL = {
    *("torch.cond", "torch.while_loop"),
    *(
        f"torch.ops.higher_order.{name}"
        for name in ("cond", "while_loop", "with_effects")
        + ("auto_functionalized", "auto_functionalized_v2")
    ),
}
# A program may come from anyone, so it gets no way to files or to other processes.
_CLOSED_OPERATORS = {"aten::from_file", "aten::_from_file"}
_CLOSED_NAMESPACES = ("c10d", "debugprims", "symm_mem", "profiler", "fsdp")
# These register the operators of their graphs only when they are imported.
_HOMES = {
    "prims": "torch._inductor.inductor_prims",
    "inductor": "torch._inductor.inductor_prims",
    "quantized_decomposed": "torch.ao.quantization.fx._decomposed",
}


class UnknownOperator(Exception):
    """The message says why, and what would help."""


def find(spelled: str) -> Any:
    """An overload, or all those of a name, for `aten.NAME` or `torch.ops.NAMESPACE.NAME`."""
    namespace, name, *overload = spelled.removeprefix("torch.ops.").split(".") + [""]
    space = getattr(torch.ops, namespace, None)
    if not name or len(overload) > 2 or not isinstance(space, torch._ops._OpNamespace):
        raise UnknownOperator(f"`{spelled}` names no operator")
    if namespace in _HOMES:
        __import__(_HOMES[namespace])
    packet = getattr(space, name, None)
    if not isinstance(packet, torch._ops.OpOverloadPacket):
        raise UnknownOperator(_lack(namespace, name, spelled))
    if overload[0] and overload[0] not in packet.overloads():
        raise UnknownOperator(
            f"`{namespace}.{name}` has no overload `{overload[0]}` in torch {torch.__version__}; "
            f"it has {', '.join(packet.overloads())}"
        )
    chosen = [getattr(packet, each) for each in packet.overloads() if overload[0] in ("", each)]
    is_closed = any(part in namespace for part in _CLOSED_NAMESPACES)
    # The other names are TorchScript's own, such as `aten.save`.
    has_kernel = any(torch._C._dispatch_has_kernel(each.name()) for each in chosen)
    if is_closed or f"{namespace}::{name}" in _CLOSED_OPERATORS or not has_kernel:
        raise UnknownOperator(
            f"a program may not call `{spelled}`, which is not about tensors only"
        )
    return chosen[0] if overload[0] else packet


def _lack(namespace: str, name: str, spelled: str) -> str:
    if namespace == "higher_order":
        return f"viewsmith does not know the higher-order operator `{name}`"
    if namespace not in ("aten", "prims"):
        return (
            f"the operator `{namespace}::{name}` is not defined; define it in this file under "
            "`@torch.library.custom_op`, or name the module that does with --import"
        )
    start = f"{namespace}::"
    names = {each.partition(".")[0] for each in torch._C._dispatch_get_all_op_names()}
    near = difflib.get_close_matches(
        name, [each.removeprefix(start) for each in names if each.startswith(start)], n=1
    )
    guess = f"; did you mean `{namespace}.{near[0]}`?" if near else ""
    return f"unknown operator `{spelled}` in torch {torch.__version__}{guess}"


def schema_of(spelled: str, scope: dict[str, Any]) -> Any:
    """None for a literal, a branch, a loop, or a call that leaves the overload open."""
    first, _, rest = spelled.partition(".")
    return getattr(operator.attrgetter(rest)(scope[first]), "_schema", None)
