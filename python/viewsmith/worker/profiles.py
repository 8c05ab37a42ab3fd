"""Profiles as the greeting holds them. docs/workers.md has the form."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import fields

from viewsmith.plugin import Profile
from viewsmith.targets.promises import (
    EXPORT_REFUSALS,
    PROFILES,
    SEES_INPUT_MEMORY,
    USUALLY_UNSUPPORTED,
    LayerProfile,
    backend_profile,
)
from viewsmith.worker.channel import Message
from viewsmith.worker.settings import Settings, UsageError

EAGER = "torch-eager"
# It takes a millisecond, and refuses much of what the traced layers do.
_QUICK_SCREEN = "torch-functionalize"
_LISTS = ("operators", "skip_operators", "dtypes", "supported", "shows", "excuses", "refusals")


def spell_backend(name: str) -> str:
    return name.replace(":", ".") if ":" in name else f'"{name}"'


def profile_without_import(settings: Settings) -> LayerProfile | None:
    if backend := settings.backend:
        return backend_profile(backend, spell_backend(backend))
    return PROFILES.get(settings.target)


def complete(profile: Profile, name: str) -> LayerProfile:
    """A plug-in's profile, with the refusals of PyTorch's tracers, which it most likely uses."""
    if flaw := next(_flaws(profile), None):
        raise UsageError(f"the profile of {name}: {flaw}")
    given = {each.name: getattr(profile, each.name) for each in fields(Profile)}
    given["refusals"] = [*profile.refusals, *EXPORT_REFUSALS]
    if profile.pure:  # its inputs are copies, and so intermediates
        given["unsupported"] = {**SEES_INPUT_MEMORY, **profile.unsupported}
    return LayerProfile(**given, title=name, component=name)


def _flaws(profile: Profile) -> Iterator[str]:
    """viewsmith checks the rest when it reads the greeting."""
    for name in _LISTS:
        if isinstance(value := getattr(profile, name), str):
            yield f"`{name}` is a list, so write [{value!r}]"
    if not hasattr(profile.unsupported, "items"):
        yield "`unsupported` is a dict, from a trait's name to the reason"
    for trait in set(profile.supported) - set(USUALLY_UNSUPPORTED):
        yield f"`supported` holds {trait!r}, which is not among {list(USUALLY_UNSUPPORTED)}"
    if profile.below is not None and profile.below not in PROFILES:
        yield f"`below` is {profile.below!r}, and not a part of PyTorch, such as 'torch-export'"
    if profile.pure and not profile.plain_inputs:
        yield "`pure` needs `plain_inputs`, since copies of inputs share no memory"
    if profile.pure and (seen := set(profile.shows) & {"storages", "aliasing", "strides"}):
        yield f"a `pure` target works on copies, so it cannot show {min(seen)}"
    if profile.callers and (unseen := {"aliasing", "strides"} - set(profile.shows)):
        yield f"`callers` needs {min(unseen)} in `shows`, since a `main` goes on with the results"


def describe_layers(name: str, profile: LayerProfile) -> dict[str, Message]:
    """The target, and each layer that it may be run beside."""
    layers: dict[str, Message] = {}
    waiting = [name, EAGER, _QUICK_SCREEN]
    for each in waiting:
        if each not in layers:
            found = profile if each == name else PROFILES[each]
            layers[each] = _describe(found)
            waiting += filter(None, [found.below, found.screen, *found.runs])
    return layers


def _describe(profile: LayerProfile) -> Message:
    usual = {k: v for k, v in USUALLY_UNSUPPORTED.items() if k not in profile.supported}
    described: Message = {
        "operators": _names(profile.operators),
        "skip_operators": _names(profile.skip_operators),
        "dtypes": _names(profile.dtypes),
        "plain_inputs": profile.plain_inputs,
        "callers": profile.callers,
        "unsupported": list({**usual, **profile.unsupported}.items()),
        "shows": list(profile.shows),
        "excuses": list(profile.excuses),
        "refusals": list(profile.refusals),
        "pack": profile.pack,
        "calls_twice": not profile.interprets,
        "pure": profile.pure,
        "costly": profile.costly,
        "yields_graphs": profile.yields_graphs,
        "timeout": profile.timeout,
        "component": profile.component,
        "below": profile.below,
        "screen": profile.screen,
        "quick_screen": None if profile.interprets else _QUICK_SCREEN,
        "runs": list(profile.runs),
        "shortcut": True if profile.shortcut else None,
    }
    return {key: value for key, value in described.items() if value is not None}


def _names(items: Iterable[object] | None) -> list[str] | None:
    """`torch.float32` and `torch.ops.aten.add.Tensor` will do for their names."""
    if items is None:
        return None
    return [str(item).removeprefix("torch.") for item in items]
