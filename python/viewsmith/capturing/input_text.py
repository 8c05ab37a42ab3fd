"""The statements that build a program's arguments."""

from __future__ import annotations

import torch

from viewsmith.capturing import spelling
from viewsmith.capturing.givens import Given, Parameters, by_memory
from viewsmith.state.tensors import layout_of

_LITERAL_LENGTH = 1_000_000  # the most that one statement may list
_SPELLED_DTYPES = {*spelling.DTYPES, torch.complex64, torch.complex128, torch.uint16, torch.uint32}


def literal(tensor: torch.Tensor, requires_grad: bool = False) -> str:
    """`torch.tensor(...)` with the tensor's size and values."""
    items = spelling.numbers(tensor.reshape(-1))
    for length in reversed(tensor.shape):
        rows = range(0, len(items), length) if length else [0]
        items = ["[" + ", ".join(items[start : start + length]) + "]" for start in rows]
    grad = ", requires_grad=True" if requires_grad else ""
    return f"torch.tensor({items[0]}, dtype={tensor.dtype}{grad})"


class InputText:
    """A storage of more than `most_listed` elements is taken from the dict `saved`."""

    def __init__(self, parameters: Parameters, most_listed: int | None = None) -> None:
        self.names = spelling.Names(name for name, _ in parameters)
        self.saved: dict[str, torch.Tensor] = {}
        self.leaves: list[str] = []  # those that require grad
        self._most_listed = most_listed
        self.lines = [
            line
            for memory, givens in by_memory(parameters).items()
            for line in self._build(memory.data, givens)
        ]
        self.arguments = [given.name for _, given in parameters]

    def _build(self, data: torch.Tensor, givens: list[Given]) -> list[str]:
        first = givens[0]
        dtype = first.dtype
        uniform = all(each.dtype == dtype for each in givens)
        if not uniform or len(data) % dtype.itemsize or dtype not in _SPELLED_DTYPES:
            dtype = torch.uint8
        values = data.view(dtype) if len(data) else torch.empty(0, dtype=dtype)
        grads = {each.grad for each in givens if each.dtype == dtype} - {""}
        grad = min(grads, default="")
        if len(givens) == 1 and _is_whole(first, values):
            return self._tensor(first.name, values, first.layout[0], grad)
        pool = self.names.like(f"{first.name}_storage")
        lines = self._tensor(pool, values, [len(values)], grad)
        for each in givens:
            base = pool
            if each.dtype != dtype:
                base = self.names.like(f"{each.name}_elements")
                end = len(values) - len(values) % each.dtype.itemsize
                lines.append(f"{base} = aten.slice.Tensor({pool}, 0, 0, {end})")
                lines.append(f"{base} = aten.view.dtype({base}, {each.dtype})")
            elif grad and not each.grad:
                base = self.names.like(f"{each.name}_elements")
                lines.append(f"{base} = aten.detach.default({pool})")
            size, stride, offset = each.layout
            lines.append(
                f"{each.name} = aten.as_strided.default({base}, {size}, {stride}, {offset})"
            )
            if each.grad and not grad:
                lines.append(f"aten.requires_grad_.default({each.name})")
                self.leaves.append(each.name)
        return lines

    def _tensor(self, name: str, values: torch.Tensor, size: list[int], grad: str) -> list[str]:
        if grad == "inner":
            leaf = self.names.like(f"{name}_leaf")
            copy = f"{name} = aten.clone.default({leaf})"
            return [*self._tensor(leaf, values, size, "leaf"), copy]
        self.leaves += [name] if grad else []
        if self._most_listed is not None and len(values) > self._most_listed:
            self.saved[name] = values.view(size)
            lines = [f'{name} = aten.clone.default(saved["{name}"])']
        elif _is_constant(values) and not grad:
            value = spelling.number(values[0].item())
            lines = [f"{name} = aten.full.default({size}, {value}, dtype={values.dtype})"]
        elif len(values) <= _LITERAL_LENGTH:
            return [f"{name} = {literal(values.view(size), bool(grad))}"]
        else:
            parts = {self.names.numbered(name): part for part in values.split(_LITERAL_LENGTH)}
            lines = [f"{part_name} = {literal(part)}" for part_name, part in parts.items()]
            lines.append(f"{name} = aten.cat.default([{', '.join(parts)}])")
            if len(size) > 1:
                lines.append(f"{name} = aten.view_copy.default({name}, {size})")
        return [*lines, f"aten.requires_grad_.default({name})"] if grad else lines


def _is_whole(only: Given, values: torch.Tensor) -> bool:
    """Whether a new tensor of that size would have this layout and fill the storage."""
    fresh = torch.empty(only.layout[0], device="meta")
    fills = fresh.numel() == len(values) > 0 and only.dtype == values.dtype
    return fills and layout_of(fresh) == only.layout


def _is_constant(values: torch.Tensor) -> bool:
    if len(values) <= 8:
        return False
    rows = values.view(torch.uint8).view(len(values), -1)
    return bool((rows == rows[0]).all())
