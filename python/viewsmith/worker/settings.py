"""What viewsmith tells the worker when it starts it."""

from __future__ import annotations

import argparse
import ast
import json
from dataclasses import dataclass, field
from importlib import resources
from typing import Any

BACKEND_PREFIX = "torch-compile:"
PLUGIN_PREFIX = "python:"


class UsageError(Exception):
    """The target cannot be had as the user asked for it. viewsmith exits 2 with the message."""


@dataclass
class Settings:
    target: str
    device: str = "cpu"
    dynamic: bool = False
    options: dict[str, Any] = field(default_factory=dict)
    on_copies: bool = False  # it lies below a pure target, and must get the same modules
    search_last: str | None = None
    describe: bool = False  # greet, and end
    scratch: str = ""
    caches: str = ""
    triton_caches: str = ""

    @property
    def entry(self) -> dict[str, Any]:
        """What the catalog says of a shipped target."""
        catalog = resources.files("viewsmith.targets").joinpath("catalog.json").read_text()
        return dict(json.loads(catalog).get(self.target, {}))

    @property
    def backend(self) -> str | None:
        """A registered name, or MODULE:CALLABLE."""
        name = self.target.removeprefix(BACKEND_PREFIX)
        return name if name != self.target else None


def parse_settings() -> Settings:
    parser = argparse.ArgumentParser(description="viewsmith's worker for plug-ins")
    parser.add_argument("--scratch", required=True)
    parser.add_argument("--target", required=True)
    parser.add_argument("--device", required=True)
    parser.add_argument("--dynamic", action="store_true")
    parser.add_argument("--option", action="append", default=[], metavar="KEY=VALUE")
    parser.add_argument("--on-copies", action="store_true")
    parser.add_argument("--search-last", metavar="PATHS")
    parser.add_argument("--describe", action="store_true")
    given = vars(parser.parse_args())
    options = read_options(given.pop("option"))
    return Settings(**given, options=options)


def read_options(options: list[str]) -> dict[str, Any]:
    """Each is KEY=VALUE."""
    pairs = [option.partition("=") for option in options]
    return {key: _read_value(value) for key, _, value in pairs}


def _read_value(text: str) -> Any:
    """A Python literal if it is one, and otherwise a string."""
    try:
        return ast.literal_eval({"true": "True", "false": "False"}.get(text, text))
    except (ValueError, TypeError, SyntaxError):
        return text
