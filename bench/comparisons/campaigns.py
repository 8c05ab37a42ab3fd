"""Runs a campaign on a PyTorch target, and follows its CPU time."""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from comparisons.harness import Setup, give_up
from comparisons.processes import cpu_seconds

ROOT = Path(__file__).resolve().parents[2]


@dataclass
class Campaign:
    summary: Any = None
    cpu_seconds: float = 0
    found_at: dict[str, float] = field(default_factory=dict)  # CPU seconds, by a finding's id
    first_minimized: float | None = None  # by the wall clock

    @property
    def compared(self) -> int:
        return int(self.summary["passed"] + self.summary["failed"])

    @property
    def share_of_findings(self) -> float:
        effort = self.summary["effort"]
        findings = effort["minimizing_seconds"] + effort["diagnosing_seconds"]
        return float(findings / (findings + effort["checking_seconds"]))


def run_campaign(
    setup: Setup, name: str, *words: str | int | Path, cpu_limit: float = float("inf")
) -> Campaign:
    """With one job. Past the limit, it is interrupted."""
    campaign, started = Campaign(), time.monotonic()
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as log:
        out = Path(setup.keep or scratch, name)
        options = ["--python", sys.executable, "--jobs", 1, "--out", out, "--move-aside", *words]
        command = [str(word) for word in (setup.built("viewsmith"), "fuzz", *options)]
        environment = os.environ | {"PYTHONPATH": str(ROOT / "bench/backends")}
        with subprocess.Popen(command, stdout=log, stderr=log, env=environment) as process:
            is_running = True
            while is_running:
                campaign.cpu_seconds = max(campaign.cpu_seconds, cpu_seconds(process.pid))
                if campaign.cpu_seconds >= cpu_limit:
                    process.send_signal(signal.SIGINT)
                    process.wait()
                time.sleep(0.5)
                is_running = process.poll() is None
                _read(out, campaign, time.monotonic() - started)
        if process.returncode not in (0, 1) and campaign.cpu_seconds < cpu_limit:
            log.seek(0)
            give_up(f"the campaign exited with {process.returncode}:\n{log.read()}")
    return campaign


def _read(out: Path, campaign: Campaign, seconds: float) -> None:
    with contextlib.suppress(FileNotFoundError):
        campaign.summary = json.loads((out / "summary.json").read_text())
        for finding in campaign.summary["findings"]:
            if finding["minimized"]:
                campaign.found_at.setdefault(finding["id"], campaign.cpu_seconds)
                campaign.first_minimized = campaign.first_minimized or seconds
