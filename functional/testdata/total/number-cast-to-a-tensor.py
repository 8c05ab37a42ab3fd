# `to` takes a number in place of its tensor.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2], dtype=torch.float32)
    return (x,)


def forward(x):
    like_x = aten.to.other(2, x)
    half = aten.to.dtype(3, torch.float16)
    aten.add_.Tensor(like_x, half)
    return (like_x, half)
