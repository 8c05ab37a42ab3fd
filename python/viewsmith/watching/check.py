"""Checks one call of one graph."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from torch import fx

from viewsmith.in_process.ambient import RandomState, without_saving_hooks
from viewsmith.in_process.compare import Difference, Tolerance
from viewsmith.in_process.graph_check import EagerRun, Observer, exception_difference, named_results
from viewsmith.in_process.judgement import Judgement
from viewsmith.in_process.replicas import Replicator
from viewsmith.targets.promises import PROFILES
from viewsmith.unchecked import some_of
from viewsmith.watching import graphs
from viewsmith.watching.backends import NamedBackend
from viewsmith.watching.report import Failure
from viewsmith.watching.stand_ins import without_randomness
from viewsmith.worker.resources import looks_exhausted

Function = Callable[..., Any]


@dataclass(frozen=True)
class Subject:
    graph: fx.GraphModule
    compile: Function  # the backend, as Dynamo calls it
    backend: NamedBackend
    line: str  # its first in the user's code, or else the one that called it
    sources: dict[str, str]  # by the name of an argument

    def in_users_words(self, text: str) -> str:
        return re.sub(r"args\[\d+\]", lambda name: self.sources.get(name[0], name[0]), text)


class Check:
    """Is made before the script's own call, whose results it then judges."""

    def __init__(self, subject: Subject, args: Sequence[Any], tolerance: Tolerance | None) -> None:
        self.failure: Failure | None = None
        self.omissions: list[str] = []
        self.is_compared = False
        self._subject, self._tolerance = subject, tolerance
        self._run = EagerRun(subject.graph.forward, args, tolerance=tolerance)
        self._observer = Observer(args)
        self._compiled: Function = subject.graph
        self._differentiable = self._run.differentiable

    @property
    def arguments(self) -> list[Any]:
        return self._run.arguments

    @property
    def has_gradients(self) -> bool:
        return bool(self._differentiable)

    def compare_forward(self, returned: object, compiled: Function) -> None:
        self._compiled = compiled
        self._conclude(self._run.judge(self._observer.observe(returned)), gradients=False)

    def let_go(self) -> None:
        """Of the script's tensors, and of all but the copies that the gradients need."""
        self._observer = Observer([])
        self._run.forget_results()

    def on_backward(self, args: Sequence[Any], returned: object, then: Callable[[], None]) -> None:
        """Calls `then` if the script differentiates this call."""
        results = named_results(args, returned)
        for name in self._differentiable:
            for tensor in (results[name], results[name]._base):
                if tensor is not None and tensor.grad_fn is not None:
                    tensor.grad_fn.register_prehook(lambda _: then())

    def compare_gradients(self) -> None:
        """On copies on both sides, so that the script's own gradients stay as they are."""
        with self._run.modes.entered():
            self._conclude(self._judge_on_copies(self.arguments, gradients=True), gradients=True)

    def note_exception(self, error: Exception, compiled: Function | None = None) -> None:
        """With `compiled`, it must come again: a signal's handler, say, is not the backend."""
        if compiled and not self._run.judge_on_copies(compiled).error:
            self.omissions.append(f"a call raised {type(error).__name__}, but only once")
        else:
            self._conclude(Judgement([exception_difference(error)], error=error), gradients=False)

    def _judge_on_copies(self, args: Sequence[Any], gradients: bool) -> Judgement:
        graph = self._subject.graph
        self._run = EagerRun(graph.forward, args, gradients=gradients, tolerance=self._tolerance)
        return self._run.judge_on_copies(self._compiled)

    def _conclude(self, judgement: Judgement, gradients: bool) -> None:
        found = self._without_free_strides(judgement.differences)
        if judgement.error and (excuse := _excuse(judgement.error)):
            self.omissions.append(f"{excuse}: {found[0].text}")
            return
        if found and self._run.is_random and not judgement.error:
            self._conclude_with_stand_ins(found, gradients)
            return
        self.omissions += map(self._subject.in_users_words, judgement.omissions)
        self.is_compared = True
        if found:
            self._fail(found)

    def _conclude_with_stand_ins(self, found: list[Difference], gradients: bool) -> None:
        """The backend drew other numbers, or is wrong. A graph that draws none tells which."""
        if all(each.kind != "shape" for each in found) and (
            certain := [each for each in found if each.kind in ("alias", "storage")]
        ):
            self.is_compared = True
            self._fail(certain)
            return
        try:
            with RandomState().replayed(), self._run.modes.entered(), without_saving_hooks():
                graph, args = without_randomness(self._subject.graph, self.arguments)
                examples = Replicator().copy_all(args)
                self._compiled = self._subject.compile(graphs.copy_graph(graph), examples)
        except Exception as error:
            raise NotImplementedError(f"its values hang on random numbers, and {error}") from error
        self._subject = replace(self._subject, graph=graph)
        with self._run.modes.entered():
            judgement = self._judge_on_copies(args, gradients)
        if self._run.is_random:
            raise NotImplementedError("its values hang on random numbers")
        self.omissions.append("its random numbers; the rest was checked with stand-ins for them")
        self._conclude(judgement, gradients)

    def _without_free_strides(self, differences: list[Difference]) -> list[Difference]:
        """Compilers choose the strides of a result that lies in memory of its own."""
        outputs, owners = self._run.expected.outputs, self._run.expected.owners
        free = [
            each
            for each in differences
            if each.kind == "layout" and each.name in outputs
            if outputs[each.name].storage not in owners
        ]
        if free:
            names = some_of([each.name for each in free])
            self.omissions.append(f"the strides of {names}, which differ but are not promised")
        return [each for each in differences if each not in free]

    def _fail(self, differences: list[Difference]) -> None:
        graph, run = self._subject.graph, self._run
        with run.undisturbed():
            lines = graphs.lines_behind(graph, run.arguments, [each.name for each in differences])
        lines = lines or list(filter(None, [self._subject.line]))
        backend, reword = self._subject.backend, self._subject.in_users_words
        differences = [replace(each, text=reword(each.text)) for each in differences]
        self.failure = Failure(graph, run.arguments, run.modes, backend, differences, lines)


def _excuse(error: BaseException) -> str:
    """Why the exception is no bug of the backend's, or ""."""
    if looks_exhausted(error) or "InvalidCxxCompiler" in str(error):
        return "the machine lacks something"
    is_refusal = any(words in str(error) for words in PROFILES["torch-aot-eager"].refusals)
    return "PyTorch refuses it on purpose" if is_refusal else ""
