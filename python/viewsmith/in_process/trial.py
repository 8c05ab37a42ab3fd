"""Runs a function eagerly and compiled, each time from the same state."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence

import torch
from torch.utils import _pytree as pytree

from viewsmith.command import InputError
from viewsmith.in_process.ambient import Modes, RandomState
from viewsmith.in_process.copies import SavedMemory, changed_slots, copy_call, is_array
from viewsmith.in_process.gradients import Backward
from viewsmith.in_process.observation import Memory, Observation, Seen, see, see_gradients
from viewsmith.in_process.precision import Precision
from viewsmith.in_process.probe import Probe
from viewsmith.state.reach import VALUES, Reach, Surroundings
from viewsmith.state.tensors import has_memory, is_plain, layout_of, storage_key
from viewsmith.unchecked import some_of

Function = Callable[..., object]


def _require_plain_arguments(fn: Function, args: Sequence[object]) -> None:
    leaves = {"self": getattr(fn, "__self__", fn)}
    for path, leaf in pytree.tree_flatten_with_path(list(map(_unless_cyclic, args)))[0]:
        leaves["args" + pytree.keystr(path)] = leaf
    for name, leaf in list(leaves.items()):
        if isinstance(leaf, torch.nn.Module):
            leaves |= dict(leaf.named_parameters(name)) | dict(leaf.named_buffers(name))
    for name, leaf in leaves.items():
        if isinstance(leaf, torch.Tensor) and not is_plain(leaf):
            raise InputError(f"{name} is not a plain strided tensor, so its memory cannot be seen")


def _unless_cyclic(argument: object) -> object:
    try:
        pytree.tree_leaves(argument)
    except RecursionError:
        return None
    return argument


class Trial:
    """A call that can be made again and again, and leaves the caller's objects as they were."""

    def __init__(self, fn: Function, args: Sequence[object], gradients: bool = True) -> None:
        if not isinstance(args, tuple | list):
            raise InputError(f"args must be a tuple of arguments, not a {type(args).__name__}")
        _require_plain_arguments(fn, args)
        self.omissions: list[str] = []
        self.is_random = False
        self._fn, self._args = fn, list(args)
        self._world = Surroundings(fn, self._args)
        self._wants_gradients = gradients
        self._ends: list[str] | None = None  # where the first run's backward pass started
        self._saved = SavedMemory()
        self._strays: dict[str, torch.Tensor] = {}  # in use, but in no place that the walk knows
        self._used: set[str] = set()
        self._changed: set[tuple[int, int]] = set()  # the slots that eager writes
        self._new_values: set[str] = set()  # the places in which it leaves another plain value
        self._probe()

    def run(
        self,
        compile: Callable[[Function], Function] | None = None,
        precision: Precision | None = None,
    ) -> Observation:
        known = self._world.objects
        with self._fresh_call(compile is None, precision) as (fn, args, before, strays):
            passed = before.tensors | strays | self._strays
            memory = Memory(passed)
            backward = Backward(passed if self._wants_gradients else {})
            with precision or contextlib.nullcontext():
                result = (compile(fn) if compile else fn)(*args)
            after = Surroundings(fn, args, known)
            outputs = Reach({"output": result}, through=True, known=known, with_globals=False)
            if compile is None and precision is None:
                self._note_eager_run(before, after, outputs)
            inputs = {
                name: leaf
                for name, leaf in (after.leaves | strays | self._strays).items()
                if isinstance(leaf, torch.Tensor) or is_array(leaf) or name in self._new_values
            }
            restored = self._saved.storages
            observation = Observation(
                see(passed, restored),
                see(inputs, restored),
                see(outputs.leaves, restored),
                memory.owners,
                memory.hidden_bytes(),
            )
            ends = backward.ends(outputs.leaves | inputs)
            with precision or contextlib.nullcontext():
                gradients = self._differentiate(backward, ends)
            observation.gradients.update(gradients)
            return observation

    def _differentiate(self, backward: Backward, ends: dict[str, torch.Tensor]) -> dict[str, Seen]:
        is_first = self._ends is None
        self._ends = list(ends) if self._ends is None else self._ends
        if not self._ends:
            return {}
        # What was not copied may have a history that the caller still needs.
        shared = [*self._world.ambient.tensors.values(), *self._strays.values()]
        keeps_graph = any(each.grad_fn is not None for each in shared)
        try:
            found = backward.run({it: ends[it] for it in self._ends if it in ends}, keeps_graph)
        except RuntimeError as error:
            if not is_first:
                raise
            self._ends = []
            self.omissions.append(f"gradients are not checked: eager raises {error!r:.200}")
            return {}
        return see_gradients(found)

    @contextlib.contextmanager
    def _fresh_call(
        self, is_eager: bool, precision: Precision | None = None
    ) -> Iterator[tuple[Function, list[object], Surroundings, dict[str, torch.Tensor]]]:
        """Also gives the tensors that were copied, though the walk does not come to them."""
        known = self._world.objects
        fn, args, copied = copy_call(self._fn, self._args, self._world, precision)
        before = Surroundings(fn, args, known)
        unplaced = [each for each in copied if id(each) not in before.objects]
        strays = {f"hidden tensor {n} of the arguments": it for n, it in enumerate(unplaced, 1)}
        self._saved = SavedMemory()
        self._saved.add(each for each in before.leaves.values() if id(each) in known)
        self._saved.add(self._strays.values())
        random = RandomState()
        try:
            with random.replayed(), Modes.now().entered():
                yield fn, args, before, strays
                self.is_random |= is_eager and random.torch_has_drawn()
        finally:
            self._saved.restore()
            changed = changed_slots(before, known)
            if is_eager:
                self._changed |= changed.keys()
            # What only the compiled run changes is the backend's own, such as a count of its calls.
            for key, slots in changed.items():
                if key in self._changed and slots.write:
                    slots.write(slots.items)

    def _probe(self) -> None:
        """A run of its own, because some operators give other layouts under a mode."""

        def found(operator: str, tensor: torch.Tensor) -> None:
            self._strays[f"hidden tensor {len(self._strays) + 1} (passed to {operator})"] = tensor
            self._saved.add([tensor])

        with self._fresh_call(is_eager=True) as (fn, args, before, strays):
            if _arrangement(before) != _arrangement(self._world):
                self.omissions.append(
                    "the arguments' own way of being copied changes their tensors' layouts or "
                    "aliasing, so both runs had other arguments than were given"
                )
            probe = Probe((before.tensors | strays).values(), found)
            try:
                with probe:
                    fn(*args)
            except Exception as error:  # if the function is at fault, the next run raises too
                self.omissions.append(
                    "tensors that the function does not hold in Python objects are not compared, "
                    f"since it cannot run under a dispatch mode: {error!r}"
                )
            self._used = {name for name, it in before.tensors.items() if id(it) in probe.used}

    def _note_eager_run(self, before: Surroundings, after: Surroundings, outputs: Reach) -> None:
        self._new_values = {
            name
            for name, leaf in after.leaves.items()
            if isinstance(leaf, VALUES)
            and (type(old := before.leaves.get(name, ())) is not type(leaf) or old != leaf)
        }
        used = {name: it for name, it in before.tensors.items() if name in self._used}
        inputs = before.given.tensors | used | self._strays
        made = {name: it for name, it in after.tensors.items() if id(it) not in before.objects}
        tensors = inputs | made | outputs.tensors
        if odd := [name for name, tensor in tensors.items() if not is_plain(tensor)]:
            self.omissions.append(
                f"{some_of(odd)}: not a plain strided tensor, so no more than its size and any "
                "values that it shows are sure to be compared"
            )
        closed = [
            f"{name} (a {type(outputs.leaves[name]).__name__})"
            for name, seen in see(outputs.leaves, ()).items()
            if seen.values is None
            and not isinstance(outputs.leaves[name], torch.Tensor | None)
            and seen.identity not in before.objects
        ]
        if closed:
            self.omissions.append(f"cannot look inside {some_of(closed)}")
        if not tensors and not outputs.leaves:
            self.omissions.append("the function takes no tensor and gives no result")


def _arrangement(world: Surroundings) -> list[object]:
    """Each given tensor's layout, and the first tensor on its storage."""
    first: dict[int, str] = {}
    return [
        (name, layout_of(tensor), first.setdefault(storage_key(tensor), name))
        for name, tensor in world.given.tensors.items()
        if has_memory(tensor) and tensor.numel() > 0
    ]
