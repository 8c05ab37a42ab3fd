# Each piece of a split is written back alone, and an unused one costs nothing.
import torch

aten = torch.ops.aten


def inputs():
    flat = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], dtype=torch.float32)
    x = aten.view.default(flat, [3, 4])
    return (x,)


def forward(x):
    copy = aten.clone.default(x)
    pieces = aten.split.Tensor(copy, 1)
    top = pieces[0]
    bottom = pieces[2]
    aten.copy_.default(top, bottom)
    return (copy,)
