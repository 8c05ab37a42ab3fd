"""The pytest plugin's options. It does nothing until a target is named.

Every pytest in the environment loads this file, so it uses only what pytest 6 has.
"""

from __future__ import annotations

import pytest

from viewsmith.pytest_guard import NothingComparedGuard, typed_options

_IS_SUPPORTED = hasattr(pytest, "StashKey")  # from 7.0 on


def pytest_addoption(parser: pytest.Parser) -> None:
    group = parser.getgroup("viewsmith", "checking programs with viewsmith")
    for name, metavar, meaning in (
        ("target", "T", "check programs on this one of `viewsmith list targets`"),
        ("known", "FILE", "findings that are expected failures"),
        ("fault", "NAME", "plant this one of `viewsmith list faults`"),
        ("backend-option", "KEY=VALUE", "an option of the backend or the plug-in"),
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
    for name, metavar, meaning in (
        ("baseline", "T", "expect a program to fail if it fails on this target too"),
        ("baseline-python", "PATH", "the baseline's interpreter"),
    ):
        group.addoption(f"--viewsmith-{name}", metavar=metavar, help=meaning)
        parser.addini(f"viewsmith_{name.replace('-', '_')}", f"the default of --viewsmith-{name}")
    parser.addini("viewsmith_target", "the default of --viewsmith-target", type="linelist")
    paths = "paths" if _IS_SUPPORTED else "linelist"
    parser.addini("viewsmith_known", "the default of --viewsmith-known", type=paths)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line("markers", "viewsmith: a program that viewsmith checks on a target")
    names = list(dict.fromkeys(config.option.viewsmith_target or config.getini("viewsmith_target")))
    if not names:
        if typed := typed_options(config):
            raise pytest.UsageError(f"{typed[0]} checks nothing without a --viewsmith-target")
        return
    if not _IS_SUPPORTED:
        raise pytest.UsageError(
            f"viewsmith needs pytest 7 or newer to check programs, and this is {pytest.__version__}"
        )
    from viewsmith.pytest_programs import collect_programs

    collect_programs(config, names)
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(NothingComparedGuard(config, names))
