"""Gives Inductor a wrong custom pass. With HIDE, it also lacks internals, as old releases do."""

import importlib
import os
import types

import torch
from torch._inductor import config

aten = torch.ops.aten


def add_for_subtract(graph):
    for node in graph.find_nodes(op="call_function", target=aten.sub.Tensor):
        node.target = aten.add.Tensor


class Hiding(types.ModuleType):
    """A module's own code finds its names without getattr, and so goes on working."""

    def __getattribute__(self, name):
        if name in os.environ["HIDE"].split():
            raise AttributeError(name)
        return super().__getattribute__(name)


config.post_grad_custom_post_pass = add_for_subtract
if "HIDE" in os.environ:
    for name in ("compile_fx", "graph"):
        importlib.import_module(f"torch._inductor.{name}").__class__ = Hiding
