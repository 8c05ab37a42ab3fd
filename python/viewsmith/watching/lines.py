"""Picks the user's own line from a stack."""

from __future__ import annotations

import re

from viewsmith.capturing.sources import is_users, spell_line

_FRAME = re.compile(r'^\s*File "(.*)", line (\d+)', re.MULTILINE)


def users_line(stack_trace: str) -> str:
    """Such as `model.py:12: x += y`, for the innermost frame outside PyTorch. It may be empty."""
    frames = [(path, int(line)) for path, line in _FRAME.findall(stack_trace)]
    frames = [frame for frame in frames if is_users(frame[0])] or frames
    return spell_line(*frames[-1]) if frames else ""
