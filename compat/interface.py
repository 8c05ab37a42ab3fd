"""Lists what users can rely on, as lines of text. A later version keeps every line of a release.

It looks at the executable that VIEWSMITH_BINARY names, and at the package that it can import.
"""

from __future__ import annotations

import dataclasses
import inspect
import json
import os
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import viewsmith

BINARY = os.path.abspath(os.environ["VIEWSMITH_BINARY"])
FAULT = ("--fault", "slice-inverse-drops-step")

# Of these fields, only the type is promised.
_FREE_FIELDS = {"message", "explanation", "notes", "counterexample"}

# Each runs in the folder of a release's programs.
_JSON_COMMANDS = [
    ("run", "--json", "windows.py"),
    ("run", "--json", "mechanisms.py"),
    ("run", "--json", "inexact.py"),
    ("run", "--json", "error.py"),
    ("check", "--json", "mechanisms.py"),
    ("check", "--json", "inexact.py"),
    ("check", "--json", "error.py"),
    ("check", "--json", "--fault", "unfold-inverse-zeroes-gaps", "windows.py"),
    ("check", "--json", "--prove", "windows.py"),
    ("prove", "--json", "windows.py", "windows-pure.py"),
    ("prove", "--json", "windows.py", "windows-wrong.py"),
]


def run(*words: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    command = [str(word) for word in words]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)


def _output(*words: object) -> str:
    done = run(*words)
    done.check_returncode()
    return done.stdout


def _options(help_text: str) -> Iterator[str]:
    """Each spelling of each option, and whether it takes a value."""
    for spellings in re.findall(r"^  (-\S+(?: \S+)*)", help_text, re.MULTILINE):
        value = " VALUE" if re.search(r"[ =][A-Z]", spellings) else ""
        names = re.findall(r"(?<![\w-])--?[a-z][\w-]*", spellings)
        yield from (name + value for name in names)
        if "|" in spellings:  # a choice, which release 0.1.0 lists in either way
            yield from (f"{name} VALUE" for name in names)


def _command_lines() -> Iterator[str]:
    overview = _output(BINARY, "--help")
    yield from (f"viewsmith {option}" for option in _options(overview))
    for command in re.findall(r"^  ([a-z]+)  ", overview, re.MULTILINE):
        for option in _options(_output(BINARY, command, "--help")):
            yield f"viewsmith {command} {option}"
    for option in _options(_output(sys.executable, "-m", "viewsmith.cluster", "--help")):
        yield f"viewsmith.cluster {option}"

    plugin = _output("pytest", "-p", "viewsmith.pytest_plugin", "--help")
    yield from (f"pytest {each}" for each in _options(plugin) if each.startswith("--viewsmith"))
    yield from (f"pytest.ini {each}" for each in re.findall(r"viewsmith_\w+ \(\w+\)", plugin))


def _listed_names() -> Iterator[str]:
    # An opaque operator may gain values, and so move to the other list.
    lists = {"targets": "target", "faults": "fault", "ops": "operator", "opaque": "operator"}
    for topic, noun in lists.items():
        for line in _output(BINARY, "list", topic).splitlines():
            yield f"{noun} {line.split()[0]}"


def _signature(name: str, function: Any) -> Iterator[str]:
    parameters = inspect.signature(function).parameters.values()
    required = [each.name for each in parameters if each.default is each.empty]
    yield f"{name} needs ({', '.join(required)})"
    for position, each in enumerate(parameters):
        place = "" if each.kind == each.KEYWORD_ONLY else f" at {position}"
        default = "" if each.default is each.empty else f" = {each.default!r}"
        yield f"{name} takes {each.name}{place}{default}"


def _python_api() -> Iterator[str]:
    for short in viewsmith.__all__:
        name, value = f"viewsmith.{short}", getattr(viewsmith, short)
        if not inspect.isclass(value):
            yield from _signature(name, value)
            continue
        yield from (f"{name} is {base.__name__}" for base in value.__mro__[1:-1])
        if dataclasses.is_dataclass(value):
            yield from _signature(name, value)
        for member in vars(value):
            if not member.startswith("_") or member == "__bool__":
                yield f"{name} has {member}"
                if inspect.isroutine(getattr(value, member)):
                    yield from _signature(f"{name}.{member}", getattr(value, member))


def _json_values(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            if key in _FREE_FIELDS:
                yield f"{path}.{key} is {type(each).__name__}"
            else:
                yield from _json_values(each, f"{path}.{key}")
    elif isinstance(value, list) and any(isinstance(each, dict) for each in value):
        for position, each in enumerate(value):
            yield from _json_values(each, f"{path}[{position}]")
    else:
        yield f"{path} = {json.dumps(value)}"


def _json_outputs(programs: Path) -> Iterator[str]:
    for words in _JSON_COMMANDS:
        done = run(BINARY, *words, cwd=programs)
        yield f"{' '.join(words)}: exits {done.returncode}"
        yield from _json_values(json.loads(done.stdout), f"{' '.join(words)}: ")


def _json_keys(value: Any, path: str) -> Iterator[str]:
    if isinstance(value, dict):
        for key, each in value.items():
            yield f"{path}.{key}"
            yield from _json_keys(each, f"{path}.{key}")
    elif isinstance(value, list):
        for each in value:
            yield from _json_keys(each, f"{path}[]")


def _campaign_files(scratch: Path) -> Iterator[str]:
    """Only their keys, since the programs of a seed may change."""
    out = scratch / "campaign"
    done = run(BINARY, "fuzz", *FAULT, "--runs", 1000, "--ops", 6, "--jobs", 1, "--out", out)
    yield f"a campaign with a finding exits {done.returncode}"
    for file in out.rglob("*.*"):
        name = re.sub("findings/.*/", "findings/ID/", file.relative_to(out).as_posix())
        yield f"a campaign writes {name}"
        if file.suffix == ".json":
            yield from _json_keys(json.loads(file.read_text(encoding="utf-8")), f"{name}: ")


def describe(programs: Path, scratch: Path) -> set[str]:
    return {
        *_command_lines(),
        *_listed_names(),
        *_python_api(),
        *_json_outputs(programs),
        *_campaign_files(scratch),
    }
