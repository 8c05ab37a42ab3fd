"""A whole campaign on Inductor with the known file, against plain torch.compile.

That gets a sample of the same seed's first programs, as they are picked if none fails.
"""

from __future__ import annotations

import contextlib
import os
import resource
import runpy
import statistics
import tempfile
import warnings
from pathlib import Path
from unittest import mock

import torch

from comparisons.campaigns import ROOT, run_campaign
from comparisons.harness import Setup, Table, give_up

TARGET = 3
RUNS = 1500
SAMPLE = 60


def spent() -> float:
    both = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
    return sum(sum(resource.getrusage(who)[:2]) for who in both)


def compile_plainly(path: Path) -> bool:
    """Whether it gave a result, which a user could then have compared."""
    program = runpy.run_path(str(path))
    torch.compiler.reset()
    compiled = torch.compile(program["forward"], fullgraph=True)
    with contextlib.suppress(Exception):
        program["main"](compiled) if "main" in program else compiled(*program["inputs"]())
        return True
    return False


def plain_seconds(paths: list[Path], caches: str) -> float:
    """For each program that gives a result. What only a first compile costs is left out."""
    from torch._inductor import config

    with config.patch(compile_threads=1):
        torch.compile(lambda x: x + 1)(torch.ones(64))
        with mock.patch.dict(os.environ, TORCHINDUCTOR_CACHE_DIR=caches):
            for path in paths[SAMPLE : SAMPLE + 4]:
                compile_plainly(path)
            times = []
            for path in paths[:SAMPLE]:
                start = spent()
                if compile_plainly(path):
                    times.append(spent() - start)
            return statistics.mean(times)


def compare(setup: Setup) -> list[Table]:
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    seed = "--seed", setup.seed
    known = "--known", ROOT / "known/pytorch.toml"
    ours = run_campaign(
        setup, "inductor", "--target", "torch-inductor", *known, *seed, "--runs", RUNS
    )
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as caches:
        target = "--target", "python:stand_ins:recorder", "--backend-option", f"folder={folder}"
        alike = "--candidates", ours.summary["candidates"], "--min-passed", 0
        same = run_campaign(setup, "recorded", *target, *seed, "--runs", 2 * SAMPLE, *alike)
        if any(same.summary[key] != ours.summary[key] for key in ("ops", "gradients", "calls")):
            give_up("the recorder was not given Inductor's programs")
        theirs = plain_seconds(sorted(Path(folder).iterdir()), caches)  # the names are random

    table = Table(
        f"A campaign on Inductor {torch.__version__} (target: {TARGET} times the plain rate)",
        ["Work", "Programs", "CPU seconds for each", "Times the plain rate"],
    )
    each = ours.cpu_seconds / ours.compared
    table.add("Plain `torch.compile`", str(SAMPLE), f"{theirs:.2f}", "1")
    label = f"The campaign; {ours.summary['by_shortcut']} passed on the shortcut"
    ratio = theirs / each
    table.add(label, str(ours.compared), f"{each:.2f}", f"{ratio:.1f}", met=ratio >= TARGET)
    return [table]
