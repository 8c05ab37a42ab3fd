"""One call of a function under torch.compile: `assert_matches_eager`, and `minimize` of a call."""

from __future__ import annotations

import contextlib
import inspect
import os
import pkgutil
import shlex
import sys
from collections.abc import Callable, Collection, Sequence
from typing import Any

import torch

from viewsmith.capturing.sources import spell_line
from viewsmith.command import InputError, PathLike
from viewsmith.in_process.compare import KINDS, Difference, Tolerance
from viewsmith.in_process.judgement import Judgement, judge
from viewsmith.in_process.trial import Trial
from viewsmith.results import Watched
from viewsmith.target import Backend
from viewsmith.watching.report import Limits
from viewsmith.watching.session import Session
from viewsmith.worker.backend import WatchedBackend
from viewsmith.worker.dynamo import NothingCompiledError, requiring_a_graph

Function = Callable[..., object]

_IGNORABLE = tuple(kind for kind in KINDS if kind != "exception")
_MOST_LINES = 3


class Compiler:
    """Compiles afresh each time, and never falls back to eager for an error."""

    def __init__(self, backend: Backend, **keywords: Any) -> None:
        if isinstance(backend, str) and ":" in backend:
            backend = pkgutil.resolve_name(backend)
        if backend != "inductor":  # to which torch.compile gives a treatment of its own
            backend = WatchedBackend(torch._dynamo.lookup_backend(backend))
        self._backend, self._keywords = backend, keywords

    @property
    def handed_back(self) -> bool:
        return isinstance(self._backend, WatchedBackend) and self._backend.handed_back

    def __call__(self, function: Function) -> Function:
        torch.compiler.reset()
        compiled = torch.compile(function, backend=self._backend, **self._keywords)
        # With graph breaks, the function's own frame need not hold a graph.
        compiled = requiring_a_graph(compiled, function=None)
        return torch._dynamo.config.patch(suppress_errors=False)(compiled)


def compare_with_eager(
    fn: Function,
    args: Sequence[object],
    compiler: Compiler,
    tolerance: Tolerance,
    ignore: Collection[str],
) -> tuple[list[str], list[str]]:
    """The lines of a failure, if there is one, and a line for each thing that was not compared."""
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := ignored - set(_IGNORABLE):
        raise InputError(f"cannot ignore {min(unknown)!r}; the kinds are {', '.join(_IGNORABLE)}")

    def counted(judgement: Judgement) -> list[Difference]:
        trial.omissions += judgement.omissions
        return [each for each in judgement.differences if each.kind not in ignored]

    trial = Trial(fn, args, gradients="gradient" not in ignored)
    eager = trial.run()
    if ignored | (set() if eager.gradients else {"gradient"}) == set(_IGNORABLE):
        trial.omissions.append("every kind of difference is ignored, so nothing is compared")
    try:
        actual = trial.run(compiler)
    except NothingCompiledError as error:
        raise InputError(f"{error}, so there is nothing to compare") from error
    if compiler.handed_back:
        trial.omissions.append(
            "the backend handed the graph back unchanged, so eager was compared with eager"
        )
    found = counted(judge(eager, actual, None, tolerance))
    if found and (unsteady := counted(judge(eager, trial.run(), None, tolerance))):
        raise InputError(
            "the function differs from itself between two eager runs, so the backend cannot be "
            f"judged; pass any state as arguments ({unsteady[0]})"
        )
    if found and not trial.is_random:
        found = counted(judge(eager, actual, lambda it: trial.run(precision=it), tolerance))
    if not found:
        return [], list(dict.fromkeys(trial.omissions))
    report = watch_call(lambda: trial.run(compiler), tolerance=tolerance).report
    if trial.is_random:  # the backend may draw other numbers, so only its graphs can be judged
        if report.shortfall:
            raise InputError(f"the function draws random numbers, and {report.shortfall}")
        graphs = [difference for each in report.failures for difference in each.differences]
        found = counted(Judgement(graphs, report.unchecked))
    lines = [line for failure in report.failures for line in failure.source_lines]
    advice = _advice(lines[:_MOST_LINES] or _definition(fn), bool(report.failures))
    return [*map(str, found), *advice] if found else [], list(dict.fromkeys(trial.omissions))


def watch_call(
    call: Callable[[], object], limits: Limits | None = None, tolerance: Tolerance | None = None
) -> Session:
    """Passes on what the call raises, unless that is a finding."""
    with Session(limits, tolerance, all_gradients=True) as session:
        try:
            call()
        except NothingCompiledError:
            pass
        except Exception:
            if not session.report.failures:
                raise
    return session


def minimize_call(
    fn: Function, args: Sequence[object], compiler: Compiler, limits: Limits, out: PathLike | None
) -> Watched:
    trial = Trial(fn, args, gradients=False)  # the session checks them, graph by graph
    trial.run()  # so that what eager raises is not taken for the backend's
    return minimal_findings(watch_call(lambda: trial.run(compiler), limits), out)


def minimal_findings(session: Session, out: PathLike | None) -> Watched:
    """Raises InputError unless the first has a program."""
    if not (report := session.report).failures:
        why = report.shortfall or "no graph differs from eager"
        unchecked = (f"unchecked: {each}" for each in report.unchecked)
        raise InputError("\n  ".join([f"{why}; there is nothing to minimize", *unchecked]))
    watched = session.conclude(out)
    if not watched.findings[0].program:
        raise InputError(f"it differs from eager, but cannot be written as a program:\n{watched}")
    return watched


def _advice(source_lines: list[str], is_in_a_graph: bool) -> list[str]:
    lines = [f"at {line}" for line in source_lines]
    if not is_in_a_graph:
        return [
            *lines,
            "`viewsmith watch` finds no difference in its graphs, so it cannot shrink this one. "
            "It is in strides, or in how Dynamo read the function",
        ]
    command = _watching_command()
    call = "viewsmith.minimize(fn, args, backend=...)"
    return [*lines, f"to shrink it, call {call}" + (f", or run: {command}" if command else "")]


def _watching_command() -> str:
    """Runs this process, or only its current test, again. It is empty at a prompt."""
    main = sys.modules.get("__main__")
    if test := os.environ.get("PYTEST_CURRENT_TEST"):
        script = ["-m", "pytest", test.rpartition(" ")[0]]
    elif spec := getattr(main, "__spec__", None):
        script = ["-m", spec.name.removesuffix(".__main__"), *sys.argv[1:]]
    elif os.path.isfile(path := getattr(main, "__file__", "")):
        script = [path, *sys.argv[1:]]
    else:
        return ""
    return shlex.join(["viewsmith", "watch", "--python", sys.executable, *script])


def _definition(fn: Function) -> list[str]:
    with contextlib.suppress(AttributeError, ValueError):
        code = inspect.unwrap(getattr(fn, "forward", fn)).__code__
        return [spell_line(code.co_filename, code.co_firstlineno)]
    return []
