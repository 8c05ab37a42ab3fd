"""Answers viewsmith's requests, until this process should be replaced."""

from __future__ import annotations

import contextlib
import functools
import importlib

from viewsmith.worker.channel import Channel, Message
from viewsmith.worker.inquiries import answer_inquiry
from viewsmith.worker.layers import Layer, pytorch_layer
from viewsmith.worker.pack import run_pack
from viewsmith.worker.process_state import global_state
from viewsmith.worker.profiles import EAGER, spell_backend
from viewsmith.worker.room import require_room
from viewsmith.worker.settings import Settings
from viewsmith.worker.source import Source
from viewsmith.worker.versions import list_versions

# Tracing leaks 20 to 200 KB a program. So does cond, and a custom operator stays for good.
_TRACED_PROGRAMS_PER_FORK = 500


def answer_requests(channel: Channel, settings: Settings, target: Layer) -> None:
    @functools.cache
    def find_layer(name: str) -> Layer:
        return target if name == settings.target else pytorch_layer(name, settings)

    state = global_state()
    traced = 0
    while traced < _TRACED_PROGRAMS_PER_FORK and (request := channel.receive()):
        done = {"id": request["id"], "status": "ok", "calls": []}
        if request.get("retire"):
            channel.send(done)
            return
        layer = find_layer(request["layer"])
        if evidence := request.get("evidence"):
            texts = _reproduce(layer, settings, request["programs"][0], evidence)
            channel.send({"id": request["id"], "status": "ok", **texts})
            continue
        programs = [Source(text) for text in request["programs"]]
        if request.get("room"):
            require_room(layer, find_layer(EAGER), programs)
            channel.send(done)
            return
        if inquiry := request.get("inquiry"):
            with _route(layer, request):
                answer, is_clean = answer_inquiry(layer, programs[0], inquiry)
            channel.send({"id": request["id"], **answer})
            if not is_clean or global_state() != state:
                return
            traced += inquiry["wants"] != "offer"
            continue
        wants_graph = request.get("graph", False)
        with _route(layer, request):
            answer = run_pack(layer, programs, wants_graph)
        spoiled = global_state() != state or _may_have_poisoned(answer, layer)
        channel.send({"id": request["id"], **answer})
        if spoiled:
            return
        traced += wants_graph + sum(
            not layer.profile.interprets or each.has_control_flow or each.defines_operators
            for each in programs
        )


def _route(layer: Layer, request: Message) -> contextlib.ExitStack:
    """In a release that lacks what the shortcut reaches for, every run goes the full way."""
    held = contextlib.ExitStack()
    if request.get("shortcut") and layer.profile.shortcut:
        with contextlib.suppress(AttributeError, ImportError):
            held.enter_context(importlib.import_module(layer.profile.shortcut).shortcut())
    return held


def _may_have_poisoned(answer: Message, layer: Layer) -> bool:
    """Nothing shows what a failure has left in a device, or in a user's backend."""
    if answer["status"] != "error":
        return False
    backend = layer.backend
    reached_backend = backend is not None and (backend.graphs > 0 or backend.raised is not None)
    return reached_backend or layer.device != "cpu" or answer.get("exhausted", False)


def _reproduce(layer: Layer, settings: Settings, program: str, evidence: Message) -> Message:
    from viewsmith.reproducing import Subject, reproduce  # few forks need it

    layer = layer.for_program(Source(program))
    keywords = {key: repr(value) for key, value in layer.keywords.items()}
    home, _, name = layer.source.partition(":")
    imports = []
    if layer.backend and settings.backend:
        keywords["backend"] = spell_backend(settings.backend)
        imports = [home] if name else []
    if not layer.is_plugin:
        home, name = layer.compile.__module__, layer.compile.__name__
    subject = Subject(
        title=layer.profile.title,
        compile=layer.compile,
        home=home,
        name=name,
        keywords=keywords,
        imports=imports,
        as_module=layer.as_module,
        pure=layer.profile.pure,
        returns_arrays=layer.returns_arrays,
        shows=layer.profile.shows,
        timeout=evidence["timeout"],
        foreign=layer.is_foreign,
        versions=lambda: list_versions(layer),
    )
    return dict(reproduce(subject, program, evidence))
