# The result's size depends on a write that is still queued.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)
    return (x,)


def forward(x):
    head = aten.slice.Tensor(x, 0, 0, 3)
    mask = aten.gt.Scalar(x, 100)
    first = aten.slice.Tensor(mask, 0, 0, 2)
    aten.fill_.Scalar(first, True)
    aten.neg_.default(head)
    picked = aten.index.Tensor(x, [mask])
    return (picked,)
