# unfold has no inverse, so the write is absolute.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)
    return (x,)


def forward(x):
    windows = aten.unfold.default(x, 0, 2, 3)
    aten.mul_.Tensor(windows, 3)
    return (x,)
