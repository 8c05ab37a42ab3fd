"""Writes the dumps beside this file: `python make_dumps.py`, with each PyTorch in turn."""

import contextlib
import io
import os
import re
import subprocess
import sys
from pathlib import Path

import torch
from torch.fx.experimental.proxy_tensor import make_fx


def step(x, y):
    x[1:, ::2] += y
    top, bottom = x.split(2)
    floor = torch.where(top > 9, top, float("-inf")) + torch.arange(6)
    return floor.to(torch.float64), bottom * 2


def arguments():
    return torch.zeros(4, 6), torch.zeros(3, 3).t()


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.register_buffer("count", torch.zeros(6))

    def forward(self, x, y):
        self.count.add_(1)
        with torch.no_grad():
            x.mul_(2)
        return (x + self.count).to(torch.float64), y.t().clone()


def branch(x, p):
    return torch.cond(p, lambda x: x + 1, lambda x: x - 1, (x,))


def compile_all():
    torch.compile(step, backend="aot_eager")(*arguments())
    torch.compile(branch, backend="aot_eager")(torch.zeros(2), torch.tensor(True))
    torch.compile(lambda x: x.add_(1), backend="aot_eager", dynamic=True)(torch.zeros(2, 3))


def save(name, text):
    text = re.sub(r"[^\s']*site-packages/", "", text).replace(f"{Path(__file__).parent}/", "")
    text = re.sub(r"(fw_metadata=ViewAndMutationMeta\(.{40}).*", r"\1...", text)
    version = ".".join(torch.__version__.split(".")[:2])
    Path(__file__).with_name(f"{name}-{version}.txt").write_text(text)


if sys.argv[1:] == ["compile"]:
    compile_all()
else:
    graph = make_fx(torch.func.functionalize(step))(*arguments())
    save("code", graph.code)
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        graph.print_readable(include_stride=True, include_device=True, colored=True)
    save("readable", printed.getvalue())
    exported = torch.export.export(Counter(), arguments(), strict=False)
    save("export", f"{exported}\n{exported.run_decompositions({})}")
    environment = os.environ | {"TORCH_LOGS": "aot_graphs"}
    command = [sys.executable, "-W", "ignore", __file__, "compile"]
    save("log", subprocess.run(command, env=environment, capture_output=True, text=True).stderr)
