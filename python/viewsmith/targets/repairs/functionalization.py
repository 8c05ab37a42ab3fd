"""Repairs of functionalization, which torch.compile, torch.export and torch.func share."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensor
from torch.utils._mode_utils import no_dispatch

from viewsmith.targets.repairs import repair
from viewsmith.targets.repairs.layouts import reach_outside
from viewsmith.targets.repairs.watching import Call, Repair, Write, is_view, repairing
from viewsmith.targets.repairs.write_back import writing_back_whole_storages

aten = torch.ops.aten
_SCATTERS = ("slice_scatter", "select_scatter", "diagonal_scatter")


class KeepGaps(Repair):
    """Takes what lies between the windows of an unfold from its base, and all else as it comes."""

    def inverse(self, call: Call, write: Write, run: Callable[[], Any]) -> Any:
        result = run()
        if call.name != "unfold_backward":
            return result
        windows, *how = call.arguments
        view = write.take_view("unfold", lambda view: list(view.arguments[1:]) == how[1:])
        if view is None:
            return result
        base = write.notes["base"] = view.arguments[0]
        if windows.numel() == base.numel():
            return result
        self.changes.append("unfold")
        covered = aten.unfold_backward.default(torch.ones_like(windows, dtype=torch.float32), *how)
        return torch.where(covered != 0, result, base)


class MoveThroughExpand(Repair):
    """In place of `base + (written - base).sum_to_size(...)`, picks an element that has changed."""

    def inverse(self, call: Call, write: Write, run: Callable[[], Any]) -> Any:
        if call.name == "sub":
            written, base = call.arguments
            self.changes.append("expand")
            write.notes["moved"] = _first_change(written, base)
            return torch.zeros_like(written)
        return write.notes.pop("moved") if call.name == "add" and "moved" in write.notes else run()


def _first_change(written: torch.Tensor, base: torch.Tensor) -> torch.Tensor:
    if written.numel() == 0:
        return base
    sizes = [1] * (written.dim() - base.dim()) + list(base.shape)
    old = base.reshape(sizes)
    for dim, size in enumerate(sizes):
        if size != written.size(dim):
            same = (written == old) & (written.signbit() == old.signbit())
            same = same | (written.isnan() & old.isnan())
            written = written.gather(dim, same.byte().argmin(dim, keepdim=True))
    return written.reshape(base.shape).contiguous()


class CopyIntoOut(Repair):
    """Copies a pure result that is a view of an argument, before it becomes an `out=`."""

    def pure_result(self, write: Write, new: torch.Tensor, old: torch.Tensor) -> torch.Tensor:
        if write.pure_name not in ("unsafe_split", "_unsafe_view"):
            return new
        self.changes.append(write.pure_name)
        return new.clone()


class KeepLayout(Repair):
    """Puts the new value of a written tensor, and of its bases, where the old one lay."""

    order = 1

    def pure_result(self, write: Write, new: torch.Tensor, old: torch.Tensor) -> torch.Tensor:
        return self._lay_out(write, new, old)

    def result(self, call: Call, result: Any) -> Any:
        """A later write needs the layout that these keep, but not on fake tensors."""
        if call.name == "as_strided_scatter":
            return self._scatter_in_storage(call, result)
        if call.name not in ("copy", *_SCATTERS) or _is_broadcast(call.arguments[0]):
            return result
        return self._lay_out(Write(call.name, [], []), result, call.arguments[0])

    def inverse(self, call: Call, write: Write, run: Callable[[], Any]) -> Any:
        result = run()
        if call.name == "as_strided_scatter":
            return self._scatter_in_storage(call, result)
        if call.name in ("add", *_SCATTERS):  # "add" ends the inverse of expand
            return self._lay_out(write, result, call.arguments[0])
        if call.name == "unfold_backward":
            how = list(call.arguments[2:])
            if (base := write.notes.pop("base", None)) is not None:
                return self._lay_out(write, result, base)
            if view := write.take_view("unfold", lambda view: list(view.arguments[1:]) == how):
                return self._lay_out(write, result, view.arguments[0])
        return result

    def _scatter_in_storage(self, call: Call, result: torch.Tensor) -> Any:
        """The same call, spelled so that its fake result keeps the offset and the storage."""
        given = call.by_name()
        old, offset = given["self"], given.get("storage_offset")
        if _room(result) >= _room(old) or _is_broadcast(old):
            return result
        self.changes.append("layout")
        offset = old.storage_offset() if offset is None else offset
        memory = aten.as_strided.default(old, [_room(old)], [1], 0)
        scatter = aten.as_strided_scatter.default
        memory = scatter(memory, given["src"], given["size"], given["stride"], offset)
        return aten.as_strided.default(memory, *_layout(old))

    def _lay_out(self, write: Write, new: torch.Tensor, old: torch.Tensor) -> torch.Tensor:
        size, stride, offset = _layout(old)
        dimensions = list(zip(size, stride, strict=True))
        if new.shape != size or old.numel() == 0:
            return new
        if _is_broadcast(old):
            if any(view.name == "expand" for view in write.views):
                return new  # its inverse needs every element
            self.changes.append("layout")
            once = old[tuple(slice(0, 1) if step == 0 else slice(None) for step in stride)]
            return self._lay_out(write, _first_change(new.to(old.dtype), once), once).expand(size)
        # As text, so that symbolic sizes get no guard.
        if repr(_layout(new)) == repr(_layout(old)) and _room(new) >= _room(old):
            return new
        self.changes.append("layout")
        # Through the whole storage, since fake tensors lose the offset in `copy`.
        reach = offset + 1 + sum((n - 1) * step for n, step in dimensions)
        memory = aten.as_strided.default(old, [_room(old) or reach], [1], 0)
        memory = aten.as_strided_scatter.default(memory, new.to(old.dtype), size, stride, offset)
        return aten.as_strided.default(memory, size, stride, offset)  # type: ignore[no-any-return]


def _layout(tensor: torch.Tensor) -> tuple[Any, Any, Any]:
    return tuple(tensor.shape), tensor.stride(), tensor.storage_offset()


def _is_broadcast(tensor: torch.Tensor) -> bool:
    return any(n > 1 and step == 0 for n, step in zip(tensor.shape, tensor.stride(), strict=True))


def _room(tensor: torch.Tensor) -> int:
    """The elements in its storage, or 0 if their number is symbolic."""
    length = tensor.untyped_storage().nbytes()
    return length // tensor.element_size() if isinstance(length, int) else 0


class DeclareAlias(Repair):
    """For a view whose schema does not say that it is one, calls a twin whose schema does."""

    def __init__(self, operator: Any, twin: Any, first_argument: int = 0) -> None:
        super().__init__()
        self._operator, self._twin, self._first = operator, twin, first_argument

    def call(self, call: Call) -> Call:
        if call.operator is not self._operator:
            return call
        self.changes.append(call.name)
        return Call(self._twin, call.arguments[self._first :], call.keywords)


class CastBeforeAdding(Repair):
    """Tells the pure form of a sum what eager takes from the dtype of `out=`."""

    def call(self, call: Call) -> Call:
        out = call.keywords.get("out")
        if call.name not in ("sum", "prod", "cumsum", "cumprod") or out is None:
            return call
        if call.keywords.get("dtype") is not None or out.dtype == call.arguments[0].dtype:
            return call
        self.changes.append(call.name)
        return Call(call.operator, call.arguments, call.keywords | {"dtype": out.dtype})


class Rebind(Repair):
    """Spells `set_()` as `set_` of an empty tensor, which is not taken for a write."""

    def call(self, call: Call) -> Call:
        if call.operator is not aten.set_.default:
            return call
        self.changes.append(call.name)
        (tensor,) = call.arguments
        return Call(aten.set_.source_Tensor, (tensor, tensor.new_empty(0)), {})


class ResizeBySize(Repair):
    """Spells `resize_as_` as `resize_`, which is not taken for a write."""

    def call(self, call: Call) -> Call:
        if call.operator is not aten.resize_as_.default:
            return call
        self.changes.append(call.name)
        tensor, template = call.arguments
        return Call(aten.resize_.default, (tensor, template.shape), call.keywords)


class SkipResize(Repair):
    """Spells a `resize_` that has nothing to do as a transpose that has nothing to do."""

    order = 1

    def call(self, call: Call) -> Call:
        if call.operator is not aten.resize_.default or call.keywords.get("memory_format"):
            return call
        tensor, size = call.arguments
        if list(size) != list(tensor.shape) or tensor.is_contiguous():
            return call
        self.changes.append(call.name)
        return Call(aten.transpose_.default, (tensor, 0, 0), {})


class RefuseEscape(Repair):
    """Refuses a write that `as_strided_` has led out of a view, as is done for `as_strided`."""

    def __init__(self) -> None:
        super().__init__()
        self._escapes: list[str] = []

    def call(self, call: Call) -> Call:
        restrides_a_view = call.name == "as_strided_" and is_view(call.arguments[0])
        if restrides_a_view and reach_outside(call.by_name()):
            self._escapes.append(repr(call.arguments[1:3]))
        return call

    def inverse(self, call: Call, write: Write, run: Callable[[], Any]) -> Any:
        if call.name == "as_strided_scatter" and repr(call.arguments[2:4]) in self._escapes:
            self.changes.append("as_strided_")
            raise RuntimeError("encountered a mutation on a view chain of length 2 or more")
        return run()


class WidenWrapper(Repair):
    """Gives the Python wrapper of a tensor, which holds no data, the room that its value has."""

    def call(self, call: Call) -> Call:
        if call.name != "as_strided_" or not isinstance(call.arguments[0], FunctionalTensor):
            return call
        wrapper = call.arguments[0]
        reach = max(reach_outside(call.by_name()), default=0) // wrapper.element_size() + 1
        if 0 < _room(wrapper) < reach:
            self.changes.append(call.name)
            layout = _layout(wrapper)
            with no_dispatch():  # type: ignore[no-untyped-call]
                wrapper.resize_(reach).as_strided_(*layout)
        return call


# The layout comes last, since keeping it hides some of the others by the way.
switches = [
    repair(
        "unfold_inverse",
        "zeroes the gaps",
        "rebuilt the base of a written `unfold` with `unfold_backward`, which gives 0 for every "
        "element outside the windows",
        lambda: repairing(KeepGaps),
    ),
    repair(
        "expand_inverse",
        "sums differences",
        "rebuilt the base of a written `expand` as `base + (written - base).sum_to_size(...)`, "
        "which counts a broadcast element many times, and cannot carry infinities or bools",
        lambda: repairing(MoveThroughExpand),
    ),
    repair(
        "unsafe_split",
        "is taken for a copy",
        "took the pieces of an `unsafe_split` for copies, as its schema says, though they share "
        "memory with what was split",
        lambda: repairing(lambda: DeclareAlias(aten.unsafe_split.Tensor, aten.split.Tensor)),
    ),
    repair(
        "set",
        "is taken for a copy",
        "took the result of the pure `set` for a copy, as its schema says, though it shares memory "
        "with its source",
        lambda: repairing(lambda: DeclareAlias(aten.set.source_Tensor, aten.alias.default, 1)),
    ),
    repair(
        "set_",
        "is taken for a write",
        "took `set_()` for a write of an empty value, which then reaches the tensor's old aliases",
        lambda: repairing(Rebind),
    ),
    repair(
        "resize_as_",
        "is taken for a write",
        "took `resize_as_` for a write of the resized value, which then reaches its aliases",
        lambda: repairing(ResizeBySize),
    ),
    repair(
        "resize_",
        "restrides at the same size",
        "made a tensor contiguous in a `resize_` to its own size, which in eager does nothing",
        lambda: repairing(SkipResize),
    ),
    repair(
        "as_strided_",
        "lets a write escape",
        "scattered a write through `as_strided_` of a view into that view, which drops the "
        "elements outside it; for `as_strided` it refuses such a write",
        lambda: repairing(RefuseEscape),
    ),
    repair(
        "functional_tensor",
        "lacks the storage's room",
        "held `as_strided_` against a wrapper that has room for the tensor's own elements only, "
        "and not against its storage",
        lambda: repairing(WidenWrapper),
    ),
    repair(
        "out_variant",
        "casts after adding",
        "computed a reduction in the dtype of its input and then cast it for `out=`, where eager "
        "casts first",
        lambda: repairing(CastBeforeAdding),
    ),
    repair(
        "replace_",
        "makes out= an alias",
        "replaced an `out=` tensor with the pure operator's result, which is a view of an argument",
        lambda: repairing(CopyIntoOut),
    ),
    repair(
        "write_back",
        "skips memory outside the input",
        "copied back only the input's own elements, though a write through `as_strided` has "
        "reached others in its storage",
        writing_back_whole_storages,
    ),
    repair(
        "_unsafe_view",
        "is taken for a copy",
        "returned an `_unsafe_view` in new memory, as its schema allows, and so at another offset",
        lambda: repairing(lambda: DeclareAlias(aten._unsafe_view.default, aten.view.default)),
    ),
    repair(
        "replace_",
        "loses the layout",
        "replaced a written tensor with the pure operator's result, which has other strides or "
        "another offset, or lacks the rest of the storage",
        lambda: repairing(KeepLayout),
    ),
]
