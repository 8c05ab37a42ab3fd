"""The whole fuzzing loop, against PyTorch merely running the same programs."""

from __future__ import annotations

import os
import runpy
import tempfile
import time
import warnings
from itertools import compress
from pathlib import Path
from typing import Any

import torch

from comparisons.harness import Setup, Table, keep_least, output_of, run_benchmarks

TARGET = 30
TARGET_OVER_EARLIER = 2
SAMPLE = 1000
PLAIN = "whole_loop/mechanisms:0"


def load_programs(setup: Setup) -> list[dict[str, Any]]:
    """The first programs of loop_bench. None has a `cond`, which would time PyTorch's compiler."""
    with tempfile.TemporaryDirectory() as folder:
        options = f"--seed 1 --count {SAMPLE} --mechanisms 0 --gradients 0 --calls 0".split()
        output_of(setup.built("viewsmith"), "generate", *options, "--out", folder)
        return [runpy.run_path(str(path)) for path in sorted(Path(folder).glob("*.py"))]


def run_twice(program: dict[str, Any]) -> None:
    program["forward"](*program["inputs"]())
    torch.func.functionalize(program["forward"])(*program["inputs"]())


def completed_from(programs: list[dict[str, Any]], first: int) -> bytes:
    """A byte for each program until one kills the process: 1 if it completes, 0 if it raises."""
    reading, writing = os.pipe()
    child = os.fork()
    if child == 0:
        try:
            for program in programs[first:]:
                try:
                    run_twice(program)
                    os.write(writing, b"\1")
                except Exception:
                    os.write(writing, b"\0")
        finally:
            os._exit(0)
    os.close(writing)
    with open(reading, "rb") as pipe:
        outcomes = pipe.read()
    os.waitpid(child, 0)
    return outcomes


def completing(programs: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Leaves out those on which PyTorch raises or crashes: they would time its errors."""
    outcomes = b""
    while len(outcomes) < len(programs):
        outcomes += completed_from(programs, len(outcomes)) + b"\0"
    return list(compress(programs, outcomes))


def seconds_for_each(programs: list[dict[str, Any]]) -> float:
    start = time.process_time()
    for program in programs:
        run_twice(program)
    return (time.process_time() - start) / len(programs)


def compare(setup: Setup) -> list[Table]:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    programs = completing(load_programs(setup))
    seconds_for_each(programs)  # warms PyTorch up
    theirs = float("inf")
    ours: dict[str, float] = {}
    earlier: dict[str, float] = {}
    for _ in range(setup.rounds):
        theirs = min(theirs, seconds_for_each(programs))
        keep_least(ours, run_benchmarks(setup.built("bench/loop_bench")))
        if setup.earlier_build:
            keep_least(earlier, run_benchmarks(setup.earlier_build / "bench/loop_bench"))

    table = Table(
        f"The loop (target: {TARGET} times PyTorch's rate)",
        ["Work", "Microseconds a program", "Programs a second", "Times PyTorch's rate"],
    )
    label = f"PyTorch {torch.__version__}, on the {len(programs)} of {SAMPLE} that it completes"
    table.add(label, f"{theirs * 1e6:.0f}", f"{1 / theirs:,.0f}", "1")
    for name, seconds in ours.items():
        ratio = theirs / seconds
        rates = (f"{1 / seconds:,.0f}", f"{ratio:.1f}") if "whole_loop" in name else ("", "")
        table.add(name, f"{seconds * 1e6:.1f}", *rates, met=name != PLAIN or ratio >= TARGET)
    return [table, beside_earlier(ours, earlier)] if earlier else [table]


def beside_earlier(ours: dict[str, float], earlier: dict[str, float]) -> Table:
    table = Table(
        f"The loop beside the earlier build (target: {TARGET_OVER_EARLIER} times its rate)",
        ["Work", "Earlier, microseconds", "Now", "Times its rate"],
    )
    for name in filter(earlier.__contains__, ours):
        ratio = earlier[name] / ours[name]
        cells = f"{earlier[name] * 1e6:.1f}", f"{ours[name] * 1e6:.1f}", f"{ratio:.2f}"
        table.add(name, *cells, met=name != PLAIN or ratio >= TARGET_OVER_EARLIER)
    return table
