"""The parts of a script that run a program's `main`."""

from __future__ import annotations

import re

from viewsmith.reproducing.probes import Probe

OVERWRITTEN = "modified by an inplace operation"
SAVING_COPIES = (
    "# Backward needs a tensor that is overwritten. Eager raises, unless it saves copies.\n"
    "with torch.autograd.graph.saved_tensors_hooks(torch.clone, lambda saved: saved):"
)

_RUN_MAIN = """\
def run_main(function):
    args, passed = [], []  # of all calls; `passed` keeps the memory that each came with

    def call(*given):
        args.extend(given)
        passed.extend(each.detach() for each in given)
        return function(*given)

    return main(call), args, passed"""


def _sees_arguments(probe: Probe) -> bool:
    return bool(probe.holding or re.search(r"\bargs\b", probe.expression))


def main_definitions(probe: Probe) -> list[str]:
    return [_RUN_MAIN] if _sees_arguments(probe) else []


def run_main(probe: Probe, function: str) -> list[str]:
    """Statements that bind all that the probe's expression needs, but for `lines`."""
    if not _sees_arguments(probe):
        return [f"outputs = main({function})"]
    holding = probe.holding.replace("args[", "passed[")
    return [f"outputs, args, passed = run_main({function})", *filter(None, [holding])]
