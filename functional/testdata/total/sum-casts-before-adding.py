# out= of another dtype is not the pure result cast.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1.5, 2.5, 3.5], dtype=torch.float32)
    total = torch.tensor(0, dtype=torch.int32)
    return (x, total)


def forward(x, total):
    aten.sum.IntList_out(x, [0], out=total)
    return ()
