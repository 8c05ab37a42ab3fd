"""Collects programs as pytest tests, each checked against each --viewsmith-target.

Programs are read by viewsmith, and never imported.
"""

from __future__ import annotations

import functools
import itertools
import os
import shlex
import stat
from collections.abc import Generator, Iterable, Iterator, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import Any

import pytest

from viewsmith.api import check_all
from viewsmith.command import InputError, ViewsmithError, operand
from viewsmith.program_search import Source, candidates_below, is_candidate
from viewsmith.pytest_guard import COMPARED, TARGET
from viewsmith.results import Verdict
from viewsmith.target import Target
from viewsmith.unchecked import warn_unchecked

# A worker takes seconds to start, so a test checks those that follow it too.
_BATCH_SIZE = 128
_BATCH_SIZE_UNDER_XDIST = 16  # other processes will run some of those

_DEFAULT_NORECURSEDIRS = {
    *("*.egg", ".*", "_darcs", "build", "CVS", "dist"),
    *("node_modules", "venv", "{arch}"),
}

_CHECKER = pytest.StashKey["Checker"]()


def collect_programs(config: pytest.Config, target_names: Sequence[str]) -> None:
    config.stash[_CHECKER] = Checker(config, target_names)
    config.pluginmanager.register(Collection(config))


class Collection:
    """Takes the programs that pytest comes to, and then those that it passes over."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config
        self._offered: set[str] = set()  # real paths
        self._patterns = config.getini("norecursedirs")

    def pytest_ignore_collect(self, collection_path: Path) -> bool | None:
        """pytest would go round a link to a folder above it until the system objects."""
        if not os.path.islink(collection_path):
            return None
        above = map(os.path.realpath, collection_path.parents)
        return True if os.path.realpath(collection_path) in above else None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_collect_file(
        self, file_path: Path, parent: pytest.Collector
    ) -> Generator[None, Any, None]:
        outcome = yield
        if not is_candidate(file_path):
            return
        self._offered.add(os.path.realpath(file_path))
        # pytest would import any .py file that is named on its command line.
        if _is_program(file_path, is_test_module=bool(outcome.get_result())):
            outcome.force_result([ProgramFile.from_parent(parent, path=file_path)])

    @pytest.hookimpl(tryfirst=True)
    def pytest_collection_modifyitems(
        self, session: pytest.Session, items: list[pytest.Item]
    ) -> None:
        for argument in self._config.args:
            root = self._absolute(argument)
            if not os.path.isdir(root):
                continue
            for path in candidates_below(root, functools.partial(self._is_excluded, session, root)):
                real = os.path.realpath(path) if os.path.exists(path) else str(path)
                if real not in self._offered and _is_program(path, is_test_module=False):
                    self._offered.add(real)
                    name = os.path.relpath(path, self._config.rootpath)
                    # At its own path, it would load the conftest.py of a folder that pytest shuns.
                    place = {"path": root / path.name, "name": name, "nodeid": name}
                    items.extend(ProgramFile.from_parent(session, program=path, **place).collect())

    def _is_excluded(self, session: pytest.Session, root: Path, path: Path) -> bool:
        """By the user's wish. pytest's default of shunning build/ and the like is not that."""
        option = self._config.option
        globs = map(self._absolute, option.ignore_glob or ())
        if path in map(self._absolute, option.ignore or ()) or any(
            fnmatch(str(path), str(glob)) for glob in globs
        ):
            return True
        steps = [step for step in (path, *path.parents) if root in step.parents]
        if any(os.path.isdir(step) and self._is_shunned(step) for step in steps):
            return set(self._patterns) != _DEFAULT_NORECURSEDIRS
        hook = session.gethookproxy(path.parent).pytest_ignore_collect
        return os.access(path, os.R_OK) and bool(hook(collection_path=path, config=self._config))

    def _is_shunned(self, folder: Path) -> bool:
        return any(
            fnmatch(str(folder), f"*{pattern}") if "/" in pattern else fnmatch(folder.name, pattern)
            for pattern in self._patterns
        )

    def _absolute(self, path: str) -> Path:
        return Path(os.path.abspath(self._config.invocation_params.dir / path))


def _is_program(path: Path, is_test_module: bool) -> bool:
    """What cannot be read counts as one, so that its test fails with the cause."""
    try:
        if not stat.S_ISREG(path.stat().st_mode):
            return path.is_dir()
        source = Source(path)
    except OSError:
        return True
    if not (is_test_module and source.defines_tests):
        return source.is_program and (source.calls_aten or not source.defines_tests)
    if source.is_program and source.calls_aten:
        warn_unchecked([f"{path} defines tests, so it is run as they are, and not as a program"])
    return False


class ProgramFile(pytest.File):
    def __init__(self, *, program: Path | None = None, **arguments: Any) -> None:
        super().__init__(**arguments)
        self._program = program or self.path

    def collect(self) -> Iterator[ProgramItem]:
        for target in self.config.stash[_CHECKER].targets:
            yield ProgramItem.from_parent(
                self, name=target.name, target=target, program=self._program
            )


class ProgramItem(pytest.Item):
    def __init__(self, *, target: Target, program: Path, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target, self.program = target, program
        self.add_marker("viewsmith")
        self.user_properties.extend([("viewsmith", "program"), (TARGET, target.name)])

    def runtest(self) -> None:
        try:
            verdict = self.config.stash[_CHECKER].verdict_of(self)
        except ViewsmithError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if verdict.verdict in ("refused", "unsupported"):
            pytest.skip(str(verdict))
        if verdict.verdict in ("pass", "mismatch", "inherited"):
            self.user_properties.append((COMPARED, self.target.name))
        if verdict.verdict == "inherited":
            pytest.xfail(str(verdict))
        if verdict.known is not None:
            pytest.xfail(f"known finding {verdict.known}")
        if not verdict.passed:
            replay = shlex.join(["viewsmith", "check", *self.target.flags(), operand(self.program)])
            pytest.fail(f"{verdict}\nreplay: {replay}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.program, 0, f"{self.program.name} on {self.name}"


def _or_else(option: str | None, setting: str) -> str | None:
    """An empty option, as from an unset variable, is kept for viewsmith to refuse."""
    return setting or None if option is None else option


def _ini_python(config: pytest.Config) -> str:
    """A path in the settings starts at their file, and a bare name is looked up on PATH."""
    named: str = config.getini("viewsmith_baseline_python")
    folder = config.inipath.parent if config.inipath else config.invocation_params.dir
    return str(folder / named) if "/" in named else named


class _AsTyped(str):
    """The text of a value, which may be a Python literal, and not a string for a value."""


def _backend_options(words: Iterable[str]) -> dict[str, _AsTyped]:
    found = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (key and equals):
            raise pytest.UsageError(f"--viewsmith-backend-option {word!r} is not KEY=VALUE")
        found[key] = _AsTyped(value)
    return found


class Checker:
    """Runs the session's programs in batches, and keeps their verdicts until their tests ask."""

    def __init__(self, config: pytest.Config, target_names: Sequence[str]) -> None:
        option = config.option
        self.targets = [
            Target(
                name,
                python=option.viewsmith_python,
                device=option.viewsmith_device,
                dynamic=option.viewsmith_dynamic,
                backend_options=_backend_options(option.viewsmith_backend_option or ()),
                skip_inherited=option.viewsmith_skip_inherited,
                strict=option.viewsmith_strict,
                timeout=option.viewsmith_timeout,
                faults=tuple(option.viewsmith_fault or ()),
                baseline=_or_else(option.viewsmith_baseline, config.getini("viewsmith_baseline")),
                baseline_python=_or_else(option.viewsmith_baseline_python, _ini_python(config)),
            )
            for name in target_names
        ]
        self._known = [
            config.invocation_params.dir / path
            for path in option.viewsmith_known or config.getini("viewsmith_known")
        ]
        self._batch_size = (
            _BATCH_SIZE_UNDER_XDIST if hasattr(config, "workerinput") else _BATCH_SIZE
        )
        self._verdicts: dict[ProgramItem, Verdict] = {}
        self._errors: dict[Target, ViewsmithError] = {}

    def verdict_of(self, item: ProgramItem) -> Verdict:
        if item.target in self._errors:
            raise self._errors[item.target]  # a target that cannot start is tried once
        if os.path.isdir(item.program):
            raise InputError(f"{item.program}: cannot read the folder, which may hold programs")
        if item not in self._verdicts:
            batch = list(itertools.islice(self._unchecked_from(item), self._batch_size))
            try:
                verdicts = check_all(
                    [each.program for each in batch], item.target, known=self._known
                )
            except ViewsmithError as error:
                self._errors[item.target] = error
                raise
            self._verdicts.update(zip(batch, verdicts, strict=True))
        return self._verdicts[item]

    def _unchecked_from(self, first: ProgramItem) -> Iterator[ProgramItem]:
        items = first.session.items
        for item in items[items.index(first) :]:
            if not isinstance(item, ProgramItem) or item.target != first.target:
                continue
            if item not in self._verdicts and not os.path.isdir(item.program):
                yield item
