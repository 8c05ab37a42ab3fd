"""Closes a gap in Dynamo: it breaks the graph at `x.t_()` on an input, but not at `aten.t_(x)`.

The call then changes the fake tensor that stands for the input, so guards and backends see the new
layout as the old one, and AOTAutograd has to carry the change back to the caller.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch._dynamo.variables.tensor import TensorVariable
from torch._dynamo.variables.torch import TorchInGraphFunctionVariable
from torch.utils._pytree import tree_leaves

from viewsmith.plugin import Failure, Switch
from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import repair
from viewsmith.targets.repairs.watching import LightMode
from viewsmith.worker.calling import copies_of

Function = Callable[..., Any]

# Functionalization cannot follow these on a view as it does on a base.
_SEE_MEMORY = ("as_strided_", "resize_", "resize_as_", "set_")


@contextlib.contextmanager
def keeping_inputs_as_they_are(has_raised: bool) -> Iterator[list[str]]:
    changes: list[str] = []
    # Some methods break the graph for any tensor. Below AOTAutograd, those calls have become
    # ordinary views, and what a backend makes of them is its own affair.
    inputs_only = True
    # After `set_`, views name a base that they no longer lie in, and cannot be a graph's inputs.
    last_frame: list[object] = []

    def breaking(original: Function) -> Function:
        def call_function(variable: Any, tracer: Any, arguments: Any, keywords: Any) -> Any:
            operator = variable.value
            if last_frame and tracer.output.root_tx.f_code not in last_frame:
                raise torch._dynamo.exc.SkipFrame("a view has been rebound")
            if _is_in_place_view(operator) and (
                _is_input(arguments[0], tracer) or (not inputs_only and _always_breaks(operator))
            ):
                changes.append(str(operator))
                rebinds = operator.overloadpacket.__name__ == "set_"
                is_stale = _always_breaks(operator) or _fake(arguments[0])._is_view()
                if rebinds and is_stale and not inputs_only:
                    last_frame.append(tracer.output.root_tx.f_code)
                raise torch._dynamo.exc.Unsupported("an in-place view, as for its method")
            result = original(variable, tracer, arguments, keywords)
            # Dynamo traces again up to the break, by when there is a change.
            given = [*arguments, *keywords.values()]
            return _by_its_first_name(result, given, tracer) if changes else result

        return call_function

    def leniently(original: Function) -> Function:
        def compile_(function: Function, **options: Any) -> Any:
            nonlocal inputs_only
            if getattr(function, "__module__", "").startswith("torch."):  # as cond does
                return original(function, **options)
            inputs_only = options.get("backend") not in ("eager", "aot_eager")
            breakable = functools.partial(original, **options | {"fullgraph": False})
            return _Repaired(function, breakable, changes, inputs_only, has_raised)

        return compile_

    with (
        replaced(TorchInGraphFunctionVariable, "call_function", breaking),
        replaced(torch, "compile", leniently),
        # As fullgraph=True does, or masks would break the graph too.
        torch._dynamo.config.patch(
            capture_scalar_outputs=True, capture_dynamic_output_shape_ops=True
        ),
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


def _by_its_first_name(result: Any, given: Sequence[Any], tracer: Any) -> Any:
    """As a graph's result, a written input that shares memory would cross the break as an alias."""
    if not isinstance(result, TensorVariable) or not _is_input(result, tracer):
        return result
    tensors = (each for each in given if isinstance(each, TensorVariable))
    return next((each for each in tensors if _fake(each) is _fake(result)), result)


class _Repaired:
    """A break would also hide a bug that needs statements from both sides of it. So where it can,
    this keeps the graph whole: the calls go to aliases of the inputs, and are then repeated."""

    def __init__(
        self,
        function: Function,
        compile_: Function,
        changes: list[str],
        has_backend: bool,
        has_raised: bool,
    ) -> None:
        self._function, self._compile, self._changes = function, compile_, changes
        self._has_backend, self._has_raised = has_backend, has_raised
        self._compiled: Function | None = None

    def __call__(self, *inputs: torch.Tensor) -> Any:
        views = _views_of_inputs(self._function, inputs)
        firsts = [next(j for j, y in enumerate(inputs) if y is x) for x in inputs]
        changed = {i: firsts[i] for i, x in enumerate(inputs) if any(x is v[0] for v in views)}
        if any(operator.overloadpacket.__name__ in _SEE_MEMORY for _, operator, _ in views):
            views = []
        is_first = self._compiled is None
        if self._compiled is None:
            function = _on_aliases(self._function, changed) if views else self._function
            self._compiled = self._compile(function)
        examples = copies_of(inputs)
        graphs = torch._dynamo.utils.counters["stats"]
        before = graphs["unique_graphs"]
        try:
            result = self._compiled(*inputs)
            if is_first and self._changes and self._has_backend:
                self._test_the_whole_graph(examples, changed)
            elif is_first and self._changes and graphs["unique_graphs"] == before:
                self._compile(lambda x: x + 1)(torch.zeros(1))  # or it counts as not compiled
        except Exception as error:
            # A refusal is a cure, but one that a break has brought about explains no wrong result.
            is_ours = bool(self._changes) and "does not yet handle" in str(error)
            if self._has_backend or (is_ours and not self._has_raised):
                raise RuntimeError("the repair is inconclusive") from None
            raise
        for tensor, operator, arguments in views:
            self._changes.append(str(operator))
            operator(tensor, *arguments)
        return result

    def _test_the_whole_graph(
        self, inputs: Sequence[torch.Tensor], changed: dict[int, int]
    ) -> None:
        """After a break, the backend must get the unbroken graph right on copies of the inputs."""
        function = self._function

        def on_copies(*inputs: torch.Tensor) -> Any:
            copies = {i: inputs[i].clone() for i in changed.values()}
            given = [copies.get(changed.get(i, -1), x) for i, x in enumerate(inputs)]
            return [*given, *tree_leaves(function(*given))]

        def observe(**options: Any) -> str:
            tensors = self._compile(on_copies, fullgraph=True, **options)(*copies_of(inputs))
            storages = [each.untyped_storage()._cdata for each in tensors if each.numel()]
            values = [(each.dtype, each.shape, each.tolist()) for each in tensors]
            return repr((values, [storages.index(each) for each in storages]))

        if observe() != observe(backend="aot_eager", options=None):
            raise RuntimeError("the backend has a bug of its own")


def _on_aliases(function: Function, stand_ins: dict[int, int]) -> Function:
    def forward(*inputs: torch.Tensor) -> Any:
        aliases = {i: torch.ops.aten.alias.default(inputs[i]) for i in stand_ins.values()}
        return function(*[aliases.get(stand_ins.get(i, -1), x) for i, x in enumerate(inputs)])

    return forward


def _views_of_inputs(
    function: Function, inputs: Sequence[torch.Tensor]
) -> list[tuple[torch.Tensor, Any, Any]]:
    """The in-place views that it applies to its inputs, from a run on copies."""
    copies = copies_of(inputs)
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


def switches(failure: Failure) -> list[Switch]:
    return [
        repair(
            "tracing",
            "admits an in-place view",
            "traced an in-place view such as `t_`, `resize_` or `set_`, though it breaks the "
            "graph at the method of that name, because later layers cannot follow the change",
            lambda: keeping_inputs_as_they_are(has_raised=failure.kind == "exception"),
            owner="torch-dynamo",
        ),
        repair(
            "tracing",
            "admits a resized result",
            "traced a call that resizes one of its results, such as `min=`, though it breaks the "
            "graph where that is called `out=`",
            breaking_at_resized_results,
            owner="torch-dynamo",
        ),
    ]
