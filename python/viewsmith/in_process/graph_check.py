"""Holds a compiled graph against its eager self. Every tensor that it uses is an argument."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from viewsmith.in_process.ambient import Modes, RandomState, without_prints, without_saving_hooks
from viewsmith.in_process.compare import Difference, Tolerance, describe_first
from viewsmith.in_process.gradients import Backward
from viewsmith.in_process.judgement import Judgement, judge
from viewsmith.in_process.observation import Memory, Observation, see, see_gradients
from viewsmith.in_process.precision import Precision
from viewsmith.in_process.replicas import Replicator
from viewsmith.in_process.writes import WriteLog
from viewsmith.state.tensors import is_plain, only_tensors, same_bytes, storage_key
from viewsmith.unchecked import some_of

Function = Callable[..., Any]


def check_callable(
    eager: Function, compiled: Function, args: Sequence[Any], *, gradients: bool = True
) -> Judgement:
    """Runs both on copies of `args`, which are tensors and plain values. Raises what eager does."""
    return EagerRun(eager, args, gradients=gradients).judge_on_copies(compiled)


def exception_difference(error: BaseException) -> Difference:
    lines = f"{type(error).__name__}: {error}".strip().splitlines()
    return Difference("exception", "", f"eager runs this, but the backend raised {lines[0]:.300}")


def argument_name(position: int) -> str:
    return f"args[{position}]"


def output_name(position: int) -> str:
    return f"output[{position}]"


def named_results(args: Sequence[Any], returned: object) -> dict[str, Any]:
    return _outputs(returned) | _named(args)


def storages_of(args: Sequence[Any]) -> dict[int, torch.UntypedStorage]:
    return {storage_key(each): each.untyped_storage() for each in only_tensors(args)}


class Observer:
    """Is made before a call, and sees its arguments and results afterwards."""

    def __init__(self, args: Sequence[Any]) -> None:
        self.arguments = _named(args)
        self._memory = Memory(self.arguments)

    def observe(self, returned: object) -> Observation:
        inputs, outputs = see(self.arguments, ()), see(_outputs(returned), ())
        return Observation({}, inputs, outputs, self._memory.owners, self._memory.hidden_bytes())


class EagerRun:
    """One call, made eagerly on copies. It can be made again after the arguments have changed."""

    def __init__(
        self,
        eager: Function,
        args: Sequence[Any],
        *,
        gradients: bool = False,
        tolerance: Tolerance | None = None,
    ) -> None:
        self.modes = Modes.now()
        self.is_random = False
        self.omissions: list[str] = []
        self._eager, self._tolerance = eager, tolerance or Tolerance()
        self._random = RandomState()
        self.differentiable: list[str] = []  # the outputs and arguments that got a history
        self._has_gradients = False
        replicator = Replicator()
        copies = replicator.copy_all(args)
        tensors = only_tensors(copies)
        versions = [None if each.is_inference() else each._version for each in tensors]
        with self.undisturbed():
            expected = self._run_first(copies, gradients)
        keeper = Replicator()  # what eager has not written needs no second copy
        for key, storage in storages_of(args).items():
            if same_bytes(storage, replicator.storages[key]):
                keeper.storages[key] = replicator.storages[key]
        unwritten = set(keeper.storages) - {
            storage_key(original)
            for original, copy, version in zip(only_tensors(args), tensors, versions, strict=True)
            if copy.is_inference() or copy._version != version
        }
        self.arguments = keeper.copy_all(args)  # as they were before the call
        self.expected = dataclasses.replace(
            expected,
            unwritten={name for name, it in _named(args).items() if storage_key(it) in unwritten},
        )

    def judge(self, actual: Observation) -> Judgement:
        """A backend may draw other random numbers, which no precision accounts for."""
        rerun = None if self.is_random else functools.partial(self._run_again, self._eager)
        judgement = judge(self.expected, actual, rerun, self._tolerance)
        differences = judgement.differences or self._stray_writes(actual)
        return Judgement(differences, self.omissions + judgement.omissions)

    def judge_on_copies(self, compiled: Function) -> Judgement:
        try:
            actual = self._run_again(compiled)
        except Exception as error:
            return Judgement([exception_difference(error)], error=error)
        return self.judge(actual)

    def forget_results(self) -> None:
        self.expected = Observation({}, {}, {}, {}, {})

    def _stray_writes(self, actual: Observation) -> list[Difference]:
        """Changes within the tolerance, to elements of a written argument that nothing writes."""
        before, suspects = _named(self.arguments), {}
        for name, seen in self.expected.inputs.items():
            want, have = seen.values, actual.inputs[name].values
            is_comparable = want is not None and want.shape == before[name].shape
            if name in self.expected.unwritten or not is_comparable:
                continue
            if (wrong := (want == before[name]) & (want != have)).any():
                suspects[name] = want, have, wrong
        if not suspects:
            return []
        copies = _named(args := Replicator().copy_all(self.arguments))
        found = []
        # Where it fails, as for a resized argument, the tolerance has decided.
        with self.undisturbed(), contextlib.suppress(RuntimeError, KeyError):
            with WriteLog(copies[name] for name in suspects) as log:
                self._eager(*args)
            for name, (want, have, wrong) in suspects.items():
                if (stray := wrong & log.untouched(copies[name])).any():
                    found.append(
                        Difference("input", name, name + describe_first(want, have, stray))
                    )
        return found

    def _run_first(self, copies: list[Any], gradients: bool) -> Observation:
        observer = Observer(copies)
        backward = Backward(observer.arguments)
        returned = self._eager(*copies)
        self.is_random = self._random.torch_has_drawn()
        results, observation = _outputs(returned), observer.observe(returned)
        if odd := [name for name, it in results.items() if only_tensors([it]) and not is_plain(it)]:
            self.omissions.append(f"{some_of(odd)}: no plain tensor, so its memory is not seen")
        ends = backward.ends(results | observer.arguments)
        self.differentiable = list(ends)
        if gradients and ends:
            try:
                observation.gradients.update(see_gradients(backward.run(ends)))
                self._has_gradients = True
            except Exception as error:
                self.omissions.append(f"gradients: eager's backward raises {error!r:.200}")
        return observation

    def _run_again(self, function: Function, precision: Precision | None = None) -> Observation:
        copies = Replicator(precision).copy_all(self.arguments)
        with self.undisturbed():
            observer = Observer(copies)
            backward = Backward(observer.arguments if self._has_gradients else {})
            with precision or contextlib.nullcontext():
                returned = function(*copies)
            observation = observer.observe(returned)
            ends = backward.ends(named_results(copies, returned))
            with precision or contextlib.nullcontext():
                gradients = backward.run({it: ends[it] for it in self.differentiable if it in ends})
        observation.gradients.update(see_gradients(gradients))
        return observation

    @contextlib.contextmanager
    def undisturbed(self) -> Iterator[None]:
        """Every run starts alike, and the caller notices none."""
        with (
            self._random.replayed(),
            self.modes.entered(),
            without_saving_hooks(),
            warnings.catch_warnings(),
            without_prints(),
        ):
            warnings.simplefilter("ignore")
            yield


def _outputs(returned: object) -> dict[str, Any]:
    return {output_name(n): leaf for n, leaf in enumerate(pytree.tree_leaves(returned))}


def _named(args: Sequence[Any]) -> dict[str, torch.Tensor]:
    return {argument_name(n): it for n, it in enumerate(args) if isinstance(it, torch.Tensor)}
