# The windows have zero strides in eager, so each result is dense.
import torch

aten = torch.ops.aten


def inputs():
    one = torch.tensor([1], dtype=torch.float32)
    x = aten.expand.default(one, [3])
    y = torch.tensor([[1, 2], [3, 4]], dtype=torch.float32)
    return (x, y)


def forward(x, y):
    windows = aten.unfold.default(x, 0, 2, 1)
    aten.fill_.Scalar(x, 0)
    row = aten.select.int(y, 0, 0)
    selected = aten.select_scatter.default(windows, row, 0, 0)
    sliced = aten.slice_scatter.default(windows, y)
    copied = aten.copy.default(windows, y)
    listed = aten._foreach_copy.default([windows], [y])
    first = listed[0]
    return (selected, sliced, copied, first)
