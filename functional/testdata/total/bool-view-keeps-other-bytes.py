# Writing one byte as bool must not turn its neighbours into 0 or 1.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([0, 1, 2, 3], dtype=torch.uint8)
    return (x,)


def forward(x):
    flags = aten.view.dtype(x, torch.bool)
    first = aten.select.int(flags, 0, 0)
    aten.fill_.Scalar(first, True)
    return (first,)
