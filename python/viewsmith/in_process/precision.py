"""Runs eager code in another precision, to show how much of a result is only rounding."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch.utils import _pytree as pytree
from torch.utils._python_dispatch import TorchDispatchMode

from viewsmith.state.tensors import has_memory, is_dense

aten = torch.ops.aten

_WIDER = {
    torch.float16: torch.float64,
    torch.bfloat16: torch.float64,
    torch.float32: torch.float64,
    torch.complex64: torch.complex128,
}
# The integers of the same width, and how many bits of the fraction are given up.
_COARSER = {
    torch.float16: (torch.int16, 1),
    torch.bfloat16: (torch.int16, 1),
    torch.float32: (torch.int32, 4),
    torch.float64: (torch.int64, 4),
}
_UNINITIALISED = (
    *(aten.empty, aten.empty_like, aten.empty_strided, aten.empty_permuted),
    *(aten.new_empty, aten.new_empty_strided),
)
_CHUNK = 1 << 16


class Precision(TorchDispatchMode):
    """The arguments of a run are copied through `convert`, and the run is made in this mode."""

    supports_higher_order_operators = True

    def convert(self, storage: torch.Tensor) -> torch.Tensor:
        """A copy of a whole storage, which is given as a vector."""
        raise NotImplementedError


class Higher(Precision):
    """Every float is a float64."""

    def convert(self, storage: torch.Tensor) -> torch.Tensor:
        return storage.to(_WIDER.get(storage.dtype, storage.dtype), copy=True)

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        if func is aten.view.dtype:
            raise NotImplementedError("a bit cast means something else in another precision")
        args, kwargs = pytree.tree_map_only(torch.dtype, _wider, (args, kwargs or {}))
        if _makes_its_results(func):  # so a tensor that was not converted may be replaced
            args, kwargs = pytree.tree_map_only(torch.Tensor, _widened, (args, kwargs))
            return pytree.tree_map_only(torch.Tensor, _widened, func(*args, **kwargs))
        result = func(*args, **kwargs)
        return _widened(result) if func is aten.lift_fresh.default else result


def _wider(dtype: torch.dtype) -> torch.dtype:
    return _WIDER.get(dtype, dtype)


def _widened(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.to(_wider(tensor.dtype))


def _makes_its_results(func: Any) -> bool:
    schema = getattr(func, "_schema", None)
    return schema is not None and not any(each.alias_info for each in schema.arguments)


class Coarser(Precision):
    """Rounds every float to a few bits less, up or down as its bits and the seed decide.

    Small whole numbers stay exact, equal values stay equal, and a copy changes nothing. So a result
    moves only if it hangs on rounding. Seeds 2n and 2n+1 lean opposite ways. Uninitialised memory
    is filled with what no result should show.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        self.has_changed_something = False
        self._seed = seed

    def convert(self, storage: torch.Tensor) -> torch.Tensor:
        self._round(copy := storage.clone())
        return copy

    def __torch_dispatch__(
        self,
        func: Any,
        types: object,
        args: Sequence[Any] = (),
        kwargs: Mapping[str, Any] | None = None,
    ) -> Any:
        result = func(*args, **(kwargs or {}))
        if getattr(func, "overloadpacket", None) in _UNINITIALISED:
            self._spoil(result)
        elif not getattr(func, "is_view", True):
            for tensor in pytree.tree_leaves(args[:1] if result is None else result):
                if has_memory(tensor) and torch._debug_has_internal_overlap(tensor) != 1:
                    self._round(tensor)
        return result

    def _spoil(self, tensor: torch.Tensor) -> None:
        self.has_changed_something = True
        if tensor.is_floating_point() or tensor.is_complex():
            tensor.fill_(torch.nan)
        elif tensor.dtype == torch.bool:
            tensor.fill_(self._seed % 2)
        else:
            limits = torch.iinfo(tensor.dtype)
            tensor.fill_(limits.min if self._seed % 2 else limits.max)

    def _round(self, tensor: torch.Tensor) -> None:
        if tensor.is_conj() or tensor.is_neg():
            return
        tensor = torch.view_as_real(tensor.detach()) if tensor.is_complex() else tensor.detach()
        if tensor.dtype not in _COARSER:
            return
        for chunk in _chunks(tensor):
            # Rounding must not make an infinity, or change a NaN. Few tensors come near either.
            ends = torch.finfo(chunk.dtype).max / 2
            if all(abs(float(end)) < ends for end in chunk.aminmax()):
                self._round_bits(chunk)
            else:
                chunk.copy_(self._round_bits(chunk.clone()).where(chunk.abs() < ends, chunk))

    def _round_bits(self, tensor: torch.Tensor) -> torch.Tensor:
        integer, lost = _COARSER[tensor.dtype]
        bits, mask = tensor.view(integer), (1 << lost) - 1
        self.has_changed_something = self.has_changed_something or bool((bits & mask).any())
        lean = (bits * (20011 + 3118 * (self._seed // 2 % 4))).bitwise_right_shift_(9)
        lean = lean.bitwise_not_() if self._seed % 2 else lean
        bits.add_(lean.bitwise_and_(mask)).bitwise_and_(~mask)
        return tensor


def _chunks(tensor: torch.Tensor) -> Sequence[torch.Tensor]:
    """Small enough to stay in the processor's cache, where the layout allows."""
    if tensor.numel() == 0:
        return ()
    if tensor.device.type != "cpu" or not is_dense(tensor):
        return (tensor,)
    return tensor.as_strided([tensor.numel()], [1]).split(_CHUNK)
