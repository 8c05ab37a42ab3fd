"""Gets between Inductor and each of its passes over the graph."""

from __future__ import annotations

import contextlib
import functools
import importlib
from collections.abc import Callable, Iterator
from typing import Any

from viewsmith.targets.patching import replaced

# Takes the name of a pass and a function that runs it, and gives what that returns.
Around = Callable[[str, Callable[[], Any]], Any]

_OBSERVER = "torch.fx.passes.graph_transform_observer"
# The passes that no observer sees.
_FUNCTIONS = (
    ("torch._inductor.compile_fx", "view_to_reshape"),
    ("torch._inductor.fx_passes.joint_graph", "canonicalize_aten_ir_passes"),
    ("torch._inductor.fx_passes.joint_graph", "replace_random_passes"),
)


@contextlib.contextmanager
def intercepted(around: Around) -> Iterator[None]:
    """Passes nest: each pattern's handler is one, within the pass that matches it."""

    def observed(original: Any) -> Any:
        return lambda self, run: around(_name(self, run), lambda: original(self, run))

    def handled(original: Any) -> Any:
        def apply(self: Any, *match: Any) -> None:
            around(_handler_name(self.handler), lambda: original(self, *match))

        return apply

    def called(name: str, original: Any) -> Any:
        return lambda *given: around(name, lambda: original(*given)) or 0

    observer = importlib.import_module(_OBSERVER).GraphTransformObserver
    pattern = importlib.import_module("torch._inductor.pattern_matcher").GraphPatternEntry
    with contextlib.ExitStack() as held:
        held.enter_context(replaced(observer, "apply_graph_pass", observed))
        held.enter_context(replaced(observer, "apply_gm_pass", observed))
        held.enter_context(replaced(pattern, "apply", handled))
        for home, name in _FUNCTIONS:
            if hasattr(module := importlib.import_module(home), name):
                held.enter_context(replaced(module, name, functools.partial(called, name)))
        yield


def _handler_name(handler: Any) -> str:
    """One that is called `_` goes by the function that defines it."""
    name: str = getattr(handler, "__name__", "")
    return handler.__qualname__.partition(".")[0] if name == "_" else name


def _name(observer: Any, run: Any) -> str:
    """Inductor gives some names to two passes."""
    name: str = observer.passname
    if getattr(getattr(run, "func", None), "__name__", "") == "group_batch_fusion_passes":
        return "group_batch_fusion_passes"
    if name.startswith("pass_pattern"):
        return f"{str(observer.subsystem).removesuffix('_passes')}_{name.removeprefix('pass_')}"
    return name
