"""Answers what viewsmith asks on its way to a failure's cause. docs/workers.md has the forms."""

from __future__ import annotations

import contextlib
import importlib
import sys
import traceback
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from viewsmith.plugin import Failure, Switch
from viewsmith.worker.channel import Message
from viewsmith.worker.layers import Layer
from viewsmith.worker.pack import run_pack
from viewsmith.worker.source import Source
from viewsmith.worker.stages import Recording, as_text

_CACHES = {
    "torch._inductor.config": "fx_graph_cache",
    "torch._functorch.config": "enable_autograd_cache",
}


def answer_inquiry(layer: Layer, program: Source, inquiry: Message) -> tuple[Message, bool]:
    """The answer, and whether this process is sure to be as it was."""
    failure = Failure(**inquiry["failure"], source=program.text)
    try:
        if inquiry["wants"] == "offer":
            return _describe_offer(layer, failure), True
        with _without_caches(layer) as uncached:
            if inquiry["wants"] == "stages":
                answer = _record_stages(uncached, program, inquiry["result"])
            else:
                answer = _run_switched(uncached, program, failure, inquiry)
    except BaseException as error:  # whatever a hook does, it only leaves the cause unknown
        traceback.print_exc()
        return {"status": "error", "message": type(error).__name__}, False
    # Nothing shows what a user's hook has left behind, or a failure in a device.
    return answer, not layer.is_foreign and (answer["status"] == "ok" or layer.device == "cpu")


def _locators(layer: Layer) -> list[Any]:
    return [*map(importlib.import_module, layer.profile.locators), layer.locator]


def _switches(layer: Layer, failure: Failure) -> list[Switch]:
    found: list[Switch] = []
    for locator in _locators(layer):
        switches = getattr(locator, "switches", ())
        found += switches(failure) if callable(switches) else switches
    return [switch for switch in found if failure.kind in switch.kinds]


def _stages(layer: Layer) -> list[Any]:
    return [hook for each in _locators(layer) if (hook := getattr(each, "stages", None))]


def _describe_offer(layer: Layer, failure: Failure) -> Message:
    own = [layer.locator] if layer.is_foreign else _locators(layer)
    switches = [
        {
            "name": as_text(switch.name),
            "defect": as_text(switch.defect),
            "sentence": as_text(switch.sentence),
            "owner": as_text(switch.owner or ""),
            "has_parts": switch.only is not None,
            "repairs": bool(switch.repairs),
        }
        for switch in _switches(layer, failure)
    ]
    offer = {
        "any": any(getattr(it, name, None) for it in own for name in ("stages", "switches")),
        "stages": bool(_stages(layer)),
        "switches": switches,
    }
    return {"status": "ok", "offer": offer}


@contextlib.contextmanager
def _without_caches(layer: Layer) -> Iterator[Layer]:
    """An option or a plug-in may have turned them on, and a hit would skip the passes."""
    with contextlib.ExitStack() as held:
        for name, setting in _CACHES.items():
            config: Any = sys.modules.get(name)
            if hasattr(config, setting):
                held.enter_context(config.patch({setting: False}))
        off = {key: False for key in layer.keywords if key in _CACHES.values()}
        yield replace(layer, keywords=layer.keywords | off)


def _record_stages(layer: Layer, program: Source, needs_result: bool) -> Message:
    recording = Recording(needs_result or program.has_main)  # which must get to its later calls
    with contextlib.ExitStack() as held:
        for hook in _stages(layer):
            held.enter_context(hook(recording))
        run_pack(recording.watching(layer), [program])  # which may fail, and still have stages
    return {"status": "ok", "pipelines": recording.describe(program.text, layer.device)}


def _run_switched(layer: Layer, program: Source, failure: Failure, inquiry: Message) -> Message:
    offered = _switches(layer, failure)
    with contextlib.ExitStack() as held:
        noted = [_turn_off(offered[i], inquiry.get("only"), held) for i in inquiry["switches"]]
        answer = run_pack(layer, [program])
    parts = {"parts": [list(dict.fromkeys(map(as_text, each))) for each in noted]}
    if answer["status"] != "ok":
        by_backend = answer.get("by_backend", False)
        return {"status": "error", "message": answer["message"], "by_backend": by_backend} | parts
    return answer | parts


def _turn_off(switch: Switch, only: list[str] | None, held: contextlib.ExitStack) -> list[Any]:
    """A list that will hold the parts which it has turned off."""
    try:
        manager = switch.only(only) if switch.only and only is not None else switch.off()
        parts = held.enter_context(manager)
    except Exception:
        if not switch.repairs:
            raise
        return []  # what it repairs has moved, and the other repairs can do without it
    return parts if isinstance(parts, list) else [switch.name]
