"""Closes a gap in Dynamo: it breaks the graph at `x.t_()` on an input, but not at `aten.t_(x)`.

The call then changes the fake tensor that stands for the input, so guards and backends see the new
layout as the old one, and AOTAutograd has to carry the change back to the caller.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._dynamo.variables.torch import TorchInGraphFunctionVariable

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import repair
from viewsmith.targets.repairs.watching import LightMode

Function = Callable[..., Any]

# Functionalization cannot follow these on a view as it does on a base.
_SEE_MEMORY = ("as_strided_", "resize_", "resize_as_", "set_")


@contextlib.contextmanager
def keeping_inputs_as_they_are() -> Iterator[list[str]]:
    changes: list[str] = []
    # Some methods break the graph for any tensor. Below AOTAutograd, those calls have become
    # ordinary views, and what a backend makes of them is its own affair.
    inputs_only = True

    def breaking(original: Function) -> Function:
        def call_function(variable: Any, tracer: Any, arguments: Any, keywords: Any) -> Any:
            operator = variable.value
            if _is_in_place_view(operator) and (
                _is_input(arguments[0], tracer) or (not inputs_only and _always_breaks(operator))
            ):
                changes.append(str(operator))
                raise torch._dynamo.exc.Unsupported("an in-place view, as for its method")
            return original(variable, tracer, arguments, keywords)

        return call_function

    def leniently(original: Function) -> Function:
        def compile_(function: Function, **options: Any) -> Any:
            nonlocal inputs_only
            if getattr(function, "__module__", "").startswith("torch."):  # as cond does
                return original(function, **options)
            inputs_only = options.get("backend") not in ("eager", "aot_eager")
            options["fullgraph"] = False
            return _calling(function, lambda each: original(each, **options), changes)

        return compile_

    with (
        replaced(TorchInGraphFunctionVariable, "call_function", breaking),
        replaced(torch, "compile", leniently),
    ):
        yield changes


def _is_in_place_view(operator: object) -> bool:
    return isinstance(operator, torch._ops.OpOverload) and torch.Tag.inplace_view in operator.tags


def _always_breaks(operator: Any) -> bool:
    name = operator.overloadpacket.__name__
    return name.startswith("resize_") or (name == "set_" and len(operator._schema.arguments) > 2)


def _fake(variable: Any) -> Any:
    return variable.as_proxy().node.meta["example_value"]


def _is_input(variable: Any, tracer: Any) -> bool:
    """Under any name, such as the result of a write to it."""
    value = _fake(variable)
    nodes = tracer.output.root_tracer.graph.nodes
    return any(n.op == "placeholder" and n.meta.get("example_value") is value for n in nodes)


def _calling(function: Function, compile_: Function, changes: list[str]) -> Function:
    """A break would also hide a bug that needs statements from both sides of it. So where it can,
    this keeps the graph whole: the calls go to aliases of the inputs, and are then repeated."""
    compiled: dict[tuple[int, ...], Function] = {}

    def call(*inputs: torch.Tensor) -> Any:
        views = _views_of_inputs(function, inputs)
        if any(operator.overloadpacket.__name__ in _SEE_MEMORY for _, operator, _ in views):
            views = []
        changed = tuple(i for i, x in enumerate(inputs) if any(x is view[0] for view in views))
        if changed not in compiled:
            firsts = [next(j for j, y in enumerate(inputs) if y is inputs[i]) for i in changed]
            stand_ins = dict(zip(changed, firsts, strict=True))
            compiled[changed] = compile_(_on_aliases(function, stand_ins) if views else function)
        graphs = torch._dynamo.utils.counters["stats"]
        before = graphs["unique_graphs"]
        try:
            result = compiled[changed](*inputs)
        except Exception as error:
            if changes and "does not yet handle" in str(error):  # as a refusal, it would be a cure
                raise RuntimeError("a break has made inputs of tensors that alias") from None
            raise
        if changes and graphs["unique_graphs"] == before and len(compiled) == 1:
            # If nothing but breaks was left, the backend must still show that it works.
            compiled[(-1,)] = compile_(lambda x: x + 1)
            compiled[(-1,)](torch.zeros(1))
        for tensor, operator, arguments in views:
            changes.append(str(operator))
            operator(tensor, *arguments)
        return result

    return call


def _on_aliases(function: Function, stand_ins: dict[int, int]) -> Function:
    def forward(*inputs: torch.Tensor) -> Any:
        aliases = {i: torch.ops.aten.alias.default(inputs[i]) for i in stand_ins.values()}
        return function(*[aliases.get(stand_ins.get(i, -1), x) for i, x in enumerate(inputs)])

    return forward


def _views_of_inputs(
    function: Function, inputs: Sequence[torch.Tensor]
) -> list[tuple[torch.Tensor, Any, Any]]:
    """The in-place views that it applies to its inputs, from a run on copies."""
    copies = copy.deepcopy(inputs)
    originals = {id(each): x for each, x in zip(copies, inputs, strict=True)}
    views = []

    class Recording(LightMode):
        def __torch_dispatch__(
            self, func: Any, types: Any, args: Any = (), kwargs: Any = None
        ) -> Any:
            if _is_in_place_view(func) and id(args[0]) in originals:
                views.append((originals[id(args[0])], func, args[1:]))
            return None if func is torch.ops.aten._print.default else func(*args, **(kwargs or {}))

    try:
        with Recording():
            function(*copies)
    except Exception:  # as a cond may under a mode; the graph then breaks
        return []
    return views


@contextlib.contextmanager
def breaking_at_resized_results() -> Iterator[list[str]]:
    """Dynamo breaks the graph at a resized `out=`, but not if that is called `min=` or the like."""
    changes: list[str] = []

    def breaking(original: Function) -> Function:
        def call_function(variable: Any, tracer: Any, arguments: Any, keywords: Any) -> Any:
            outs = [_fake(keywords[name]) for name in _other_outs(variable.value)]
            shapes = [out.shape for out in outs]
            result = original(variable, tracer, arguments, keywords)
            if shapes != [out.shape for out in outs]:
                changes.append(str(variable.value))
                raise torch._dynamo.exc.Unsupported("a resized result, as for out=")
            return result

        return call_function

    with replaced(TorchInGraphFunctionVariable, "call_function", breaking):
        yield changes


def _other_outs(operator: object) -> list[str]:
    parameters = operator._schema.arguments if isinstance(operator, torch._ops.OpOverload) else []
    return [p.name for p in parameters if p.is_out and p.name != "out" and str(p.type) == "Tensor"]


switches = [
    repair(
        "tracing",
        "admits an in-place view",
        "traced an in-place view such as `t_`, `resize_` or `set_`, though it breaks the graph at "
        "the method of that name, because the layers after it cannot follow the change",
        keeping_inputs_as_they_are,
        owner="torch-dynamo",
    ),
    repair(
        "tracing",
        "admits a resized result",
        "traced a call that resizes one of its results, such as `min=`, though it breaks the graph "
        "where that is called `out=`",
        breaking_at_resized_results,
        owner="torch-dynamo",
    ),
]
