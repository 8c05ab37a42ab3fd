"""Runs one program on a target, each time in a new fork, and holds it against eager."""

from __future__ import annotations

import contextlib
import re
import shlex
import subprocess
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from types import ModuleType
from typing import Any, Protocol

import torch

from viewsmith.command import ToolError
from viewsmith.foreign.forks import Died, Hung, in_fork
from viewsmith.foreign.program import Program
from viewsmith.in_process.compare import Difference
from viewsmith.in_process.graph_check import check_callable, output_name, storages_of
from viewsmith.scratch import scratch_folder
from viewsmith.state.tensors import storage_key
from viewsmith.worker.dynamo import NothingCompiledError
from viewsmith.worker.errors import describe_error, describe_plugin_error
from viewsmith.worker.layers import Layer, pytorch_layer
from viewsmith.worker.pack import run_pack
from viewsmith.worker.settings import Settings
from viewsmith.worker.source import one_addition

WRONG_DATA = ("shape", "value", "input", "storage")
_SHOWN_BY = {"input": "inputs", "storage": "storages", "alias": "aliasing", "layout": "strides"}
_EXCUSED_BY = {"layout": "output-layouts", "alias": "output-aliasing"}
_SECONDS_FOR_EACH_CALL = 2


@dataclass(frozen=True)
class Mismatch:
    kind: str
    text: str
    place: str = ""  # "output[1]", "args[0]" or "gradient of args[0]"
    frame: str = ""  # of an exception

    def is_like(self, other: Mismatch) -> bool:
        is_same_kind = self.kind == other.kind or {self.kind, other.kind} <= set(WRONG_DATA)
        return is_same_kind and self.frame == other.frame


@dataclass(frozen=True)
class Outcome:
    verdict: str  # as `check` names them
    mismatches: tuple[Mismatch, ...] = ()  # worst first
    message: str = ""
    omissions: tuple[str, ...] = ()
    handed_back: bool = False

    def find(self, wanted: Mismatch) -> Mismatch | None:
        alike = (each for each in self.mismatches if each.is_like(wanted))
        return next(alike, None) if self.verdict == "mismatch" else None


class Judge(Protocol):
    def warm_up(self) -> None:
        """Does once what each fork would otherwise do for itself."""

    def cheaper(self) -> Judge | None:
        """A lower layer, in which a failure that it shares is quicker to shrink."""

    def __call__(self, program: Program) -> Outcome: ...


@dataclass(frozen=True)
class TargetJudge:
    layer: Layer
    baseline: Layer | None = None
    timeout: float | None = None
    strict: bool = False

    def warm_up(self) -> None:
        if self.layer.profile.uses_dynamo:
            # A user's backend may crash, so it runs only in forks.
            own = self.layer.is_foreign or self.layer.backend is not None
            run_pack(self._aot_eager() if own else self.layer, [one_addition("cpu")])

    def cheaper(self) -> TargetJudge | None:
        profile = self.layer.profile
        if profile.costly and profile.screen == "torch-aot-eager" and self.baseline is None:
            return replace(self, layer=self._aot_eager())
        return None

    def _aot_eager(self) -> Layer:
        dynamic = self.layer.keywords.get("dynamic", False)
        return pytorch_layer("torch-aot-eager", Settings("torch-aot-eager", dynamic=dynamic))

    def __call__(self, program: Program) -> Outcome:
        outcome = self._try(self.layer, program)
        if self.baseline is None or outcome.verdict != "mismatch":
            return outcome
        theirs = self._try(self.baseline, program).mismatches
        # Where the baseline raises, only a wrong result is worse.
        raises = {each.kind for each in theirs} == {"exception"}
        places = {(each.kind, each.place) for each in theirs}
        own = tuple(each for each in outcome.mismatches if (each.kind, each.place) not in places)
        if own and not (raises and own[0].kind == "exception"):
            return replace(outcome, mismatches=own)
        return replace(outcome, verdict="inherited")

    def _try(self, layer: Layer, program: Program) -> Outcome:
        usual = layer.profile.timeout + _SECONDS_FOR_EACH_CALL * len(program.calls)

        def compare(send: Callable[[Outcome], None]) -> None:
            send(self._compare(layer, program))

        try:
            (outcome,) = in_fork(compare, self.timeout or usual, with_group=False)
        except Died as error:
            return Outcome("mismatch", (Mismatch("crash", f"the target died: {error}"),))
        except Hung as error:
            return Outcome("mismatch", (Mismatch("hang", f"the target gave {error}"),))
        return outcome

    def _compare(self, layer: Layer, program: Program) -> Outcome:
        raised: list[BaseException] = []
        with program.parts().loaded() as module, contextlib.ExitStack() as held:
            made: list[Callable[..., Any]] = []

            def compiled(*arguments: torch.Tensor) -> Any:
                made.append(made[0] if made else layer.wrap(module.forward, module.inputs, held))
                return made[0](*arguments)

            held.enter_context(torch.enable_grad())
            if layer.backend:
                layer.backend.forget()
            try:
                judgement = check_callable(module.forward, compiled, module.inputs())
            except Exception as error:
                return Outcome("error", message=f"eager raises {error!r:.300}")
            except BaseException as error:  # a compiler's sys.exit()
                raised.append(error)
            else:
                excused = self._excused_views(layer, module, judgement.differences)
        if error_raised := (raised[0] if raised else judgement.error):
            return self._for_error(layer, error_raised)
        mismatches = tuple(
            Mismatch(each.kind, each.text, each.name)
            for each in judgement.differences
            if self._counts(layer, each.kind) and each not in excused
        )
        omissions = tuple(judgement.omissions)
        if mismatches:
            return Outcome("mismatch", mismatches, omissions=omissions)
        if layer.backend and layer.backend.handed_back:
            why = "the backend handed the graph back unchanged"
            return Outcome("unsupported", message=why, handed_back=True)
        return Outcome("pass", omissions=omissions)

    def _excused_views(
        self, layer: Layer, module: ModuleType, differences: Sequence[Difference]
    ) -> list[Difference]:
        """A target may give other strides to a view of memory that the caller did not pass."""
        layouts = [each for each in differences if each.kind == "layout"]
        if not layouts or self.strict or "strides-of-new-views" not in layer.profile.excuses:
            return []
        arguments = module.inputs()
        passed = storages_of(arguments)
        views = {
            output_name(position)
            for position, each in enumerate(module.forward(*arguments))
            if each._base is not None and storage_key(each) not in passed
        }
        return [each for each in layouts if each.name in views]

    def _counts(self, layer: Layer, kind: str) -> bool:
        profile = layer.profile
        is_shown = kind not in _SHOWN_BY or _SHOWN_BY[kind] in profile.shows
        return is_shown and (self.strict or _EXCUSED_BY.get(kind) not in profile.excuses)

    def _for_error(self, layer: Layer, error: BaseException) -> Outcome:
        if isinstance(error, NothingCompiledError):
            return Outcome("unsupported", message=str(error))
        backend, refusals = layer.backend, layer.profile.refusals
        if layer.is_plugin:
            answer = describe_plugin_error(error, refusals)
        else:
            answer = describe_error((backend and backend.raised) or error, backend is not None)
        message = answer["message"]
        if answer["status"] == "trouble" or answer.get("exhausted"):
            raise ToolError(message)
        if answer["status"] == "unsupported":
            return Outcome("unsupported", message=message)
        may_refuse = not self.strict and (layer.is_plugin or not answer.get("by_backend"))
        if may_refuse and any(words in message for words in refusals):
            return Outcome("refused", message=message.partition("\n")[0])
        text = "eager runs this, but the target raised " + re.sub(r"\s+", " ", message)[:400]
        return Outcome("mismatch", (Mismatch("exception", text, frame=answer.get("frame", "")),))


@dataclass(frozen=True)
class CommandJudge:
    """A shell command gets a candidate's path, and exits 0 while that still fails."""

    command: str
    file_name: str
    timeout: float

    def warm_up(self) -> None:
        pass

    def cheaper(self) -> None:
        return None

    def __call__(self, program: Program) -> Outcome:
        with scratch_folder() as folder:
            path = Path(folder, self.file_name)
            program.save(path)

            def run(send: Callable[[int], None]) -> None:
                line = f"{self.command} {shlex.quote(str(path))}"
                send(subprocess.run(line, shell=True, check=False).returncode)

            try:
                (status,) = in_fork(run, self.timeout, with_group=True)
            except (Died, Hung) as error:
                return Outcome("pass", message=f"the command gave {error}")
        if status != 0:
            return Outcome("pass", message=f"the command exited with status {status}")
        return Outcome("mismatch", (Mismatch("test", "the command exits 0"),))
