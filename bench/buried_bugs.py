#!/usr/bin/env python3
"""Shrinks models that meet live bugs of Inductor, with viewsmith and with PyTorch's minifier.

Prints a table. Exits 1 unless viewsmith gives at most 6 statements within 3 CPU-minutes for each.
The bugs are those of PyTorch 2.14.1.
"""

from __future__ import annotations

import argparse
import contextlib
import ctypes
import os
import re
import resource
import signal
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

MODELS = Path(__file__).resolve().parent / "buried"
BUGS = (
    *("clone-overwritten-with-input", "write-back-fused-with-reads", "added-zero-folded"),
    *("foreach-reads-what-it-writes", "masked-write-after-scatter", "index-put-reads-its-result"),
    *("indexed-write-through-dtype-view", "clone-dropped-before-write-back"),
)
MOST_STATEMENTS, MOST_SECONDS = 6, 180
PR_SET_CHILD_SUBREAPER = 36

MODEL = """import torch
from buried_models import build, inputs

forward = build({!r})

if __name__ == "__main__":
    torch.compile(forward)(*inputs())
"""


class Run(NamedTuple):
    status: int | None  # None if it ran out of time
    output: str
    seconds: float  # user and system, of all its descendants


def run(words: list[str], folder: Path, limit: float | None = None, **variables: str) -> Run:
    def spent() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = spent()
    environment = os.environ | {"PYTHONPATH": str(MODELS), "OMP_NUM_THREADS": "1", **variables}
    environment |= {"TORCHINDUCTOR_COMPILE_THREADS": "1", "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(
            words, cwd=folder, env=environment, stdout=log, stderr=log, preexec_fn=os.setpgrp
        )
        try:
            status: int | None = process.wait(limit)
        except (subprocess.TimeoutExpired, KeyboardInterrupt) as error:
            os.killpg(process.pid, signal.SIGTERM)
            if isinstance(error, KeyboardInterrupt):
                raise
            status = None
        with contextlib.suppress(ChildProcessError):
            while True:
                os.wait()  # orphans come to us, and count once they are waited for
        log.seek(0)
        return Run(status, log.read(), spent() - before)


def count_statements(source: str) -> int:
    body = source.partition("def forward(")[2].partition("\n    return ")[0]
    return len(re.findall(r"^ +(?:\w+ = )?(?:aten\.|torch\.|\w+\[)", body, re.MULTILINE))


def with_viewsmith(options: argparse.Namespace, folder: Path) -> tuple[list[str], bool]:
    words = ["minimize", "--capture", "model.py", "--time", "1h", "--python", options.python]
    done = run([os.path.abspath(options.binary), *words, "-o", "small.py"], folder)
    print(done.output, file=sys.stderr)
    if done.status != 0:
        return ["failed", f"{done.seconds:.0f}"], False
    after = count_statements((folder / "small.py").read_text())
    is_met = after <= MOST_STATEMENTS and done.seconds <= MOST_SECONDS
    return [str(after), f"{done.seconds:.0f}"], is_met


def with_minifier(options: argparse.Namespace, folder: Path) -> list[str]:
    """As PyTorch's troubleshooting guide has it for a wrong result."""
    settings = {"TORCHDYNAMO_REPRO_AFTER": "aot", "TORCHDYNAMO_REPRO_LEVEL": "4"}
    # It looks only at graphs that are compiled, and not at those that a cache holds.
    settings |= {"TORCHINDUCTOR_FX_GRAPH_CACHE": "0", "TORCHINDUCTOR_AUTOGRAD_CACHE": "0"}
    first = run([options.python, "model.py"], folder, options.limit, **settings)
    launcher = next(folder.rglob("minifier_launcher.py"), None)
    if launcher is None:
        return ["sees no bug" if first.status == 0 else "fails", f"{first.seconds:.0f}"]
    second = run([options.python, str(launcher)], folder, options.limit)
    seconds = f"{first.seconds + second.seconds:.0f}"
    result = max(folder.rglob("repro.py"), key=os.path.getmtime, default=None)
    if result is None:
        return ["out of time" if second.status is None else "gives no program", seconds]
    late = ", out of time" if second.status is None else ""
    return [f"{count_statements(result.read_text())}{late}", seconds]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs", nargs="*", metavar="BUG", help="default: all")
    parser.add_argument("--binary", default="build/release/viewsmith")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--only", choices=("viewsmith", "minifier"))
    parser.add_argument("--limit", type=float, default=900, help="seconds for the minifier")
    options = parser.parse_args()
    if unknown := set(options.bugs) - set(BUGS):
        parser.error(f"there is no bug {min(unknown)}; choose from {', '.join(BUGS)}")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1)

    print("| Bug | viewsmith: statements | CPU seconds | Minifier: statements | CPU seconds |")
    print("|---|--:|--:|--:|--:|", flush=True)
    all_met = True
    for bug in options.bugs or BUGS:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "model.py").write_text(MODEL.format(bug))
            ours, is_met = ["", ""], True
            if options.only != "minifier":
                ours, is_met = with_viewsmith(options, folder)
            theirs = ["", ""] if options.only == "viewsmith" else with_minifier(options, folder)
        print(f"| {' | '.join([f'`{bug}`', *ours, *theirs])} |", flush=True)
        all_met = all_met and is_met
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main())
