"""Asks the binary what it can do without PyTorch."""

from __future__ import annotations

import functools
import json

from viewsmith import command


@functools.cache
def _listed(listing: str) -> frozenset[str]:
    lines = command.run(["list", listing]).require(command.CLEAN).stdout.splitlines()
    return frozenset(line.split()[0] for line in lines)


def operators_with_values() -> frozenset[str]:
    """Such as `add.Tensor`."""
    return _listed("ops") | {"_print.default"}


def known_operators() -> frozenset[str]:
    return operators_with_values() | _listed("opaque")


def is_invalid(program: str) -> bool:
    with command.program_files([program]) as paths:
        ending = command.run(["check", "--json", "--target=reference", *paths])
    return bool(ending.stdout) and json.loads(ending.stdout)["verdict"] == "invalid"


def is_ok(program: str) -> bool:
    """Whether the reference runs it, and finds nothing undefined."""
    with command.program_files([program]) as paths:
        return command.run(["run", *paths]).code == command.CLEAN
