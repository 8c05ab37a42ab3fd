"""Decides which calls of which graphs are checked, and keeps out of the script's way."""

from __future__ import annotations

import contextlib
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from typing import Any

import torch

from viewsmith.capturing.sources import current_line
from viewsmith.in_process.ambient import has_saving_hooks
from viewsmith.in_process.compare import Tolerance
from viewsmith.in_process.graph_check import storages_of
from viewsmith.state.reach import VALUES
from viewsmith.state.tensors import is_plain
from viewsmith.watching import graphs
from viewsmith.watching.backends import NamedBackend
from viewsmith.watching.check import Check, Subject
from viewsmith.watching.report import Failure, Limits, Report
from viewsmith.worker.backend import WatchedBackend

Function = Callable[..., Any]

_own = threading.local()


@contextlib.contextmanager
def unwatched() -> Iterator[None]:
    """What this thread compiles and runs in the block is not the user's code."""
    before, _own.is_working = _is_unwatched(), True
    try:
        yield
    finally:
        _own.is_working = before


def _is_unwatched() -> bool:
    return getattr(_own, "is_working", False)


class Watcher:
    """`compile` is the hook for `intercepting`. Call `finish` when the watched code has ended."""

    def __init__(self, report: Report, limits: Limits, tolerance: Tolerance | None = None) -> None:
        self.report, self.limits, self.tolerance = report, limits, tolerance
        self.is_finished = False
        self._graphs: list[_WatchedGraph] = []

    def compile(self, backend: Any, call: Function, module: Any, examples: list[Any]) -> Function:
        if _is_unwatched():
            return call(module, examples)
        self.report.graphs += 1
        graph = _WatchedGraph(self, self.report.graphs)
        with graph.working():
            graph.take(module, backend)
        observed = WatchedBackend(call)
        try:
            compiled = observed(module, examples)
        except Exception as error:
            graph.note_failed_compile(error, examples)
            raise
        if observed.handed_back:
            graph.omit("the backend handed it back to eager unchanged")
            return compiled
        self._graphs.append(graph)
        return graph.watching(compiled)

    def finish(self, all_gradients: bool = False) -> None:
        """Without `all_gradients`, only those are checked that a backward pass has asked for."""
        self.is_finished = True
        for graph in self._graphs:
            graph.is_backward_due |= all_gradients
        self.check_due_gradients()
        for graph in self._graphs:
            if graph.waiting:
                graph.omit("its gradients, since no backward pass came through it")
                graph.waiting = None

    def check_due_gradients(self) -> None:
        for graph in self._graphs:
            if graph.is_backward_due and (check := graph.waiting):
                graph.waiting = None
                with graph.working():
                    check.compare_gradients()
                    graph.book(check)

    def bytes_held(self) -> int:
        kept = [each.arguments for each in self.report.failures]
        kept += [graph.waiting.arguments for graph in self._graphs if graph.waiting]
        return sum(map(_bytes_of, kept))


class _WatchedGraph:
    def __init__(self, watcher: Watcher, number: int) -> None:
        self.waiting: Check | None = None  # for a backward pass, to have its gradients checked
        self.is_backward_due = False
        self._watcher, self._number = watcher, number
        self._name = f"graph {number}"
        self._subject: Subject | None = None  # None if it cannot be checked, or has failed
        self._held: list[torch.Tensor] = []
        self._seen: set[Hashable] = set()
        self._checks: Counter[Hashable] = Counter()  # by aliasing

    def omit(self, what: str) -> None:
        self._watcher.report.omit(f"{self._name}: {what}")

    @contextlib.contextmanager
    def working(self) -> Iterator[None]:
        """Whatever goes wrong in a check is listed, and never reaches the script."""
        try:
            with unwatched():
                yield
        except Exception as error:
            cause = f"{type(error).__name__}: {error}".strip().splitlines()[0]
            self.omit(f"a check could not be made: {cause:.300}")
        except BaseException:
            self.omit("a check was interrupted")
            raise

    def take(self, module: Any, backend: Any) -> None:
        graph = graphs.copy_graph(module)
        if line := graphs.first_line(graph) or current_line():
            self._name += f" ({line})"
        named = NamedBackend.unwrap(backend)
        self._watcher.report.backend = named.backend
        self._held = graphs.lift_tensors(graph)
        if obstacle := graphs.obstacle(graph):
            self.omit(obstacle)
        else:
            sources = graphs.argument_sources(module)
            self._subject = Subject(graph, backend, named, line, sources)

    def note_failed_compile(self, error: Exception, examples: list[Any]) -> None:
        errors = torch._dynamo.exc
        if isinstance(error, errors.RestartAnalysis):  # Dynamo traces again, and comes back
            self._watcher.report.graphs -= 1
        elif isinstance(error, errors.SkipFrame | errors.Unsupported):
            self.omit("the backend gave up on it, and Dynamo left it to eager")
        elif check := self._begin([_as_plain_value(each) for each in examples]):
            with self.working():
                check.note_exception(error)
                self.book(check)

    def watching(self, compiled: Function) -> Function:
        def call(*args: Any) -> Any:
            if self._subject and not self._watcher.is_finished:
                return self._call(compiled, args)
            return compiled(*args)

        return call

    def _call(self, compiled: Function, args: tuple[Any, ...]) -> Any:
        if _is_unwatched():
            return compiled(*args)
        check = self._begin(args) if self._is_new(args) else None
        try:
            returned = compiled(*args)
        except Exception as error:
            if check:
                with self.working():
                    check.note_exception(error, None if self._held else compiled)
                    self.book(check)
            raise
        if check:
            with self.working():
                check.compare_forward(returned, compiled)
                self.book(check)
                self._await_backward(check)
        if self.waiting and not self.is_backward_due:
            with self.working():
                self.waiting.on_backward(args, returned, self._note_backward)
        return returned

    def _is_new(self, args: Sequence[Any]) -> bool:
        try:
            aliasing, layouts = _arrangement(args)
            if (aliasing, layouts) in self._seen:
                return False
        except (RuntimeError, TypeError):  # it has no storage or strides; the check will say so
            return True
        if self._checks[aliasing] >= (most := self._watcher.limits.checks):
            self.omit(f"calls with other sizes or layouts than its first {most} (--max-checks)")
            return False
        self._seen.add((aliasing, layouts))
        self._checks[aliasing] += 1
        return True

    def _begin(self, args: Sequence[Any]) -> Check | None:
        if not has_saving_hooks() and torch._C._current_graph_task_id() == -1:
            self._watcher.check_due_gradients()
        args = [*args, *self._held]
        with self.working():
            if odd := [it for it in args if not (is_plain(it) or isinstance(it, VALUES))]:
                self.omit(f"it takes a {_describe(odd[0])}, which cannot be copied and compared")
                self._subject = None
            elif self._subject and self._has_room_for(args):
                return Check(self._subject, args, self._watcher.tolerance)
        return None

    def _has_room_for(self, args: Sequence[Any]) -> bool:
        needed = _bytes_of(args) + self._watcher.bytes_held()
        if needed > (limit := self._watcher.limits.copy_bytes):
            self.omit(f"copies would take {needed:,} bytes; the limit is {limit:,} (--max-bytes)")
        return needed <= limit

    def _await_backward(self, check: Check) -> None:
        if not (self._subject and check.has_gradients):
            return
        if self._held or self._subject.backend.reuses_memory:
            self.omit("its gradients, since the compiled graph cannot be run on copies")
        elif self.waiting:
            self.omit("its gradients for other sizes or layouts, before the first backward pass")
        else:
            self.waiting, self.is_backward_due = check, False
            check.let_go()

    def _note_backward(self) -> None:
        self.is_backward_due = True

    def book(self, check: Check) -> None:
        report = self._watcher.report
        for omission in check.omissions:
            self.omit(omission)
        if check.is_compared and self._number not in report.compared:
            report.compared.add(self._number)
            report.on_compared()
        if failure := check.failure:
            self._subject = self.waiting = None
            report.failed.add(self._number)
            if _gist(failure) not in map(_gist, report.failures):
                report.failures.append(failure)
                report.on_failure(failure)


def _arrangement(args: Sequence[Any]) -> tuple[Hashable, Hashable]:
    """Which arguments share a storage, and their layouts. This is all that most calls pay."""
    first: dict[int, int] = {}
    aliasing, layouts = [], []
    for position, each in enumerate(args):
        if isinstance(each, torch.Tensor):
            aliasing.append(first.setdefault(torch._C._storage_address(each), position))
            layouts.append((each.shape, each.stride(), each.storage_offset()))
    return tuple(aliasing), (*layouts, *(each for each in args if type(each) is int))


def _gist(failure: Failure) -> Hashable:
    """The same for a graph that was compiled again, as for other sizes."""
    return failure.differences[0].kind, tuple(failure.source_lines) or id(failure)


def _bytes_of(args: Sequence[Any]) -> int:
    return sum(storage.nbytes() for storage in storages_of(args).values())


def _as_plain_value(example: Any) -> Any:
    is_symbolic = isinstance(example, torch.SymInt | torch.SymFloat | torch.SymBool)
    return example.node.hint if is_symbolic else example


def _describe(value: Any) -> str:
    if type(value) in (torch.Tensor, torch.nn.Parameter):
        return "sparse, nested, quantized or meta tensor"
    return type(value).__name__
