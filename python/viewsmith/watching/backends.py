"""The backend as the user named it, from the wrappers in which Dynamo holds it."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

import torch

from viewsmith.command import InputError
from viewsmith.target import Backend, import_name
from viewsmith.worker.backend import WatchedBackend


@dataclass(frozen=True)
class NamedBackend:
    backend: Backend  # a name, if another process could find it by one
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def unwrap(cls, wrapped: Any) -> NamedBackend:
        for attribute in ("_torchdynamo_orig_backend", "_torchdynamo_orig_callable"):
            if type(wrapped).__name__ == "WrapBackendDebug":
                wrapped = getattr(wrapped, attribute, wrapped)
        if type(wrapped) is torch._TorchCompileInductorWrapper:
            return cls("inductor", dict(wrapped.config))
        keywords = {}
        if isinstance(wrapped, torch._TorchCompileWrapper):
            wrapped, keywords = wrapped.compiler_fn, dict(wrapped.kwargs)
        if isinstance(wrapped, WatchedBackend):
            wrapped = wrapped._backend
        options = keywords.pop("options", {})
        return cls(functools.partial(wrapped, **keywords) if keywords else _name(wrapped), options)

    @property
    def reuses_memory(self) -> bool:
        """Whether a further call would overwrite results that the script still holds."""
        uses_graphs = self.options.get("triton.cudagraphs") or self.backend == "cudagraphs"
        return bool(uses_graphs and torch.cuda.is_initialized())


def _name(backend: Any) -> Backend:
    """One that the script has registered is not registered in another process."""
    is_pytorchs = getattr(backend, "__module__", "").startswith("torch.")
    for name, registered in torch._dynamo.backends.registry._COMPILER_FNS.items():
        if registered is backend and (is_pytorchs or name in _installed_names()):
            return str(name)
    with contextlib.suppress(InputError):
        return import_name(backend)
    return backend


def _installed_names() -> set[str]:
    return metadata.entry_points(group="torch_dynamo_backends").names
