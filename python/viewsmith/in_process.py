"""Holds any function under torch.compile against eager PyTorch, in this process.

The function need not be a program, so eager stands in for the reference.
"""

from __future__ import annotations

import copy
import pkgutil
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree

from viewsmith.command import InputError
from viewsmith.target import Backend
from viewsmith.worker.layers import compile_whole

Function = Callable[..., object]
Named = dict[str, Any]

KINDS = ("shape", "value", "input", "storage", "alias", "layout")


def compare_with_eager(
    fn: Function,
    args: Sequence[object],
    backend: Backend,
    dynamic: bool,
    rtol: float | None,
    atol: float | None,
    ignore: Collection[str],
) -> list[str]:
    """A line for each difference, worst first."""
    if not isinstance(args, tuple | list):
        raise InputError(f"args must be a tuple of arguments, not a {type(args).__name__}")
    ignored = {ignore} if isinstance(ignore, str) else set(ignore)
    if unknown := ignored - set(KINDS):
        raise InputError(f"cannot ignore {min(unknown)!r}; the kinds are {', '.join(KINDS)}")

    def differences(expected: _Run, actual: _Run) -> list[str]:
        found = sorted(_compare(expected, actual, rtol, atol), key=lambda it: KINDS.index(it[0]))
        return [f"{kind}: {sentence}" for kind, sentence in found if kind not in ignored]

    if isinstance(backend, str) and ":" in backend:
        backend = pkgutil.resolve_name(backend)
    eager = _Run(fn, args, lambda function: function)
    found = differences(eager, _Run(fn, args, lambda it: compile_whole(it, backend, dynamic)))
    if found and (unsteady := differences(eager, _Run(fn, args, lambda function: function))):
        raise InputError(
            "the function differs from itself between two eager runs, so the backend cannot be "
            f"judged; pass any state or random numbers as arguments ({unsteady[0]})"
        )
    return found


class _Run:
    """One call on copies of the function and its arguments, and all that the caller then sees."""

    def __init__(
        self, fn: Function, args: Sequence[object], wrap: Callable[[Function], Function]
    ) -> None:
        memo: dict[Any, Any] = {}
        for tensor in _input_tensors(fn, args).values():
            _replicate(tensor, memo)
        fn, args = copy.deepcopy((fn, args), memo)
        before = _input_tensors(fn, args)
        self.memory = _Memory(before)
        result = wrap(fn)(*args)
        self.inputs = before | _input_tensors(fn, args)  # a module may have rebound a buffer
        self.outputs = _leaves("output", result)


class _Memory:
    """The caller's storages, which a call may take away from the tensors that were on them."""

    def __init__(self, tensors: Named) -> None:
        self.storages: dict[str, torch.UntypedStorage] = {}  # by the first tensor on each
        self._hidden: dict[str, torch.Tensor] = {}  # true for each byte outside every tensor
        owners: dict[int, str] = {}
        for name, tensor in tensors.items():
            storage, width = tensor.untyped_storage(), tensor.element_size()
            owner = owners.setdefault(storage._cdata, name)
            if owner == name:
                self.storages[name] = storage
                self._hidden[name] = torch.ones(storage.nbytes(), dtype=torch.bool)
            strides = [stride * width for stride in tensor.stride()]
            self._hidden[owner].as_strided(
                [*tensor.shape, width], [*strides, 1], tensor.storage_offset() * width
            ).fill_(False)

    def hidden_bytes(self, owner: str) -> torch.Tensor:
        """The storage as it is now, with -1 for each byte that a tensor showed or that is gone."""
        storage, hidden = self.storages[owner], self._hidden[owner]
        now = torch.empty(0, dtype=torch.uint8, device=storage.device).set_(storage)[: len(hidden)]
        padded = torch.full(hidden.shape, -1, dtype=torch.int16)
        padded[: len(now)] = now
        return padded.masked_fill_(~hidden, -1)


def _leaves(root: str, tree: object) -> Named:
    return {
        root + pytree.keystr(path): leaf for path, leaf in pytree.tree_flatten_with_path(tree)[0]
    }


def _input_tensors(fn: Function, args: Sequence[object]) -> Named:
    tensors: Named = {}
    for name, leaf in ({"self": getattr(fn, "__self__", fn)} | _leaves("args", list(args))).items():
        if isinstance(leaf, torch.nn.Module):
            tensors |= dict(leaf.named_parameters(name)) | dict(leaf.named_buffers(name))
        elif isinstance(leaf, torch.Tensor):
            tensors[name] = leaf
    for name, tensor in tensors.items():
        if type(tensor) not in (torch.Tensor, torch.nn.Parameter) or tensor.layout != torch.strided:
            raise InputError(f"{name} is not a plain strided tensor, so its memory cannot be seen")
    return tensors


def _replicate(tensor: torch.Tensor, memo: dict[Any, Any]) -> torch.Tensor:
    """Unlike deepcopy alone, keeps a view a view and a parameter on its shared storage."""
    if id(tensor) in memo:
        return memo[id(tensor)]
    layout = tensor.size(), tensor.stride(), tensor.storage_offset()
    storage, base = tensor.untyped_storage(), tensor._base
    if (
        base is not None
        and (base.dtype, base.requires_grad) == (tensor.dtype, tensor.requires_grad)
        and base.untyped_storage()._cdata == storage._cdata
    ):
        replica = _replicate(base, memo).as_strided(*layout)
    else:
        replica = torch.empty(0, dtype=tensor.dtype, device=tensor.device)
        replica.set_(copy.deepcopy(storage, memo), layout[2], *layout[:2])
        if isinstance(tensor, torch.nn.Parameter):
            replica = torch.nn.Parameter(replica, tensor.requires_grad)
        elif tensor.is_leaf:
            replica.requires_grad_(tensor.requires_grad)
        else:
            replica.copy_(replica.clone().requires_grad_())  # a leaf could not be written
    memo[id(tensor)] = replica
    return replica


def _compare(
    expected: _Run, actual: _Run, rtol: float | None, atol: float | None
) -> Iterator[tuple[str, str]]:
    wanted, got = expected.inputs | expected.outputs, actual.inputs | actual.outputs
    if wanted.keys() != got.keys():
        yield "shape", f"expected {', '.join(wanted)}, got {', '.join(got)}"
        return
    wanted_owners, got_owners = _owners(expected), _owners(actual)
    for name, want in wanted.items():
        have = got[name]
        if _shape_text(want) != _shape_text(have):
            yield "shape", f"{name}: expected {_shape_text(want)}, got {_shape_text(have)}"
        elif not isinstance(want, torch.Tensor):
            if isinstance(want, bool | int | str) and want != have:
                yield "value", f"{name}: expected {want!r}, got {have!r}"
            elif isinstance(want, float) and (wrong := _wrong_values(want, have, rtol, atol)):
                yield "value", name + wrong
        elif want.numel() > 0:
            if wrong := _wrong_values(want, have, rtol, atol):
                yield "input" if name in expected.inputs else "value", name + wrong
            owner, found = wanted_owners[name], got_owners[name]
            if owner != found:
                yield "alias", f"{name}: expected in the memory of {owner}, but in that of {found}"
            placed = [_placement_text(it, owner.startswith("the caller")) for it in (want, have)]
            if placed[0] != placed[1]:
                yield "layout", f"{name}: expected {placed[0]}, got {placed[1]}"
    for owner in expected.memory.storages:
        want, have = expected.memory.hidden_bytes(owner), actual.memory.hidden_bytes(owner)
        if wrong := _wrong_values(want, have, 0, 0):
            yield "storage", f"outside every argument, the storage of {owner} has byte {wrong}"


def _owners(run: _Run) -> dict[str, str]:
    """For each tensor that is not empty, the first that has its storage."""
    first = {it._cdata: f"the caller's {name}" for name, it in run.memory.storages.items()}
    return {
        name: first.setdefault(leaf.untyped_storage()._cdata, name)
        for name, leaf in (run.inputs | run.outputs).items()
        if isinstance(leaf, torch.Tensor) and leaf.numel() > 0
    }


def _shape_text(leaf: object) -> str:
    if isinstance(leaf, torch.Tensor):
        return f"{leaf.dtype}{list(leaf.shape)} on {leaf.device}"
    return type(leaf).__name__


def _placement_text(tensor: torch.Tensor, with_offset: bool) -> str:
    """A stride at size 1 places no element. A compiler may choose the offset in its own memory."""
    pairs = zip(tensor.shape, tensor.stride(), strict=True)
    strides = ", ".join(str(stride) if size > 1 else "_" for size, stride in pairs)
    return f"stride [{strides}]" + (f" offset {tensor.storage_offset()}" if with_offset else "")


def _wrong_values(want: Any, have: Any, rtol: float | None, atol: float | None) -> str:
    """Such as "[0, 1]: expected 3.0, got 0.0 (2 of 6 differ)", or "" if they agree."""
    want, have = torch.as_tensor(want).detach(), torch.as_tensor(have).detach()
    default_rtol, default_atol = torch.testing._comparison.default_tolerances(want)
    rtol, atol = default_rtol if rtol is None else rtol, default_atol if atol is None else atol
    if want.is_floating_point() or want.is_complex():
        wrong = ~torch.isclose(have, want, rtol, atol, equal_nan=True)
    else:
        wrong = have != want
    if not wrong.any():
        return ""
    position = wrong.flatten().to(torch.uint8).argmax()
    index = tuple(int(each) for each in torch.unravel_index(position, wrong.shape))
    return (
        f"{list(index) if index else ''}: expected {want[index].item()}, got {have[index].item()} "
        f"({int(wrong.sum())} of {wrong.numel()} differ)"
    )
