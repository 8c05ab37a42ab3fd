"""Finds the plug-in that a target's name stands for."""

from __future__ import annotations

import contextlib
import difflib
import importlib
import importlib.metadata
import inspect
import operator
import os
import shlex
import sys
import traceback
from collections.abc import Collection, Iterator
from dataclasses import replace
from importlib.machinery import PathFinder
from typing import Any

import torch

from viewsmith.plugin import Plugin, Switch
from viewsmith.targets import pytorch
from viewsmith.targets.promises import PROFILES, backend_profile
from viewsmith.worker.backend import WatchedBackend
from viewsmith.worker.fallbacks import FallbackLog
from viewsmith.worker.layers import Layer, pytorch_layer
from viewsmith.worker.profiles import complete, spell_backend
from viewsmith.worker.resources import MachineError
from viewsmith.worker.settings import PLUGIN_PREFIX, Settings, UsageError


def load_target(settings: Settings) -> Layer:
    if settings.target in PROFILES:
        return _with_options(pytorch_layer(settings.target, settings), settings)
    with _importing(settings):
        backend = settings.backend
        layer = _load_backend(backend, settings) if backend else _load_plugin(settings)
    # The first would change what programs mean, and the second would hide exceptions.
    torch.set_default_dtype(torch.float32)
    if "torch._dynamo" in sys.modules:
        torch._dynamo.config.suppress_errors = False
    return _with_options(replace(layer, device=settings.device, is_foreign=True), settings)


@contextlib.contextmanager
def _importing(settings: Settings) -> Iterator[None]:
    try:
        yield
    except UsageError:
        raise
    except BaseException as error:
        if isinstance(error, ModuleNotFoundError) and (packages := settings.entry.get("install")):
            raise MachineError(
                f"{settings.target} needs the package `{error.name}`; install it with\n"
                f"  {shlex.quote(sys.executable)} -m pip install {packages}"
            ) from error
        kind = "backend" if settings.backend else "plug-in"
        raise MachineError(f"the {kind} cannot be imported:\n{_own_traceback(error)}") from error


def _own_traceback(error: BaseException) -> str:
    """Without the frames of the import itself."""
    described = traceback.TracebackException.from_exception(error)
    machinery = ("<frozen ", os.path.dirname(__file__), contextlib.__file__, importlib.__file__)
    described.stack[:] = [it for it in described.stack if not it.filename.startswith(machinery)]
    return "".join(described.format()).strip()


def _load_backend(name: str, settings: Settings) -> Layer:
    if ":" in name:
        backend, is_shared = _import(name, settings.search_last)
        if not callable(backend):
            raise TypeError(f"{name} is a {type(backend).__name__}, and cannot be called")
    else:
        backend, is_shared = _registered_backend(name, settings), False
    if settings.options and not _takes(backend, "options"):
        raise UsageError(f"--backend-option: the backend {name} has no parameter `options`")
    entry = settings.entry
    profile = backend_profile(name, spell_backend(name))
    profile = replace(
        profile,
        dtypes=entry.get("dtypes", profile.dtypes),
        unsupported={**profile.unsupported, **entry.get("unsupported", {})},
    )
    log = FallbackLog(**entry["fallbacks"]) if "fallbacks" in entry else None
    return Layer(
        pytorch.compile_whole,
        profile,
        {"backend": WatchedBackend(backend, log), "dynamic": settings.dynamic},
        source=name if ":" in name else f"{getattr(backend, '__module__', '')}:",
        is_shared=is_shared,
        locator=backend,
    )


def _registered_backend(name: str, settings: Settings) -> Any:
    names = torch._dynamo.list_backends(exclude_tags=())
    if name in names:
        return torch._dynamo.lookup_backend(name)
    if settings.entry:
        raise ModuleNotFoundError(name=name)
    raise UsageError(
        f"--target {settings.target}: no backend of that name is registered"
        f"{_suggest(name, names)} For one that is not, write torch-compile:MODULE:CALLABLE"
    )


def _load_plugin(settings: Settings) -> Layer:
    if source := settings.entry.get("plugin"):
        module, _, name = source.partition(":")
        plugin, is_shared = getattr(importlib.import_module(module), name), False
    else:
        source = settings.target.removeprefix(PLUGIN_PREFIX)
        plugin, is_shared = _import(source, settings.search_last)
    if callable(plugin):
        plugin = Plugin(plugin)
    if not isinstance(plugin, Plugin) or not callable(plugin.compile):
        raise UsageError(
            f"--target {settings.target}: expected a function, or a Plugin(function, profile), "
            f"and found {plugin!r:.200}"
        )
    if plugin.takes not in ("module", "function"):
        raise UsageError(f"{source}: `takes` is {plugin.takes!r}, not 'module' or 'function'")
    if plugin.stages is not None and not callable(plugin.stages):
        raise UsageError(f"{source}: `stages` is {plugin.stages!r:.200}, and not a function")
    if not callable(plugin.switches) and not _lists_switches(plugin.switches):
        raise UsageError(
            f"{source}: `switches` is {plugin.switches!r:.200}, not a list of Switch or a function"
        )
    for package in plugin.packages:
        importlib.metadata.version(package)  # raises a ModuleNotFoundError
    if settings.dynamic and "dynamic" not in inspect.signature(plugin.compile).parameters:
        raise UsageError(f"--dynamic: {settings.target} has no parameter `dynamic`")
    return Layer(
        plugin.compile,
        complete(plugin.profile, settings.target),
        {"dynamic": True} if settings.dynamic else {},
        as_module=plugin.takes == "module",
        source=source,
        is_shared=is_shared,
        packages=plugin.packages,
        locator=plugin,
    )


def _lists_switches(value: object) -> bool:
    return isinstance(value, list | tuple) and all(isinstance(each, Switch) for each in value)


def _import(source: str, search_last: str | None) -> tuple[Any, bool]:
    """What MODULE:NAME names. The working directory is searched first, as `python -m` does.

    With `search_last`, it and those folders come after the interpreter's own packages, and the
    second result says whether the module came from them.
    """
    module, _, name = source.partition(":")
    sys.path.insert(0, os.getcwd())
    last: set[str] = set()
    if search_last is not None:
        last = {os.getcwd(), *map(os.path.abspath, search_last.split(os.pathsep))}
    own = [entry for entry in sys.path if os.path.abspath(entry) not in last]
    sys.path.sort(key=lambda entry: entry not in own)
    found = operator.attrgetter(name)(importlib.import_module(module))
    return found, bool(last) and PathFinder.find_spec(module.partition(".")[0], own) is None


def _with_options(layer: Layer, settings: Settings) -> Layer:
    parameters = list(inspect.signature(layer.compile).parameters.values())[2:]
    known = [it.name for it in parameters if it.kind != it.VAR_KEYWORD]
    known = [name for name in known if name not in layer.keywords]
    for key in settings.options:
        if key in layer.keywords or not _takes(layer.compile, key):
            choices = f" It has {', '.join(known)}." if known else ""
            raise UsageError(
                f"--backend-option: {settings.target} has no option `{key}`"
                f"{_suggest(key, known)}{choices}"
            )
    for each in parameters:
        # Any string would count as true.
        value = settings.options.get(each.name)
        if isinstance(each.default, bool | int | float) and isinstance(value, str):
            wanted = "true or false" if isinstance(each.default, bool) else "a number"
            raise UsageError(f"--backend-option {each.name}={value}: expected {wanted}")
    layer = replace(layer, keywords={**layer.keywords, **settings.options})
    try:
        inspect.signature(layer.compile).bind(None, (), **layer.keywords)
        if settings.options and layer.profile.uses_dynamo:
            layer.compile(lambda: None, (), **layer.keywords)  # which checks Inductor's options
    except (TypeError, RuntimeError) as error:
        raise UsageError(
            f"{settings.target} cannot be called with a module, example inputs and these "
            f"options: {error!s:.300}"
        ) from error
    return layer


def _takes(function: Any, keyword: str) -> bool:
    parameters = inspect.signature(function).parameters
    return keyword in parameters or any(it.kind == it.VAR_KEYWORD for it in parameters.values())


def _suggest(typed: str, names: Collection[str]) -> str:
    near = difflib.get_close_matches(typed, names, n=1)
    return f"; did you mean `{near[0]}`?" if near else "."
