"""A user's torch.compile backend, and what it did with the graphs that it was given."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch

from viewsmith.worker.fallbacks import FallbackLog


class WatchedBackend:
    """Stands for the backend. Dynamo swallows or rewords much of what one raises."""

    def __init__(self, backend: Callable[..., Any], log: FallbackLog | None = None) -> None:
        self._backend = backend
        self._log = log
        self.forget()

    def forget(self) -> None:
        self.raised: BaseException | None = None
        self.graphs = 0
        self._graphs_handed_back = 0
        if self._log:
            self._log.forget()

    @property
    def fell_back(self) -> bool:
        """Whether its own log says that it gave up on some part, or ran none."""
        return self._log is not None and self._log.fell_back

    @property
    def handed_back(self) -> bool:
        """Whether it left the graph of some call to eager, unchanged, or fell back."""
        return self.fell_back or self._graphs_handed_back > 0

    def __call__(self, module: torch.fx.GraphModule, *arguments: Any, **options: Any) -> Any:
        before = _contents(module)
        try:
            compiled = self._backend(module, *arguments, **options)
        except torch._dynamo.exc.RestartAnalysis:
            raise  # Dynamo traces again, and comes back
        except BaseException as error:
            self.raised = error
            raise
        self.graphs += 1
        self._graphs_handed_back += _runs_own_code(compiled, module) and _contents(module) == before
        return compiled

    def __getattr__(self, name: str) -> Any:
        """Dynamo looks for optional parts of a backend, such as `reset`."""
        return getattr(self._backend, name)


def _runs_own_code(compiled: object, module: torch.fx.GraphModule) -> bool:
    if compiled is module or compiled == module.__call__:
        compiled = module.forward
    if getattr(compiled, "__self__", None) is not module:
        return False
    code = getattr(compiled, "__code__", None)
    return code is not None and (
        code.co_name == "_lazy_forward" or code.co_filename.startswith("<eval_with_key>")
    )


def _contents(module: torch.fx.GraphModule) -> list[object]:
    """All that decides what the module computes.

    `module.code` would compile a lazy module, which would then miss a backend's edits.
    """
    contents: list[object] = []
    for name, part in module.named_modules():
        contents += [name, part, vars(part).get("forward")]
        contents += [*part._forward_pre_hooks, *part._forward_hooks]
        if isinstance(part, torch.fx.GraphModule):
            contents.append(part.graph.python_code("self").src)
            contents += [node.target for node in part.graph.nodes]
        for key, value in (vars(part) | part._parameters | part._buffers).items():
            if isinstance(value, torch.Tensor):
                contents.append((key, id(value), _values(value)))
    return contents


def _values(constant: torch.Tensor) -> str:
    with torch.utils._python_dispatch._disable_current_modes():
        return repr(constant.tolist()) if type(constant) is torch.Tensor else ""
