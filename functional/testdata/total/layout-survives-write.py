# masked_fill_ keeps the strides that masked_fill would lose.
import torch

aten = torch.ops.aten


def inputs():
    flat = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], dtype=torch.float32)
    x = aten.view.default(flat, [3, 4])
    return (x,)


def forward(x):
    turned = aten.t.default(x)
    y = aten.neg.default(turned)
    mask = aten.lt.Scalar(y, -5)
    aten.masked_fill_.Scalar(y, mask, 0)
    first = aten.as_strided.default(y, [5], [1], 1)
    copy = aten.contiguous.default(y)
    return (y, first, copy)
