"""Answers viewsmith's requests with PyTorch."""

from __future__ import annotations

import argparse
import functools
import importlib
import os
import platform
import sys

import torch

from viewsmith.worker.channel import PROTOCOL, Channel
from viewsmith.worker.fork_server import serve_in_forks
from viewsmith.worker.layers import Layers, import_backend, is_traced
from viewsmith.worker.pack import run_pack

# Tracing leaks 20 to 200 KB a program.
_TRACED_PROGRAMS_PER_FORK = 500

_WARM_UP = """
import torch
def inputs(): return (torch.ones(2, 16),)
def forward(x): return (torch.ops.aten.add_.Tensor(torch.ops.aten.select.int(x, 0, 1), 1),)
"""


def serve(channel: Channel, settings: argparse.Namespace) -> None:
    if torch.__version__ < "2.4":
        sys.exit(f"{sys.executable} has torch {torch.__version__}; viewsmith needs 2.4 or newer")
    if is_traced(settings.layer):
        _warm_up("aot-eager" if settings.backend else settings.layer)
    serve_in_forks(channel, settings.scratch, functools.partial(_serve_fork, channel, settings))


def _warm_up(layer: str) -> None:
    """Pays once for what a first compile does: lazy imports, patterns and probes of the CPU.

    This uses Inductor's usual cache folder, where the probes and precompiled headers then stay.
    """
    importlib.import_module("torch._dynamo")
    if torch.cuda.is_available() or getattr(torch.version, "xpu", None):
        return  # Dynamo would start the device, and no fork could use it.
    answer = run_pack(Layers(dynamic=False), layer, [_WARM_UP])
    if answer["status"] == "error":
        sys.exit(f"PyTorch cannot compile even one addition here: {answer['message']}")


def _serve_fork(channel: Channel, settings: argparse.Namespace, caches: str, first: bool) -> None:
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = caches
    os.environ["TRITON_CACHE_DIR"] = os.path.join(caches, "triton")
    # Imported only now, since a backend may start threads or a device.
    backend = import_backend(*settings.backend) if settings.backend else None
    layers = Layers(settings.dynamic, backend)
    if first:
        versions = _describe_versions(settings.device)
        channel.send({"protocol": PROTOCOL, "versions": versions, "lifetime": 0})

    traced = 0
    while traced < _TRACED_PROGRAMS_PER_FORK and (request := channel.receive()):
        if request.get("retire"):
            channel.send({"id": request["id"], "status": "ok", "calls": []})
            return
        layer, programs = request["layer"], request["programs"]
        channel.send({"id": request["id"], **run_pack(layers, layer, programs)})
        traced += len(programs) if is_traced(layer) else 0


def _describe_versions(device: str) -> str:
    if device == "cpu":
        hardware = f"CPU ({torch.backends.cpu.get_cpu_capability()})"
    elif torch.cuda.is_available():
        hardware = f"{torch.cuda.get_device_name(device)} (CUDA {torch.version.cuda})"
    else:
        sys.exit(f"--device {device}: torch {torch.__version__} finds no CUDA device")
    return (
        f"torch {torch.__version__}, "
        f"Python {platform.python_version()}, {platform.system()} {platform.machine()}, {hardware}"
    )
