"""Switches for Dynamo, AOTAutograd and functionalization. See docs/causes.md.

None of their passes can be turned off, so each switch repairs one bug and leaves all else as it is.
Its context manager yields a list, to which it adds whenever it changes something.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager

from viewsmith.plugin import KINDS, Failure, Switch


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


def for_callers(*repairs: Switch) -> Callable[[Failure], list[Switch]]:
    """Offers them only for a program with a `main`, so that no other pays for their trial."""
    return lambda failure: list(repairs) if "\ndef main(forward)" in failure.source else []
