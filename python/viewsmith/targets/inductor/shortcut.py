"""Runs all of Inductor but its vectorizer, and spares most of the C++ compiler's time.

The kernels of a graph are compiled together and unoptimized, against a small header, and are called
through ctypes. Campaigns and the minimizer choose which runs go this way.
"""

from __future__ import annotations

import contextlib
import ctypes
import functools
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from viewsmith.targets.inductor.fallbacks import inductor
from viewsmith.targets.inductor.scalar_prefix import PREFIX
from viewsmith.targets.patching import replaced

_INCLUDE = "#include <torch/csrc/inductor/cpp_prefix.h>"
_FLAGS = ("-xc++", "-std=c++20", "-w", "-pipe", "-fPIC", "-shared", "-nostdlib")
_NUMBERS = {"int64_t": ctypes.c_int64, "float": ctypes.c_float}


class _Kernel:
    """Inductor keeps the modules that hold these, so one may be called off the shortcut too."""

    def __init__(self, types: Sequence[str], source: str, compile_in_full: Callable[[], Any]):
        self.types = [each.removeprefix("const ") for each in types]
        self.source = source
        self.in_full = functools.cache(compile_in_full)
        self.entry: Any = None

    def __call__(self, *arguments: Any) -> None:
        if self in _kernels.waiting:
            _kernels.compile_waiting()
        if self.entry is None or not _kernels.are_in_use:
            self.in_full()(*arguments)
            return
        values = [
            _NUMBERS[kind](each) if kind in _NUMBERS else ctypes.c_void_p(each.data_ptr())
            for kind, each in zip(self.types, arguments, strict=True)
        ]
        if self.entry(*values) != 0:
            raise RuntimeError("a check in a kernel failed")

    def text(self, number: int) -> str:
        names = [f"a{i}" for i in range(len(self.types))]
        parameters = ", ".join(map("{} {}".format, self.types, names))
        return f"""
#define kernel kernel_{number}
{self.source.replace(_INCLUDE, "")}
extern "C" int entry_{number}({parameters}) {{
  if (__builtin_setjmp(escape)) return 1;
  return kernel({", ".join(names)}), 0;
}}
#undef kernel
"""


class _Kernels:
    def __init__(self) -> None:
        self.are_in_use = False
        self.waiting: list[_Kernel] = []
        self._by_source: dict[str, _Kernel] = {}

    def binding(self, original: Any) -> Any:
        def bind(compiler: Any, types: Sequence[str], source: str) -> _Kernel:
            if source not in self._by_source:
                kernel = _Kernel(types, source, lambda: original(compiler, types, source))
                self._by_source[source] = kernel
                if all(each.endswith("*") or each in _NUMBERS for each in kernel.types):
                    self.waiting.append(kernel)
            return self._by_source[source]

        return bind

    def compile_waiting(self) -> None:
        kernels, self.waiting = self.waiting, []
        if not _compile(kernels) and len(kernels) > 1:
            for kernel in kernels:
                _compile([kernel])


_kernels = _Kernels()


def _compile(kernels: Sequence[_Kernel]) -> bool:
    source = PREFIX + "".join(kernel.text(i) for i, kernel in enumerate(kernels))
    # The file stays: the loader would take another of the same name for this one.
    descriptor, path = tempfile.mkstemp(".so")
    os.close(descriptor)
    command = [inductor("cpp_builder").get_cpp_compiler(), *_FLAGS, "-", "-lgcc", "-o", path]
    try:
        subprocess.run(command, input=source, text=True, capture_output=True, check=True)
        library = ctypes.CDLL(path)
    except (subprocess.CalledProcessError, OSError):
        return False
    for i, kernel in enumerate(kernels):
        kernel.entry = library[f"entry_{i}"]
    return True


@contextlib.contextmanager
def shortcut() -> Iterator[None]:
    """Raises on entry if this release lacks what it reaches for."""
    with (
        replaced(inductor("async_compile").AsyncCompile, "cpp_pybinding", _kernels.binding),
        inductor("config").patch({"cpp.simdlen": 1}),
        replaced(_kernels, "are_in_use", lambda _: True),
    ):
        yield
