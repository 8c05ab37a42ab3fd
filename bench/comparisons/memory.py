"""The resident memory of a long campaign with two jobs, summed over its processes. Linux only."""

from __future__ import annotations

import subprocess
import tempfile
import time
from pathlib import Path

from comparisons.harness import Setup, Table, give_up
from comparisons.processes import resident_megabytes

TARGET_MB = 100
FLAT = 1.1  # the most that the peak may grow after the first quarter of the run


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
