"""Where a campaign's time goes, on a slow backend that fails most programs."""

from __future__ import annotations

from comparisons.campaigns import run_campaign
from comparisons.harness import Setup, Table

MOST_SECONDS = 60


def compare(setup: Setup) -> list[Table]:
    target = "--target", "torch-compile:stand_ins:loses_writes"
    campaign = run_campaign(setup, "failing", *target, "--seed", setup.seed, "--time", "5m")
    table = Table(
        f"A backend that loses every write (targets: {MOST_SECONDS} seconds, and a third)",
        ["Figure", "Value"],
    )
    table.add("Programs that failed", f"{campaign.summary['failed']} of {campaign.compared}")
    first = campaign.first_minimized or float("inf")
    table.add("Seconds to the first minimized finding", f"{first:.0f}", met=first <= MOST_SECONDS)
    share = campaign.share_of_findings
    table.add("Time spent on findings", f"{share:.0%}", met=share <= 1 / 3)
    return [table]
