#!/usr/bin/env python3
"""Measures viewsmith beside PyTorch, and prints the ratios as Markdown tables.

Run it with a Python that has PyTorch. Exits 1 if a figure misses its target.
"""

from __future__ import annotations

import argparse
import importlib
import os
import sys
from pathlib import Path

from comparisons.harness import Setup

# Each is a module in comparisons/ with a function `compare(setup) -> list[Table]`.
COMPARISONS = (
    *("loop", "calls", "kernels", "scaling", "jobs", "memory", "reports"),
    *("inductor", "failing", "hunt"),
)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(COMPARISONS)}")
    parser.add_argument("--build", type=Path, default=Path("build/release"), help="the build tree")
    parser.add_argument(
        "--rounds", type=int, default=3, help="the best of this many counts; for `hunt`, seeds"
    )
    parser.add_argument("--programs", type=int, default=10_000_000, help="for `memory`")
    parser.add_argument("--seed", type=int, default=1, help="of campaigns on PyTorch")
    parser.add_argument("--keep", type=Path, help="a folder for those campaigns")
    parser.add_argument("--earlier-build", type=Path, help="for `loop`: a tree of commit 1df13b1")
    options = parser.parse_args()
    for name in options.names:
        if name not in COMPARISONS:
            parser.error(f"no comparison `{name}`; there are: {', '.join(COMPARISONS)}")
    if min(options.rounds, options.programs) < 1:
        parser.error("--rounds and --programs must be at least 1")

    os.environ.setdefault("TORCH_CPP_LOG_LEVEL", "ERROR")  # its warnings would be timed
    setup = Setup(
        options.build.resolve(),
        options.rounds,
        options.programs,
        options.seed,
        options.keep,
        options.earlier_build,
    )
    all_met = True
    for name in options.names or COMPARISONS:
        for table in importlib.import_module(f"comparisons.{name}").compare(setup):
            print(table.markdown(), end="\n\n", flush=True)
            all_met = all_met and table.all_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
