"""Where in the user's code a call or a tensor comes from."""

from __future__ import annotations

import contextlib
import inspect
import linecache
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence

import torch

_LIBRARIES = tuple(
    os.path.dirname(path) + os.sep for path in (torch.__file__, os.path.dirname(__file__))
)
_FRAME = re.compile(r'^\s*File "(.*)", line (\d+)', re.MULTILINE)


def is_users(path: str) -> bool:
    return not path.startswith((*_LIBRARIES, "<eval_with_key>")) and path != contextlib.__file__


def current_line() -> str:
    """`model.py:12: x += y` for the innermost frame of the captured code. It may be empty."""
    frame = inspect.currentframe()
    while frame is not None and frame.f_code is not call_captured.__code__:
        path = frame.f_code.co_filename
        if is_users(path):
            return spell_line(path, frame.f_lineno, frame.f_globals)
        frame = frame.f_back
    return ""


def users_line(stack_trace: str) -> str:
    """The same for a stack that is given as text."""
    frames = [(path, int(line)) for path, line in _FRAME.findall(stack_trace) if is_users(path)]
    return spell_line(*frames[-1]) if frames else ""


def spell_line(path: str, number: int, names: dict[str, object] | None = None) -> str:
    code = linecache.getline(path, number, names).strip()
    return f"{os.path.basename(path)}:{number}" + (f": {code}" if code else "")


def call_captured(function: Callable[..., object], arguments: Sequence[object]) -> object:
    """Marks the frame at which the search for a line ends."""
    return function(*arguments)


def tensors_in(value: object, name: str) -> Iterator[tuple[str, torch.Tensor]]:
    """The tensors in nested lists, tuples and dicts, each with a name made of its keys."""
    if isinstance(value, torch.Tensor):
        yield name, value
    elif isinstance(value, (list, tuple, Mapping)):
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from tensors_in(item, f"{name}_{key}")


def named_arguments(
    function: Callable[..., object], arguments: Sequence[object]
) -> dict[str, object]:
    target = function.forward if isinstance(function, torch.nn.Module) else function
    try:
        return dict(inspect.signature(target).bind(*arguments).arguments)
    except (TypeError, ValueError):  # it has no signature, or the call will say what is wrong
        return {"arg": arguments}


def names_in_reach(function: Callable[..., object], arguments: Sequence[object]) -> dict[int, str]:
    """By id: names for the weights, buffers and globals that the function may turn out to use."""
    holders: dict[str, object] = dict(getattr(function, "__globals__", {}))
    if inspect.isfunction(function):
        with contextlib.suppress(ValueError):  # a cell is still empty
            holders.update(inspect.getclosurevars(function).nonlocals)
    holders.update(named_arguments(function, arguments))
    holders[""] = getattr(function, "__self__", function)
    names = {}
    for name, holder in holders.items():
        if isinstance(holder, torch.Tensor):
            names[id(holder)] = name
        elif isinstance(holder, torch.nn.Module):
            for inner, tensor in (*holder.named_parameters(), *holder.named_buffers()):
                names[id(tensor)] = f"{name}_{inner}"
    return names
