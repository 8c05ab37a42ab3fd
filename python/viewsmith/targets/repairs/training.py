"""Repairs of what AOTAutograd does only if some input requires grad."""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import importlib
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch._functorch._aot_autograd import runtime_wrappers
from torch._functorch._aot_autograd.schemas import MutationType, OutputType
from torch.utils._pytree import tree_map

from viewsmith.targets.patching import replaced
from viewsmith.targets.repairs import for_callers, repair
from viewsmith.targets.repairs.layouts import plain_layout
from viewsmith.targets.repairs.watching import Call, Repair, repairing

aten = torch.ops.aten
Function = Callable[..., Any]


def _aot(name: str) -> Any:
    """Older releases lack these, and must still be able to import this file."""
    return importlib.import_module(f"torch._functorch._aot_autograd.{name}")


@contextlib.contextmanager
def leaving_results_in_their_places() -> Iterator[list[str]]:
    """To put an input in the place of a result that is that input only saves a copy."""
    graph_capture = _aot("graph_capture")
    changes: list[str] = []

    def without_the_shortcut(original: Function) -> Function:
        def create(*arguments: Any, meta: Any, **options: Any) -> Any:
            def takes_it(output: Any) -> bool:
                return (
                    output.output_type == OutputType.is_input
                    and meta.input_info[output.base_idx].mutation_type
                    == MutationType.MUTATED_IN_GRAPH
                )

            if meta.mutated_inp_runtime_indices and any(map(takes_it, meta.output_info)):
                changes.append("result")
                meta = copy.copy(meta)
                meta.output_info = [
                    dataclasses.replace(each, output_type=OutputType.non_alias)
                    for each in meta.output_info
                ]
            return original(*arguments, meta=meta, **options)

        return create

    with replaced(graph_capture, "create_functionalized_fn", without_the_shortcut):
        yield changes


@contextlib.contextmanager
def copying_inputs_as_they_lie() -> Iterator[list[str]]:
    changes: list[str] = []

    def with_the_storage(original: Function) -> Function:
        def freshen(index: int, tensor: Any, meta: Any) -> Any:
            fresh = original(index, tensor, meta)
            if fresh is tensor or plain_layout(fresh) == plain_layout(tensor):
                return fresh
            if tensor.dim() == 0:
                row = tensor.unsqueeze(0)
                fresh = aten.slice_scatter.default(row, row).squeeze(0)
            else:
                fresh = aten.slice_scatter.default(tensor, tensor)
            changes.append("input")
            return fresh

        return freshen

    with replaced(_aot("graph_capture_wrappers"), "maybe_to_fresh_input", with_the_storage):
        yield changes


@contextlib.contextmanager
def rebuilding_pieces() -> Iterator[list[str]]:
    """Lets a piece of `split` or `unbind` count as any other view."""
    changes: list[str] = []

    def never(original: Function) -> Function:
        def is_piece(wrapper: torch.Tensor) -> bool:
            if original(wrapper):
                changes.append("piece")
            return False

        return is_piece

    with replaced(torch, "_functionalize_is_multi_output_view", never):
        yield changes


@contextlib.contextmanager
def refreshing_stale_pieces() -> Iterator[list[str]]:
    """Autograd refuses to tell the history of a piece whose base has been written."""
    changes: list[str] = []

    def afresh(result: Any) -> Any:
        if not _is_stale(result):
            return result
        changes.append("piece")
        return result._base.as_strided(result.shape, result.stride(), result.storage_offset())

    def refreshed(original: Function) -> Function:
        return lambda *arguments, **options: tree_map(afresh, original(*arguments, **options))

    with replaced(_aot("graph_capture_wrappers").PropagateUnbackedSymInts, "run", refreshed):
        yield changes


def _is_stale(result: object) -> bool:
    try:
        getattr(result, "grad_fn", None)
    except RuntimeError:
        return True
    return False


@contextlib.contextmanager
def rebuilding_from_layouts() -> Iterator[list[str]]:
    """Where the graph's own result lies in its base, the replay of its views must end there."""
    changes: list[str] = []

    def checked(original: Function) -> Function:
        def replay(base: Any, like: Any, grad: bool, views: Any = None, **options: Any) -> Any:
            is_result = type(base.grad_fn).__name__ == "CompiledFunctionBackward"
            if not is_result or views is None or not torch._C._is_alias_of(like, base):
                return original(base, like, grad, views, **options)
            with contextlib.suppress(AssertionError, IndexError, RuntimeError):
                view = original(base, like, grad, views, **options)
                if plain_layout(view) == plain_layout(like):
                    return view
            changes.append("view")
            return original(base, like.detach(), grad, None, **options)

        return replay

    with replaced(runtime_wrappers, "gen_alias_from_base", checked):
        yield changes


class _CountingForeachWrites(Repair):
    """Eager's kernels count them, and functionalization calls none of those."""

    def call(self, call: Call) -> Call:
        if call.name.startswith("_foreach_") and call.name.endswith("_"):
            for tensor in call.arguments[0]:
                if not tensor.is_inference():
                    self.changes.append("version")
                    torch.autograd.graph.increment_version(tensor)
        return call


switches = for_callers(
    repair(
        "version_counter",
        "misses a foreach write",
        "traced an in-place foreach call without counting its write, so the backward graph takes "
        "the new values for the ones that were saved",
        lambda: repairing(_CountingForeachWrites),
    ),
    repair(
        "functionalized_fn",
        "misplaces a returned input",
        "put a returned input at its place among the results, though the new values of other "
        "written inputs come before those",
        leaving_results_in_their_places,
    ),
    repair(
        "fresh_input",
        "loses the layout",
        "traced a written input that requires grad as a dense clone, which has other strides, "
        "another offset and none of the memory around it",
        copying_inputs_as_they_lie,
    ),
    repair(
        "output_aliases",
        "takes a piece for a copy",
        "returned a piece of `split` or `unbind` as the graph computed it, and not as a view of "
        "the tensor that it is a piece of",
        rebuilding_pieces,
    ),
    repair(
        "output_aliases",
        "asks for a stale piece's history",
        "asked autograd for the history of a returned piece of `split` or `unbind` whose base has "
        "been written, which raises; eager only returns the piece",
        refreshing_stale_pieces,
    ),
    repair(
        "output_aliases",
        "replays views on a restrided base",
        "rebuilt a result from its base by replaying its views, though an in-place view had "
        "already changed that base",
        rebuilding_from_layouts,
    ),
)
