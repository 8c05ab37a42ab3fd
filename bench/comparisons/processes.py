"""What a running process and its descendants use. Linux only."""

from __future__ import annotations

import os
from pathlib import Path


def _family(root: int) -> list[list[str]]:
    """The fields of each one's /proc/PID/stat, from its state on."""
    stats: dict[int, list[str]] = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            stats[int(path.parent.name)] = path.read_text("latin-1").rpartition(")")[2].split()
        except OSError:
            continue  # it has ended
    family = [root]
    for member in family:
        family.extend(each for each, fields in stats.items() if int(fields[1]) == member)
    return [stats[member] for member in family if member in stats]


def resident_megabytes(root: int) -> float:
    """Pages that they share count once for each."""
    return sum(int(fields[21]) for fields in _family(root)) * os.sysconf("SC_PAGE_SIZE") / 1e6


def cpu_seconds(root: int) -> float:
    """With that of the descendants that have ended and were waited for."""
    ticks = sum(int(each) for fields in _family(root) for each in fields[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")
