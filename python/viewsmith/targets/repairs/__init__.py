"""Switches for Dynamo, AOTAutograd and functionalization. See docs/causes.md.

None of their passes can be turned off, so each switch repairs one bug and leaves all else as it is.
Its context manager yields a list, to which it adds whenever it changes something.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from viewsmith.plugin import KINDS, Switch


def repair(
    name: str,
    defect: str,
    sentence: str,
    on: Callable[[], AbstractContextManager[list[str]]],
    owner: str = "torch-aot-eager",
) -> Switch:
    """If the failing layer does not build on `owner`, the bug counts as its own."""
    return Switch(
        name, on, kinds=KINDS, defect=defect, sentence=sentence, owner=owner, repairs=True
    )
