# slice_scatter carries the bytes around its argument into the result.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)
    return (x,)


def forward(x):
    middle = aten.slice.Tensor(x, 0, 2, 5)
    one = aten.full.default([1], 50.0)
    patched = aten.slice_scatter.default(middle, one, 0, 1, 2)
    aten.zero_.default(x)
    whole = aten.as_strided.default(patched, [8], [1], 0)
    return (whole, patched)
