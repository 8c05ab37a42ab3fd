"""The CPU kernels beside ATen's, on 4M elements with one and two threads.

Each figure is the fastest call of all rounds: in processor time for one thread, and by the wall
clock for two.
"""

from __future__ import annotations

import time
import timeit
from collections.abc import Callable
from functools import partial

import torch

from comparisons.harness import Setup, Table, run_benchmarks

SIDE = 2048
THREADS = (1, 2)
LEAST_SPEED_UP = {"copy_ transposed": 1.5}  # for the others, 1

Work = Callable[[], object]


def square(dtype: torch.dtype = torch.float32) -> torch.Tensor:
    return torch.ones(SIDE, SIDE, dtype=dtype)


def every_other_column() -> torch.Tensor:
    return torch.ones(SIDE, 2 * SIDE)[:, ::2]


def index_put(size: tuple[int, ...], accumulate: bool) -> Work:
    scattered = torch.arange(size[0]) * 1_000_003 % size[0]
    return partial(torch.ones(size).index_put_, (scattered,), torch.ones(size), accumulate)


# As in kernels_bench.cc.
CASES: dict[str, Callable[[], Work]] = {
    "add_ contiguous": lambda: partial(square().add_, square()),
    "add_ strided": lambda: partial(every_other_column().add_, every_other_column()),
    "add_ broadcast row": lambda: partial(square().add_, torch.ones(SIDE)),
    "add_ broadcast column": lambda: partial(square().add_, torch.ones(SIDE, 1)),
    "copy_ float32 to float64": lambda: partial(square(torch.float64).copy_, square()),
    "copy_ float32 to float16": lambda: partial(square(torch.float16).copy_, square()),
    "copy_ int32 to float32": lambda: partial(square().copy_, square(torch.int32)),
    "copy_ transposed": lambda: partial(square().copy_, square().t()),
    "slice_scatter": lambda: partial(
        square().slice_scatter, torch.ones(SIDE, SIDE // 2), 1, SIDE // 4, 3 * SIDE // 4
    ),
    "index_put_ rows": lambda: index_put((SIDE, SIDE), False),
    "index_put_ elements": lambda: index_put((SIDE * SIDE,), False),
    "index_put_ accumulate": lambda: index_put((SIDE * SIDE,), True),
    "sum all": lambda: partial(square().sum, (0, 1)),
    "sum rows": lambda: partial(square().sum, 1),
    "sum columns": lambda: partial(square().sum, 0),
}


def time_aten(name: str, threads: int, calls: int) -> float:
    torch.set_num_threads(threads)
    clock = time.thread_time if threads == 1 else time.perf_counter
    return min(timeit.repeat(CASES[name](), timer=clock, number=1, repeat=calls))


def time_both(setup: Setup, name: str, threads: int) -> tuple[float, float]:
    program = setup.built("bench/kernels_bench")
    (record,) = run_benchmarks(program, f"--benchmark_filter=^{name}/{threads}/").values()
    return record["best"], time_aten(name, threads, record["iterations"])


def compare(setup: Setup) -> list[Table]:
    usual_threads = torch.get_num_threads()
    tables = []
    for threads in THREADS:
        table = Table(
            f"CPU kernels on 4M elements, threads: {threads}",
            ["Case", "Ours, ms", "ATen, ms", "Speed-up"],
        )
        for name in CASES:
            rounds = [time_both(setup, name, threads) for _ in range(setup.rounds)]
            ours, aten = map(min, zip(*rounds, strict=True))
            cells = (f"{figure:.2f}" for figure in (1e3 * ours, 1e3 * aten, aten / ours))
            table.add(name, *cells, met=aten / ours >= LEAST_SPEED_UP.get(name, 1))
        tables.append(table)
    torch.set_num_threads(usual_threads)
    return tables
