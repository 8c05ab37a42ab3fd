"""Finds, explains and shrinks bugs in how tensor systems handle views and mutation.

Only what takes your own code imports PyTorch, and only when it is called.
"""

from viewsmith.api import (
    assert_matches_eager,
    capture,
    check,
    check_all,
    fuzz,
    minimize,
    prove,
    watch,
)
from viewsmith.command import InputError, ToolError, ViewsmithError
from viewsmith.plugin import Plugin, Profile, Switch, Unsupported
from viewsmith.results import Campaign, Cause, Finding, Mismatch, Proof, Verdict, Verdicts, Watched
from viewsmith.target import Target
from viewsmith.unchecked import UncheckedWarning

__all__ = [
    "Campaign",
    "Cause",
    "Finding",
    "InputError",
    "Mismatch",
    "Plugin",
    "Profile",
    "Proof",
    "Switch",
    "Target",
    "ToolError",
    "UncheckedWarning",
    "Unsupported",
    "Verdict",
    "Verdicts",
    "ViewsmithError",
    "Watched",
    "assert_matches_eager",
    "capture",
    "check",
    "check_all",
    "fuzz",
    "minimize",
    "prove",
    "watch",
]
