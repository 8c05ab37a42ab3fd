"""The resident memory of a long campaign with two jobs, summed over its processes. Linux only."""

from __future__ import annotations

import os
import subprocess
import tempfile
import time
from pathlib import Path

from comparisons.harness import Setup, Table, give_up

TARGET_MB = 100
FLAT = 1.1  # the most that the peak may grow after the first quarter of the run


def resident_megabytes(root: int) -> float:
    """Of a process and its descendants. Pages that they share count once for each."""
    parents: dict[int, int] = {}
    pages: dict[int, int] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text(errors="replace").rpartition(")")[2].split()
        except OSError:
            continue  # it has ended
        process = int(path.parent.name)
        parents[process], pages[process] = int(fields[1]), int(fields[21])
    family = [root]
    for member in family:
        family.extend(process for process, parent in parents.items() if parent == member)
    return sum(pages.get(member, 0) for member in family) * os.sysconf("SC_PAGE_SIZE") / 1e6


def compare(setup: Setup) -> list[Table]:
    samples = []
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        options = f"fuzz --seed 1 --runs {setup.programs} --jobs 2".split()
        command = [str(setup.built("viewsmith")), *options, "--out", str(Path(scratch, "out"))]
        with subprocess.Popen(command, stdout=log, stderr=log) as campaign:
            while campaign.poll() is None:
                samples.append(resident_megabytes(campaign.pid))
                time.sleep(0.25)
        if campaign.returncode != 0:
            log.seek(0)
            give_up(f"the campaign exited with {campaign.returncode}:\n{log.read()}")
    if len(samples) < 8:
        give_up("the campaign was too short to measure; raise --programs")

    early, peak = max(samples[: len(samples) // 4]), max(samples)
    table = Table(
        f"Memory of a campaign with two jobs (target: flat, and under {TARGET_MB} MB)",
        ["Programs", "Peak MB in the first quarter", "Peak MB"],
    )
    met = peak < TARGET_MB and peak <= early * FLAT
    table.add(f"{setup.programs:,}", f"{early:.1f}", f"{peak:.1f}", met=met)
    return [table]
