"""Lets repairs see functionalization from both sides.

It is written in C++, and cannot be patched. From above we see each call of the program, and what
that will write. From below we see what it becomes: for a write, the pure operator, and then the
inverse of each view between the written tensor and its base.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from torch._subclasses.functional_tensor import FunctionalTensor, FunctionalTensorMode
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from viewsmith.targets.patching import replaced


@dataclass
class Call:
    operator: Any
    arguments: Sequence[Any]
    keywords: dict[str, Any]

    @property
    def name(self) -> str:
        return str(self.operator.overloadpacket.__name__)

    def by_name(self) -> dict[str, Any]:
        names = (each.name for each in self.operator._schema.arguments)
        return dict(zip(names, self.arguments, strict=False)) | self.keywords

    def run(self) -> Any:
        return self.operator(*self.arguments, **self.keywords)


@dataclass
class Write:
    """A call of the program that writes, while it is being functionalized."""

    pure_name: str
    old: list[torch.Tensor]  # the value of each written tensor before it
    views: list[Call]  # those that made the written tensors, from the last to the first
    computed: bool = False  # the pure operator has run, so what follows are inverses
    notes: dict[str, Any] = field(default_factory=dict)

    def take_view(self, name: str, fits: Callable[[Call], bool]) -> Call | None:
        for i, view in enumerate(self.views):
            if view.name == name and fits(view):
                return self.views.pop(i)
        return None


class LightMode(TorchDispatchMode):
    """A mode that Dynamo never meets, and that therefore need not import it."""

    supports_higher_order_operators = True

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False


class Repair:
    """Each method gets what PyTorch would use, and gives what is to be used."""

    order = 0  # among repairs that are on together

    def __init__(self) -> None:
        self.changes: list[str] = []

    def call(self, call: Call) -> Call:
        return call

    def pure_result(self, write: Write, new: torch.Tensor, old: torch.Tensor) -> torch.Tensor:
        return new

    def result(self, call: Call, result: Any) -> Any:
        """Of a call that is no part of a write."""
        return result

    def inverse(self, call: Call, write: Write, run: Callable[[], Any]) -> Any:
        return run()


_repairs: list[Repair] = []


@contextlib.contextmanager
def repairing(make: Callable[[], Repair]) -> Iterator[list[str]]:
    repair = make()
    with contextlib.nullcontext() if _repairs else _watching():
        _repairs.append(repair)
        _repairs.sort(key=lambda each: each.order)
        try:
            yield repair.changes
        finally:
            _repairs.remove(repair)


@contextlib.contextmanager
def _watching() -> Iterator[None]:
    below = _Below()

    def traced(original: Callable[..., Any]) -> Callable[..., Any]:
        def dispatch(mode: Any, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            with mode:
                call = _mended(Call(func, args, kwargs or {}))
            with below, below.during(call):
                return original(mode, call.operator, types, call.arguments, call.keywords)

        return dispatch

    def transform(original: Callable[..., Any]) -> Callable[..., Any]:
        def functionalize(function: Callable[..., Any], **options: Any) -> Callable[..., Any]:
            def watched(*arguments: Any) -> Any:
                with below, _Above(below):
                    return function(*arguments)

            return original(watched, **options)  # type: ignore[no-any-return]

        return functionalize

    with (
        replaced(FunctionalTensorMode, "__torch_dispatch__", traced),
        replaced(torch.func, "functionalize", transform),
    ):
        yield


def _mended(call: Call) -> Call:
    for repair in _repairs if isinstance(call.operator, torch._ops.OpOverload) else ():
        call = repair.call(call)
    return call


class _Above(TorchFunctionMode):
    def __init__(self, below: _Below) -> None:
        super().__init__()
        self._below = below

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call = _mended(Call(func, args, kwargs or {}))
        with self._below.during(call):
            return call.run()


class _Below(LightMode):
    def __init__(self) -> None:
        super().__init__()
        self._write: Write | None = None
        self._origins: dict[int, tuple[torch.Tensor, Call]] = {}  # of views, by id

    @contextlib.contextmanager
    def during(self, call: Call) -> Iterator[None]:
        outer, self._write = self._write, None
        try:
            if isinstance(call.operator, torch._ops.OpOverload):
                self._write = self._describe_write(call)
            yield
        finally:
            self._write = outer

    def _describe_write(self, call: Call) -> Write | None:
        if torch.Tag.inplace_view in call.operator.tags:
            return None
        parameters = call.operator._schema.arguments
        given = call.by_name()
        written = [given.get(p.name) for p in parameters if p.alias_info and p.alias_info.is_write]
        old = [_value(each) for each in tree_leaves(written) if isinstance(each, torch.Tensor)]
        if not old or _depends_on_data(old):
            return None
        views = []
        for value in old:
            while origin := self._origins.get(id(value)):
                views.append(origin[1])
                value = origin[1].arguments[0]
        return Write(call.name.removesuffix("_"), old, views)

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        call, write = Call(func, args, kwargs or {}), self._write
        if FunctionalTensor in types or not isinstance(func, torch._ops.OpOverload):
            return call.run()
        if write and not write.computed and call.name == write.pure_name:
            write.computed = True
            return _pure_results(call, write)
        run: Callable[[], Any] = call.run
        if write and write.computed:
            for repair in _repairs:
                run = functools.partial(repair.inverse, call, write, run)
        result = run()
        # A real gradient need not have the storage of the fake one that backward is traced on.
        is_backward = torch._C._current_graph_task_id() != -1
        for repair in () if write or is_backward or _depends_on_data(result) else _repairs:
            result = repair.result(call, result)
        if func.is_view:
            for view in tree_leaves(result):
                if view is not args[0]:
                    self._origins[id(view)] = (view, call)
        return result


def is_view(tensor: torch.Tensor) -> bool:
    wrapper = tensor.elem if isinstance(tensor, FunctionalTensor) else tensor
    return torch._is_functional_tensor(wrapper) and not torch._is_functional_tensor_base(wrapper)


def _depends_on_data(tensors: object) -> bool:
    """A look at such a size would raise, which passes for a refusal, and so for a cure."""
    sizes = [n for each in tree_leaves(tensors) for n in getattr(each, "shape", ())]
    return any(isinstance(n, torch.SymInt) and n.node.hint is None for n in sizes)


def _value(tensor: torch.Tensor) -> torch.Tensor:
    """What functionalization holds for a tensor of the program."""
    wrapper = tensor.elem if isinstance(tensor, FunctionalTensor) else tensor
    if not torch._is_functional_tensor(wrapper):
        return wrapper
    torch._sync(wrapper)
    return torch._from_functional_tensor(wrapper)


def _pure_results(call: Call, write: Write) -> Any:
    result = call.run()
    results = [result] if isinstance(result, torch.Tensor) else list(result)
    if len(results) != len(write.old) or _depends_on_data(results):
        return result
    for repair in _repairs:
        results = [
            repair.pure_result(write, *pair) for pair in zip(results, write.old, strict=True)
        ]
    return results[0] if isinstance(result, torch.Tensor) else type(result)(results)
