"""Finds, explains and shrinks bugs in how tensor systems handle views and mutation.

Only `capture` and `assert_matches_eager` import PyTorch, and only when they are called.
"""

from viewsmith.api import assert_matches_eager, capture, check, check_all, fuzz, minimize, prove
from viewsmith.command import InputError, ToolError, ViewsmithError
from viewsmith.plugin import Plugin, Profile, Switch, Unsupported
from viewsmith.results import Campaign, Cause, Finding, Mismatch, Proof, Verdict, Verdicts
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
    "assert_matches_eager",
    "capture",
    "check",
    "check_all",
    "fuzz",
    "minimize",
    "prove",
]
