"""Runs several programs as one function, because most of a compile's cost is fixed."""

from __future__ import annotations

import contextlib
import itertools
import types
from collections.abc import Sequence
from typing import Any

import torch

from viewsmith.worker import modules
from viewsmith.worker.callers import call_main
from viewsmith.worker.channel import Message
from viewsmith.worker.dynamo import NothingCompiledError
from viewsmith.worker.effects import printed_lines
from viewsmith.worker.errors import (
    describe_error,
    describe_lack,
    describe_plugin_error,
    is_missing_kernel,
)
from viewsmith.worker.fallbacks import Spy
from viewsmith.worker.layers import Function, Layer
from viewsmith.worker.observation import MalformedError, Watch
from viewsmith.worker.source import Source, with_given_namespaces


def run_pack(layer: Layer, programs: Sequence[Source], wants_graph: bool = False) -> Message:
    """Observes each program's calls. An exception is the answer for the whole pack."""
    layer = layer.for_program(programs[0])
    answer = _run_once(layer, programs, wants_graph)
    backend = layer.backend
    may_be_refusal = answer.get("by_backend") is False and not answer["exhausted"]
    if may_be_refusal and len(programs) == 1 and backend and (backend.graphs or backend.raised):
        # PyTorch also refuses what a backend has miscompiled, or asks of it by mistake.
        by_default, as_aot_eager = (
            _run_once(idle, programs).get("frame") == answer["frame"]
            for idle in layer.with_idle_backends()
        )
        answer["by_backend"] = not (by_default or as_aot_eager)
        is_refusal = any(words in answer["message"] for words in layer.profile.refusals)
        if by_default and not as_aot_eager and not is_refusal:
            # No lower layer shows it, so it would pass for the backend's bug.
            reason = "without keep_inference_input_mutations=True, AOTAutograd itself raises"
            return {"status": "unsupported", "message": f"{reason}: {answer['message']}"}
    return answer


def _run_once(layer: Layer, programs: Sequence[Source], wants_graph: bool = False) -> Message:
    if any(program.has_control_flow for program in programs):
        # Even in eager, every cond or loop compiles one and the same function, which has a limit.
        torch.compiler.reset()
    with contextlib.ExitStack() as held:
        loaded = []
        for i, program in enumerate(programs):
            if missing := program.find_missing_operator():
                return describe_lack(f"has no {missing}", i)
            source = program.with_own_namespaces(next(modules.numbers))
            try:
                loaded.append(held.enter_context(modules.load(f"viewsmith_program_{i}", source)))
            except ValueError as error:  # older releases know fewer annotations
                return describe_lack(f"cannot define an operator: {error}", i)
        backend = layer.backend
        if backend:
            backend.forget()
        try:
            if wants_graph:
                return {"status": "ok", "graph": _trace(layer, loaded[0], source, held)}
            answer = _call(layer, programs, loaded, held)
            if backend and not backend.graphs:
                raise NothingCompiledError
        except NothingCompiledError as fallback:
            answer = {"status": "unsupported", "message": str(fallback)}
        except BaseException as error:  # a compiler's sys.exit() too
            if layer.is_plugin:
                return describe_plugin_error(error, layer.profile.refusals)
            answer = describe_error(error, backend is not None and backend.graphs > 0)
            if layer.is_eager and layer.device != "cpu" and is_missing_kernel(error):
                return {"status": "unsupported", "message": answer["message"]}
        if backend and backend.raised:
            own = describe_error(backend.raised, reached_backend=True)
            if own.get("by_backend", True) or answer["status"] != "error":
                return own
            answer["by_backend"] = False
        return answer


def _trace(layer: Layer, module: types.ModuleType, source: str, held: contextlib.ExitStack) -> str:
    from viewsmith.worker.graph import trace_to_program  # make_fx is slow to import

    def make_inputs() -> Sequence[torch.Tensor]:
        return tuple(module.inputs())

    with printed_lines():
        function = layer.wrap(module.forward, make_inputs, held)
        return with_given_namespaces(trace_to_program(source, function, make_inputs))


def _call(
    layer: Layer,
    programs: Sequence[Source],
    loaded: Sequence[types.ModuleType],
    held: contextlib.ExitStack,
) -> Message:
    prints = any(program.prints for program in programs)
    if any(program.has_main for program in programs):
        (module,) = loaded
        observation, handed_back = call_main(layer, module, prints, held)
        calls = [[observation]]
    else:
        calls, handed_back = _call_pack(layer, loaded, prints, held)
    if layer.backend:
        if layer.backend.fell_back and len(loaded) > 1:  # one program may have cost all the others
            return {"status": "unsupported", "message": "the backend fell back to eager"}
        handed_back = layer.backend.handed_back
    return {"status": "ok", "calls": calls, "handed_back": handed_back}


def _call_pack(
    layer: Layer, loaded: Sequence[types.ModuleType], prints: bool, held: contextlib.ExitStack
) -> tuple[list[list[Message]], bool]:
    """The observations of each call, and whether a plug-in has left a program to eager."""
    watches = [Watch(module.inputs(), layer.device) for module in loaded]
    alone = len(loaded) == 1
    # Compilers differ in what they make of nested results.
    is_flat = layer.is_plugin and not alone
    counts = [len(module.forward(*module.inputs())) for module in loaded] if is_flat else []
    function = loaded[0].forward if alone else _join(loaded, watches, is_flat, held)
    function = layer.wrap(function, lambda: [x for each in loaded for x in each.inputs()], held)

    def call(watches: Sequence[Watch], spy: Spy | None = None) -> list[Message]:
        with contextlib.ExitStack() as listening:
            lines = listening.enter_context(printed_lines()) if prints else []
            if spy:
                listening.enter_context(spy)
            result = function(*[tensor for watch in watches for tensor in watch.arguments])
        results = [result] if alone else _split(result, counts) if is_flat else result
        parts = zip(watches, results, strict=True)
        return [watch.observe(part) | {"effects": lines} for watch, part in parts]

    calls = [call(watches)]
    spy = Spy() if layer.is_plugin else None
    if all(hasattr(module, "fresh_inputs") for module in loaded):
        calls.append(call([Watch(module.fresh_inputs(), layer.device) for module in loaded], spy))
    return calls, spy is not None and any(spy.has_seen(module.forward) for module in loaded)


def _join(
    loaded: Sequence[types.ModuleType],
    watches: Sequence[Watch],
    is_flat: bool,
    held: contextlib.ExitStack,
) -> Function:
    groups = [[f"x{i}_{j}" for j in range(len(w.arguments))] for i, w in enumerate(watches)]
    parameters = ", ".join(name for group in groups for name in group)
    star = "*" if is_flat else ""
    calls = ", ".join(f"{star}forward_{i}({', '.join(group)})" for i, group in enumerate(groups))
    forwards = {f"forward_{i}": module.forward for i, module in enumerate(loaded)}
    source = f"def pack({parameters}): return ({calls})"
    joined: Function = held.enter_context(modules.load("viewsmith_pack", source, **forwards)).pack
    return joined


def _split(results: Sequence[Any], counts: Sequence[int]) -> list[list[Any]]:
    if len(results) != sum(counts):
        raise MalformedError(f"it returned {len(results)} results, and not {sum(counts)}")
    rest = iter(results)
    return [list(itertools.islice(rest, count)) for count in counts]
