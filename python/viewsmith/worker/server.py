"""Starts a target, and gives each fork of it the requests to answer."""

from __future__ import annotations

import functools
import importlib
import os
import sys
import tempfile

import torch

from viewsmith.targets.promises import PROFILES
from viewsmith.worker.answers import answer_requests
from viewsmith.worker.channel import PROTOCOL, Channel
from viewsmith.worker.devices import count_gpus_in_a_fork
from viewsmith.worker.fork_server import serve_in_forks
from viewsmith.worker.layers import Layer, pytorch_layer
from viewsmith.worker.loading import load_target
from viewsmith.worker.process_state import lost_in_a_fork
from viewsmith.worker.profiles import describe_layers
from viewsmith.worker.settings import Settings
from viewsmith.worker.versions import describe_versions, lacks_vector_kernels, runs_inductor
from viewsmith.worker.warm_up import PluginWarmUp, warm_up_pytorch


def serve(channel: Channel, settings: Settings) -> None:
    own = PROFILES.get(settings.target)
    oldest = (own or PROFILES["torch-eager"]).oldest_torch
    if torch.__version__ < oldest:
        user = "viewsmith" if oldest == PROFILES["torch-eager"].oldest_torch else settings.target
        sys.exit(f"{sys.executable} has torch {torch.__version__}; {user} needs {oldest} or newer")
    count_gpus_in_a_fork()
    base = settings.target if own else settings.entry.get("warm_up")
    if settings.backend:
        base = "torch-aot-eager"
    if base and not PROFILES[base].interprets and not settings.describe:
        warm_up_pytorch(pytorch_layer(base, Settings(base)))
    warm_up = PluginWarmUp(settings.scratch)
    serve_fork = functools.partial(_serve_fork, channel, settings, warm_up)
    serve_in_forks(channel, settings.caches, serve_fork, warm_up.give_up)


def _serve_fork(
    channel: Channel, settings: Settings, warm_up: PluginWarmUp, caches: str, first: bool
) -> None:
    _use_caches(settings, caches)
    # Imported only now, since a compiler may start threads or a device.
    before = lost_in_a_fork()
    target = load_target(settings)

    def can_fork() -> bool:
        return target.is_foreign and target.profile.forks and lost_in_a_fork() == before

    if target.is_plugin and not settings.describe:
        warm_up.run(target, settings.options, can_fork)
    if first:
        _greet(channel, settings, target)

    def answer_with(own_caches: str, _first: bool) -> None:
        _use_caches(settings, own_caches)
        answer_requests(channel, settings, target)

    if getattr(target.locator, "stages", None):
        importlib.import_module("viewsmith.worker.graph")  # slow, and each inquiry takes a fork
    if can_fork():
        serve_in_forks(channel, caches, answer_with)  # so that it is imported only once
    else:
        answer_requests(channel, settings, target)


def _greet(channel: Channel, settings: Settings, target: Layer) -> None:
    greeting = {
        "protocol": PROTOCOL,
        "versions": describe_versions(target),
        "lifetime": 0,
        "layers": describe_layers(settings.target, target.profile),
    }
    if target.is_shared:
        greeting["warning"] = (
            f"the baseline's Python has no `{target.source.partition(':')[0]}` of its own, so it "
            "may run the code under test, and excuse every bug of that"
        )
    elif runs_inductor(target) and lacks_vector_kernels(target):
        greeting["warning"] = (
            "Inductor cannot build vectorized kernels with this Python and C++ compiler, so only "
            "scalar ones are tested. With conda-forge's PyTorch, set LD_PRELOAD to its libsleef.so"
        )
    channel.send(greeting)


def _use_caches(settings: Settings, caches: str) -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = caches
    os.environ["TMPDIR"] = tempfile.tempdir = caches  # for what a killed compiler leaves behind
    triton = os.path.join(settings.triton_caches, os.path.relpath(caches, settings.caches))
    os.environ["TRITON_CACHE_DIR"] = os.path.join(triton, "triton")
