"""The parts of Inductor that can be turned off."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Callable, Collection, Iterator
from contextlib import AbstractContextManager
from typing import Any

import torch

from viewsmith.plugin import Failure, Switch
from viewsmith.targets.inductor.fallbacks import falling_back, inductor
from viewsmith.targets.inductor.graphs import DECOMPOSITIONS, PRE_GRAD, probe_stages
from viewsmith.targets.inductor.narrow import narrow_switches
from viewsmith.targets.inductor.passes import intercepted
from viewsmith.targets.patching import replaced

# The parts of code generation, and the settings that turn each off.
_CODE_GENERATION: dict[str, dict[str, Any]] = {
    "fusion": {"max_fusion_size": 1},
    "inplace_buffers": {"inplace_buffers": False},
    "buffer_reuse": {"allow_buffer_reuse": False},
    "vectorization": {"cpp.simdlen": 1},
}
# No stage shows the graph that holds both forward and backward.
_JOINT_PASSES = ("remove_noop_ops", "constant_fold_uniform_value")
_WRONG = {"alias": "aliasing", "layout": "strides", "shape": "shape", "crash": "memory access"}


def switches(failure: Failure) -> Iterator[Switch]:
    """None follows a hook that is missing: it may hide that one's bug, and get the blame."""
    if not _is_there(probe_stages):
        return iter(())
    fitting = (each for each in _in_order(failure) if failure.kind in each.kinds)
    return itertools.takewhile(lambda each: _is_there(each.off), fitting)


def _is_there(hook: Callable[[], AbstractContextManager[Any]]) -> bool:
    with contextlib.suppress(Exception), hook():
        return True
    return False


def _in_order(failure: Failure) -> Iterator[Switch]:
    """The narrow ones, and then from the compiler's end to its start: an early part hides much."""
    yield from narrow_switches(failure)
    wrong = _WRONG.get(failure.kind, "values")
    if wrong in ("values", "memory access"):
        for name, settings in _CODE_GENERATION.items():
            yield Switch(name, functools.partial(_configured, settings))
    yield Switch(
        "lowering",
        _falling_back,
        only=_falling_back,
        defect=f"wrong {wrong} of {{part}}",
        sentence=f"lowered `{{part}}` with the wrong {wrong}: eager's kernel in its place is right",
    )
    joint = _JOINT_PASSES if "requires_grad" in failure.source else ()
    for name in reversed(dict.fromkeys([*joint, *failure.passes])):
        if name == DECOMPOSITIONS:
            yield Switch(name, _undecomposed)
        elif name == PRE_GRAD:
            yield Switch(name, _without_pre_grad_passes)
        elif name:
            yield Switch(name, functools.partial(_without_pass, name))


def _configured(settings: dict[str, Any]) -> AbstractContextManager[Any]:
    patch: AbstractContextManager[Any] = inductor("config").patch(settings)
    return patch


def _part(target: Any) -> str:
    """An operator's overloads, and its in-place form, share their code."""
    if target is torch.ops.aten.view.dtype:
        return "view.dtype"
    return str(target.overloadpacket.__name__).rstrip("_")


@contextlib.contextmanager
def _without_pass(unwanted: str) -> Iterator[None]:
    with contextlib.ExitStack() as held:
        held.enter_context(intercepted(lambda name, run: None if name == unwanted else run()))
        if unwanted == "reinplace_inplaceable_ops":
            # Its lowering makes the same clone and copy as this pass, and would repeat a bug.
            scatter = torch.ops.aten.as_strided_scatter.default
            held.enter_context(falling_back(lambda node: node.target is scatter))
        yield


def _without_pre_grad_passes() -> AbstractContextManager[Any]:
    return replaced(inductor("compile_fx"), "run_pre_grad_passes", lambda _: lambda gm, *_: gm)


@contextlib.contextmanager
def _falling_back(only: Collection[str] | None = None) -> Iterator[list[str]]:
    parts: list[str] = []

    def is_chosen(node: torch.fx.Node) -> bool:
        if chosen := only is None or _part(node.target) in only:
            parts.append(_part(node.target))
        return chosen

    with falling_back(is_chosen):
        yield parts


def _undecomposed() -> AbstractContextManager[Any]:
    """Inductor then raises for an operator that has no lowering, which confirms nothing."""

    def around(original: Any) -> Any:
        return lambda *given, **options: original(*given, **options | {"decompositions": {}})

    return replaced(inductor("compile_fx"), "compile_fx", around)
