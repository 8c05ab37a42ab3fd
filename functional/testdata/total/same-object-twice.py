# Both parameters are one object, so both change shape.
import torch

aten = torch.ops.aten


def inputs():
    flat = torch.tensor([1, 2, 3, 4, 5, 6], dtype=torch.float32)
    x = aten.view.default(flat, [2, 3])
    return (x, x)


def forward(a, b):
    aten.t_.default(a)
    row = aten.select.int(b, 0, 2)
    aten.neg_.default(row)
    return (b,)
