"""Gives Inductor wrong custom passes. With HIDE, it also lacks internals, as old releases do."""

import importlib
import os
import types

import torch
from torch._inductor import config

aten = torch.ops.aten


def replacing(right, wrong):
    def run(graph):
        for node in graph.nodes:
            if node.target is right:
                node.target = wrong

    return run


class Hiding(types.ModuleType):
    """A module's own code finds its names without getattr, and so goes on working."""

    def __getattribute__(self, name):
        if name in os.environ["HIDE"].split():
            raise AttributeError(name)
        return super().__getattribute__(name)


config.post_grad_custom_post_pass = replacing(aten.maximum.default, aten.minimum.default)
config.pre_grad_custom_pass = replacing(aten.sub.Tensor, aten.add.Tensor)
if "HIDE" in os.environ:
    for name in ("compile_fx", "graph", "lowering"):
        importlib.import_module(f"torch._inductor.{name}").__class__ = Hiding
