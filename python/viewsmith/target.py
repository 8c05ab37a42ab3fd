"""The system under test, and how to judge it."""

from __future__ import annotations

import ast
import functools
import json
import operator
import os
import subprocess
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from pathlib import Path
from typing import Any

from viewsmith.command import InputError, PathLike, as_list, options

Backend = str | Callable[..., Any]

_BUILT_IN_BACKENDS = {"inductor": "torch-inductor", "aot_eager": "torch-aot-eager"}


@dataclass(frozen=True)
class Target:
    """One of `viewsmith list targets`. The fields are the command's options of those names.

    `python` defaults to this interpreter, whose worker then sees this process's `sys.path`.
    `timeout` is for one program, in seconds. Either of `baseline` and `baseline_python` alone
    takes the other half from the target.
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
    baseline: str | None = None
    baseline_python: PathLike | None = None
    backend_options: Mapping[str, object] = field(default_factory=dict, hash=False)

    @classmethod
    def compiled_with(cls, backend: Backend, **fields: Any) -> Target:
        """`torch.compile` with a registered name, "MODULE:CALLABLE" or a function.

        The backend runs in a worker process, which has to import it by name.
        """
        if not isinstance(backend, str):
            return cls(f"torch-compile:{import_name(backend)}", **fields)
        return cls(_BUILT_IN_BACKENDS.get(backend, f"torch-compile:{backend}"), **fields)

    def flags(self) -> list[str]:
        return options(
            target=self.name,
            python=os.fspath(self.python or sys.executable) if self._is_torch() else None,
            device=self.device,
            dynamic=self.dynamic,
            backend_option=[_spell_option(*option) for option in self.backend_options.items()],
            skip_inherited=self.skip_inherited,
            strict=self.strict,
            timeout=self.timeout,
            fault=as_list(self.faults),
            baseline=self.baseline,
            baseline_python=self.baseline_python and os.fspath(self.baseline_python),
        )

    def environment(self) -> dict[str, str]:
        if self.python is not None or not self._is_torch():
            return {}
        entries = [os.path.abspath(entry) for entry in sys.path]
        if self.baseline_python is not None:
            entries = _without_this_installation(entries)
        return {"PYTHONPATH": os.pathsep.join(entries)}

    def _is_torch(self) -> bool:
        """Whether it or its baseline runs in the Python worker."""
        return any(
            name.startswith(("torch-", "python:")) or name in _shipped_targets()
            for name in (self.name, self.baseline or "")
        )


def as_target(
    target: str | Target, baseline: str | None = None, baseline_python: PathLike | None = None
) -> Target:
    target = Target(target) if isinstance(target, str) else target
    return replace(
        target,
        baseline=target.baseline if baseline is None else baseline,
        baseline_python=target.baseline_python if baseline_python is None else baseline_python,
    )


@functools.cache
def _shipped_targets() -> frozenset[str]:
    return frozenset(json.loads((Path(__file__).parent / "targets/catalog.json").read_bytes()))


def _spell_option(key: str, value: object) -> str:
    if not key or "=" in key:
        raise InputError(f"{key!r} cannot be the name of a backend option")
    # The worker reads a literal, so a plain string is quoted: "1" is not to arrive as 1.
    return f"{key}={value!r}" if type(value) is str else f"{key}={value}"


def _without_this_installation(entries: list[str]) -> list[str]:
    """With our packages on its path, a baseline would be the target, and excuse every bug."""
    asked = subprocess.run(
        [sys.executable, "-E", "-c", "import sys; print(sys.path)"],
        capture_output=True,
        text=True,
        check=True,
    )
    own = {os.path.abspath(it) for it in ast.literal_eval(asked.stdout.splitlines()[-1]) if it}
    kept = [entry for entry in entries if entry not in own]
    for entry in kept:
        if os.path.isfile(os.path.join(entry, "torch", "__init__.py")):
            raise InputError(
                f"{entry} is on sys.path and holds a torch, which the baseline would import too; "
                "install it in this interpreter, or name the target's with `python`"
            )
    return kept


def import_name(backend: Callable[..., Any]) -> str:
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
