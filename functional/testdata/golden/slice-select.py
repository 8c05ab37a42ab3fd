# A write through a slice and a select.
import torch

aten = torch.ops.aten


def inputs():
    flat = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], dtype=torch.float32)
    x = aten.view.default(flat, [3, 4])
    return (x,)


def forward(x):
    rows = aten.slice.Tensor(x, 0, 1, 3)
    column = aten.select.int(rows, 1, 2)
    aten.add_.Tensor(column, 10)
    total = aten.sum.default(x)
    return (total, column)
