"""The system under test, and how to judge it."""

from __future__ import annotations

import operator
import os
import sys
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

from viewsmith.command import InputError, PathLike, as_list, options

Backend = str | Callable[..., Any]

_BUILT_IN_BACKENDS = {"inductor": "torch-inductor", "aot_eager": "torch-aot-eager"}


@dataclass(frozen=True)
class Target:
    """One of `viewsmith list targets`. The fields are the command's options of those names.

    `python` defaults to this interpreter, whose worker then sees this process's `sys.path`.
    `timeout` is for one program, in seconds.
    """

    name: str = "functional"
    _: KW_ONLY
    python: PathLike | None = None
    device: str | None = None
    dynamic: bool = False
    skip_inherited: bool = False
    strict: bool = False
    timeout: float | None = None
    faults: Sequence[str] = ()

    @classmethod
    def compiled_with(cls, backend: Backend, **fields: Any) -> Target:
        """`torch.compile` with "inductor", "aot_eager", "MODULE:CALLABLE" or a function.

        The backend runs in a worker process, which has to import it by name.
        """
        if not isinstance(backend, str):
            return cls(f"torch-compile:{_import_name(backend)}", **fields)
        if backend not in _BUILT_IN_BACKENDS and ":" not in backend:
            raise InputError(
                f"backend {backend!r} is not 'inductor', 'aot_eager' or 'MODULE:CALLABLE'"
            )
        return cls(_BUILT_IN_BACKENDS.get(backend, f"torch-compile:{backend}"), **fields)

    def flags(self) -> list[str]:
        return options(
            target=self.name,
            python=os.fspath(self.python or sys.executable) if self._is_torch() else None,
            device=self.device,
            dynamic=self.dynamic,
            skip_inherited=self.skip_inherited,
            strict=self.strict,
            timeout=self.timeout,
            fault=as_list(self.faults),
        )

    def environment(self) -> dict[str, str]:
        if self.python is not None or not self._is_torch():
            return {}
        return {"PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path)}

    def _is_torch(self) -> bool:
        return self.name.startswith("torch-")


def as_target(target: str | Target) -> Target:
    return Target(target) if isinstance(target, str) else target


def _import_name(backend: Callable[..., Any]) -> str:
    module, name = getattr(backend, "__module__", ""), getattr(backend, "__qualname__", "")
    try:
        if module != "__main__" and operator.attrgetter(name)(sys.modules[module]) == backend:
            return f"{module}:{name}"
    except (AttributeError, KeyError):
        pass
    raise InputError(
        f"a worker process cannot import {backend!r}: bind it to a name at the top of a module "
        "other than __main__, and pass 'MODULE:NAME'"
    )
