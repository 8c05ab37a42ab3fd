# The storage grows to a length that its own dtype cannot fill.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2], dtype=torch.int32)
    return (x,)


def forward(x):
    raw = aten.view.dtype(x, torch.uint8)
    aten.resize_.default(raw, [11])
    aten.fill_.Scalar(raw, 1)
    aten.add_.Tensor(x, 2)
    return (raw,)
