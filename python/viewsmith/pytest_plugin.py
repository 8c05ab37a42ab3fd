"""Collects programs as pytest tests, each checked against each --viewsmith-target.

It does nothing until a target is named. Programs are read by viewsmith, and never imported.
"""

from __future__ import annotations

import itertools
import re
import shlex
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import Any

import pytest

from viewsmith.api import check_all
from viewsmith.command import ViewsmithError, operand
from viewsmith.results import Verdict
from viewsmith.target import Target

# A worker takes seconds to start, so a test checks those that follow it too.
_BATCH_SIZE = 128
_BATCH_SIZE_UNDER_XDIST = 16  # other processes will run some of those

_CHECKER = pytest.StashKey["Checker"]()


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("viewsmith", "checking programs with viewsmith")
    for name, metavar, meaning in (
        ("target", "T", "check programs on this one of `viewsmith list targets`"),
        ("known", "FILE", "findings that are expected failures"),
        ("fault", "NAME", "plant this one of `viewsmith list faults`"),
    ):
        group.addoption(
            f"--viewsmith-{name}", action="append", metavar=metavar, help=f"{meaning}; repeatable"
        )
    group.addoption("--viewsmith-python", metavar="PATH", help="the interpreter for torch targets")
    group.addoption("--viewsmith-device", metavar="DEVICE", help="where torch targets put tensors")
    group.addoption("--viewsmith-dynamic", action="store_true", help="compile with dynamic shapes")
    group.addoption(
        "--viewsmith-skip-inherited", action="store_true", help="skip what aot_eager fails too"
    )
    group.addoption("--viewsmith-strict", action="store_true", help="set the contract aside")
    group.addoption(
        "--viewsmith-timeout", type=float, metavar="SECONDS", help="for one program, before a hang"
    )
    parser.addini("viewsmith_target", "the default of --viewsmith-target", type="linelist")
    parser.addini("viewsmith_known", "the default of --viewsmith-known", type="paths")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "viewsmith: a program that viewsmith checks on a target")
    config.stash[_CHECKER] = Checker(config)
    config.pluginmanager.register(NothingComparedGuard())


@pytest.hookimpl(hookwrapper=True)
def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> Generator[None, Any, None]:
    outcome = yield
    # pytest would import any .py file that is named on its command line.
    if parent.config.stash[_CHECKER].targets and _is_program(file_path):
        outcome.force_result([ProgramFile.from_parent(parent, path=file_path)])


def _is_program(path: Path) -> bool:
    """It defines `inputs` and `forward`, and no test. Of a finding, only program.py counts."""
    is_long_form = path.name == "original.py" and path.with_name("finding.json").exists()
    if path.suffix != ".py" or path.name in ("repro.py", "conftest.py") or is_long_form:
        return False
    try:
        source = path.read_bytes()
    except OSError:
        return False
    defined = set(re.findall(rb"^(?:\xef\xbb\xbf)?(?:def|class) +(\w+)", source, re.MULTILINE))
    return {b"inputs", b"forward"} <= defined and not any(
        name.startswith((b"test", b"Test")) for name in defined
    )


class ProgramFile(pytest.File):
    def collect(self) -> Iterator[ProgramItem]:
        for target in self.config.stash[_CHECKER].targets:
            yield ProgramItem.from_parent(self, name=target.name, target=target)


class ProgramItem(pytest.Item):
    def __init__(self, *, target: Target, **arguments: Any) -> None:
        super().__init__(**arguments)
        self.target = target
        self.add_marker("viewsmith")
        self.user_properties.append(("viewsmith", "program"))

    def runtest(self) -> None:
        try:
            verdict = self.config.stash[_CHECKER].verdict_of(self)
        except ViewsmithError as error:
            raise pytest.fail.Exception(str(error), pytrace=False) from None
        if verdict.verdict in ("refused", "unsupported"):
            pytest.skip(str(verdict))
        if verdict.known is not None:
            pytest.xfail(f"known finding {verdict.known}")
        if not verdict.passed:
            replay = shlex.join(["viewsmith", "check", *self.target.flags(), operand(self.path)])
            pytest.fail(f"{verdict}\nreplay: {replay}", pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"{self.path.name} on {self.name}"


class Checker:
    """Runs the session's programs in batches, and keeps their verdicts until their tests ask."""

    def __init__(self, config: pytest.Config) -> None:
        option = config.option
        self.targets = [
            Target(
                name,
                python=option.viewsmith_python,
                device=option.viewsmith_device,
                dynamic=option.viewsmith_dynamic,
                skip_inherited=option.viewsmith_skip_inherited,
                strict=option.viewsmith_strict,
                timeout=option.viewsmith_timeout,
                faults=tuple(option.viewsmith_fault or ()),
            )
            for name in dict.fromkeys(option.viewsmith_target or config.getini("viewsmith_target"))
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
        if item not in self._verdicts:
            batch = list(itertools.islice(self._unchecked_from(item), self._batch_size))
            try:
                verdicts = check_all([each.path for each in batch], item.target, known=self._known)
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
            if item not in self._verdicts:
                yield item


class NothingComparedGuard:
    """A session that skipped all of its programs has checked nothing, and must not pass."""

    def __init__(self) -> None:
        self._skips: set[bool] = set()

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        if report.when == "call" and ("viewsmith", "program") in report.user_properties:
            self._skips.add(report.skipped and not hasattr(report, "wasxfail"))

    def pytest_sessionfinish(self, session: pytest.Session, exitstatus: int) -> None:
        if self._skips == {True} and exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.NO_TESTS_COLLECTED

    def pytest_terminal_summary(self, terminalreporter: Any) -> None:
        if self._skips == {True}:
            terminalreporter.write_line("viewsmith: no program could be compared", red=True)
