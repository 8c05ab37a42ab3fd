# The pure result overlaps itself, and `out` does not.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([[1, 2], [3, 4]], dtype=torch.int8)
    return (x,)


def forward(x):
    buffer = aten.ones.default([2, 2], dtype=torch.float32)
    aten.empty_strided.out([2, 2], [1, 1], out=buffer)
    aten.copy_.default(buffer, x)
    return (buffer,)
