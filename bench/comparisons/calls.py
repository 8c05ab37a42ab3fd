"""One dispatched call on a small tensor, against libtorch in C++."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import torch

from comparisons.harness import Setup, Table, keep_least, output_of, run_benchmarks

TARGET = 0.25
SOURCE = Path(__file__).parents[1] / "libtorch" / "call_bench.cc"


def libtorch_benchmark(setup: Setup) -> Path:
    """Compiles it against the libtorch inside this Python's PyTorch, once for each version."""
    program = setup.build / "bench" / f"libtorch_call_bench-{torch.__version__}"
    if not program.exists() or program.stat().st_mtime < SOURCE.stat().st_mtime:
        # A wheel keeps libtorch inside the package, and conda in the environment.
        home = Path(torch.__file__).parent
        if not (home / "include" / "ATen" / "ATen.h").exists():
            home = Path(sys.prefix)
        output_of(
            os.environ.get("CXX", "c++"),
            *("-std=c++20", "-O2", "-DNDEBUG", f"-I{home / 'include'}", SOURCE, "-o", program),
            f"-D_GLIBCXX_USE_CXX11_ABI={int(torch.compiled_with_cxx11_abi())}",
            *(f"-L{home / 'lib'}", f"-Wl,-rpath,{home / 'lib'}", "-ltorch_cpu", "-lc10"),
            *("-lbenchmark_main", "-lbenchmark"),
        )
    return program


def compare(setup: Setup) -> list[Table]:
    our_program = setup.built("bench/call_bench")
    their_program = libtorch_benchmark(setup)
    ours: dict[str, float] = {}
    theirs: dict[str, float] = {}
    for _ in range(setup.rounds):
        keep_least(ours, run_benchmarks(our_program, "--benchmark_min_time=0.1"))
        keep_least(theirs, run_benchmarks(their_program, "--benchmark_min_time=0.1"))

    table = Table(
        f"One call on a 4x6 tensor (target: {TARGET} of libtorch's time)",
        ["Call", "viewsmith, ns", "libtorch, ns", "Ratio"],
    )
    for name, seconds in ours.items():
        ratio = seconds / theirs[name]
        times = (f"{seconds * 1e9:.0f}", f"{theirs[name] * 1e9:.0f}")
        table.add(name.removeprefix("call/"), *times, f"{ratio:.2f}", met=ratio <= TARGET)
    return [table]
