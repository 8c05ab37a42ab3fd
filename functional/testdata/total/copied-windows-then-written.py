# A copy of overlapping windows must not overlap.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)
    return (x,)


def forward(x):
    windows = aten.unfold.default(x, 0, 2, 1)
    copy = aten.zeros.default([7, 2])
    aten.copy_.default(copy, windows)
    row = aten.select.int(copy, 0, 3)
    aten.zero_.default(row)
    return (copy,)
