#!/usr/bin/env python3
"""Plants bugs in Inductor and in a small compiler, and prints how campaigns group them.

Exits 1 unless each bug gives exactly one finding in 90% of campaigns, never more than two, and
always with the right pass or frame. Two bugs that are planted together must give one each.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

PLANTED = Path(__file__).resolve().parent / "planted"
INDUCTOR = "torch-inductor"
TINY = "python:tiny_compiler:target"
EXACT_SHARE = 0.9


class Bug(NamedTuple):
    target: str
    place: str  # its pass or frame
    operators: str  # few, so that a short campaign meets it, and few of PyTorch's own bugs
    runs: int
    dtypes: str = "float32,int64"


# With no `out=` overloads, which meet bugs of PyTorch's own.
PURE = "neg.default,t,maximum.default"
BUGS = {
    "abs-is-no-op": Bug(INDUCTOR, "remove_noop_ops", f"abs.default,{PURE}", 96, "int32,int64"),
    "reinplaces-inputs": Bug(
        INDUCTOR, "reinplace_inplaceable_ops", f"index_put.default,{PURE}", 48
    ),
    "folds-cumsum": Bug(
        INDUCTOR, "constant_fold_uniform_value", "cumsum.default,full_like.default,neg.default", 64
    ),
    "lowers-flip-wrongly": Bug(INDUCTOR, "lowering", f"flip.default,{PURE}", 8),
    "decomposes-roll-wrongly": Bug(INDUCTOR, "decompositions", f"roll.default,{PURE}", 8),
    "raises-on-cat": Bug(
        INDUCTOR, "IndexError in inductor_bugs.py:note_cat_dims", f"cat.default,{PURE}", 16
    ),
    "drops-live-clone": Bug(TINY, "drop_clones", "clone,add.Tensor,neg,neg_", 200),
    "drops-write-to-view": Bug(TINY, "drop_dead_code", "select,t,add,add_,neg,neg_", 30),
    "sinks-past-alias": Bug(TINY, "sink_reads", "select,t,add,add_,neg,neg_", 40),
    "fills-without-strides": Bug(TINY, "fast_fill", "select,t,slice,fill_,add,neg", 40),
    "raises-on-slice": Bug(
        TINY, "IndexError in tiny_compiler.py:normalize_dims", "slice,t,add,add_,neg", 500
    ),
}
PAIRS = ("abs-is-no-op+lowers-flip-wrongly", "drops-write-to-view+sinks-past-alias")


def campaign(arguments: argparse.Namespace, names: Sequence[str], seed: int) -> list[Any]:
    bugs = [BUGS[name] for name in names]
    environment = os.environ | {"PYTHONPATH": str(PLANTED)}
    options = {
        "--target": bugs[0].target,
        "--python": arguments.python,
        "--only-ops": ",".join(bug.operators for bug in bugs),
        "--dtypes": bugs[0].dtypes,
        "--runs": sum(bug.runs for bug in bugs) * arguments.scale,
        "--seed": seed,
        "--jobs": 1,
        "--min-passed": 0,
    }
    if bugs[0].target == INDUCTOR:
        # The bugs import torch before the worker can say these.
        environment |= {"OMP_NUM_THREADS": "1", "TORCHINDUCTOR_COMPILE_THREADS": "1"}
        environment["PLANTED_IN_INDUCTOR"] = ",".join(names)
    else:
        options["--backend-option"] = f"bugs={','.join(names)}"
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(arguments.keep or scratch, f"{'+'.join(names)}-{seed}")
        words = [f"{key}={value}" for key, value in options.items()]
        words += ["--gradients=0", "--calls=0"]  # no planted bug needs a `main`
        done = subprocess.run(
            [arguments.binary, "fuzz", *words, "--plain-inputs", "--out", out],
            env=environment,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode not in (0, 1):
            sys.exit(f"the campaign on {names} failed:\n{done.stderr}")
        findings = json.loads((out / "summary.json").read_text())["findings"]
        planted = {bug.place for bug in bugs}
        return [
            finding
            for finding in findings
            if place_of(finding) in planted
            or bugs[0].target != INDUCTOR
            or not is_pytorchs_own(arguments, finding, out)
        ]


def is_pytorchs_own(arguments: argparse.Namespace, finding: Any, out: Path) -> bool:
    """Whether its program fails by the same pass or frame with nothing planted."""
    program = out / "findings" / finding["id"] / "program.py"
    words = [f"--target={INDUCTOR}", f"--python={arguments.python}", "--cause", "--json", program]
    done = subprocess.run(
        [arguments.binary, "check", *words], capture_output=True, text=True, check=False
    )
    return done.returncode == 1 and place_of(json.loads(done.stdout)) == place_of(finding)


def place_of(finding: Any) -> str:
    return str(finding["cause"].get("frame") or finding["cause"].get("pass"))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, default=Path("build/release/viewsmith"))
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--scale", type=int, default=1, help="multiplies each campaign's length")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--keep", type=Path, help="a folder for the campaigns")
    parser.add_argument("bugs", nargs="*", help="NAME or NAME+NAME; default: all, and two pairs")
    arguments = parser.parse_args()
    for row in arguments.bugs:
        if unknown := set(row.split("+")) - set(BUGS):
            parser.error(f"unknown bug: {min(unknown)}; there are {', '.join(BUGS)}")
        if len({BUGS[name].target for name in row.split("+")}) > 1:
            parser.error(f"{row}: these are bugs of two compilers")
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    return arguments


def main() -> int:
    arguments = parse_arguments()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print("| Bug | Failing programs | Findings, by seed | With the right pass or frame |")
    print("|---|---:|---|---:|")
    holds = True
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for row in arguments.bugs or [*BUGS, *PAIRS]:
            names = row.split("+")
            wanted = sorted(BUGS[name].place for name in names)
            campaigns = list(pool.map(partial(campaign, arguments, names), seeds))
            places = [sorted(map(place_of, findings)) for findings in campaigns]
            failing = sum(finding["count"] for findings in campaigns for finding in findings)
            right = sum(place in wanted for each in places for place in each)
            counts = [len(each) for each in places]
            by_seed = " ".join(map(str, counts))
            print(f"| `{row}` | {failing} | {by_seed} | {right} of {sum(counts)} |", flush=True)
            holds &= places.count(wanted) >= EXACT_SHARE * len(seeds)
            holds &= right == sum(counts) and max(counts) <= 2 * len(names)
    return 0 if holds else 1


if __name__ == "__main__":
    sys.exit(main())
