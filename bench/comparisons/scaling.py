"""What ten times the statements cost, in time and in memory."""

from __future__ import annotations

from itertools import pairwise

from comparisons.harness import Setup, Table, keep_least, run_benchmarks

TARGET = 12
LENGTHS = (1000, 10_000, 100_000)


def compare(setup: Setup) -> list[Table]:
    seconds: dict[str, float] = {}
    for _ in range(setup.rounds):
        records = run_benchmarks(setup.built("bench/scaling_bench"), "--benchmark_min_time=0.05")
        keep_least(seconds, records)
    peaks = {name: record["peak_bytes"] for name, record in records.items()}

    table = Table(
        f"From 1,000 to 10,000 and to 100,000 statements (target: {TARGET} times at each step)",
        ["Stage and program", "ms at 100,000", "MB at 100,000", "Growth of time", "Of memory"],
    )
    for case in dict.fromkeys(name.rpartition("/")[0] for name in records):
        names = [f"{case}/{length}" for length in LENGTHS]
        growths = [[cost[b] / cost[a] for a, b in pairwise(names)] for cost in (seconds, peaks)]
        table.add(
            case,
            f"{seconds[names[-1]] * 1e3:.0f}",
            f"{peaks[names[-1]] / 1e6:.0f}",
            *(", ".join(f"{step:.1f}" for step in growth) for growth in growths),
            met=max(map(max, growths)) <= TARGET,
        )
    return [table]
