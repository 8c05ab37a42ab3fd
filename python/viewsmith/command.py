"""Runs the `viewsmith` executable, and turns its failures into exceptions."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from viewsmith.binary import find_binary
from viewsmith.scratch import scratch_folder

PathLike = str | os.PathLike[str]

# The exit codes of docs/commands.md.
CLEAN, FINDING, BAD_INPUT, UNKNOWN = 0, 1, 2, 4


class ViewsmithError(Exception):
    """No answer could be given. A mismatch is an answer, and never one of these."""


class InputError(ViewsmithError, ValueError):
    """A bad program, file or option."""


class ToolError(ViewsmithError, RuntimeError):
    """viewsmith or its worker failed, as when a backend cannot be imported."""


@dataclass(frozen=True)
class Ending:
    code: int
    stdout: str
    stderr: str

    @property
    def warnings(self) -> list[str]:
        parts = (line.partition("viewsmith: warning: ") for line in self.stderr.splitlines())
        return [warning for before, mark, warning in parts if mark and not before]

    def require(self, *codes: int) -> Ending:
        if self.code in codes:
            return self
        cause = self.stderr.strip() or f"viewsmith ended with status {self.code}"
        raise (InputError if self.code == BAD_INPUT else ToolError)(cause)


def run(
    words: Sequence[str],
    environment: Mapping[str, str] | None = None,
    survives_interrupt: bool = False,
) -> Ending:
    """With `survives_interrupt`, Ctrl-C only tells the command to end, and its result counts."""
    try:
        process = subprocess.Popen(
            [find_binary(), *words],
            env={**os.environ, **(environment or {}), "NO_COLOR": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="backslashreplace",
        )
    except OSError as error:
        raise ToolError(str(error)) from error
    with process:
        try:
            stdout, stderr = process.communicate()
        except BaseException as error:
            process.terminate()  # a campaign then saves what it has
            stdout, stderr = process.communicate()
            if not survives_interrupt or not isinstance(error, KeyboardInterrupt):
                raise
    return Ending(process.returncode, stdout, stderr)


def options(**values: object) -> list[str]:
    """`--name=value` for each that is not None, once for each item of a list; `--name` for True."""
    words = []
    for name, value in values.items():
        flag = "--" + name.replace("_", "-")
        for item in value if isinstance(value, list) else [value]:
            if item == "":  # the command would take the next word for the value
                raise InputError(f"the value of {flag} is empty")
            if item is not None and item is not False:
                words.append(flag if item is True else f"{flag}={item}")
    return words


def operand(path: PathLike) -> str:
    """The path, spelled so that it cannot be taken for an option or a list."""
    spelled = os.fspath(path)
    return f"./{spelled}" if spelled.startswith(("-", "[")) else spelled


def as_list(items: PathLike | Iterable[PathLike]) -> list[PathLike]:
    """A lone string or path stands for a list of one."""
    return [items] if isinstance(items, str | os.PathLike) else list(items)


def path_list(paths: PathLike | Iterable[PathLike]) -> list[str]:
    return [operand(path) for path in as_list(paths)]


@contextmanager
def program_files(programs: Sequence[PathLike]) -> Iterator[list[str]]:
    """A path for each program. A string with a line break is a program's text, and gets a file."""
    with scratch_folder() as folder:
        paths = []
        for number, program in enumerate(programs):
            if isinstance(program, str) and "\n" in program:
                file = Path(folder, f"program-{number}.py")
                file.write_text(program, encoding="utf-8")
                paths.append(operand(file))
            else:
                paths.append(operand(program))
        yield paths
