# Scalar fill_ is defined on a view that overlaps itself twice over.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)
    return (x,)


def forward(x):
    head = aten.slice.Tensor(x, 0, 1, 6)
    windows = aten.unfold.default(head, 0, 3, 2)
    wide = aten.expand.default(windows, [2, 2, 3])
    aten.fill_.Scalar(wide, 9)
    return (wide,)
