# Each write-back's source is the other's destination.
import torch

aten = torch.ops.aten


def inputs():
    a = torch.tensor([1, 2, 3], dtype=torch.float32)
    b = torch.tensor([7, 8, 9], dtype=torch.float32)
    return (a, b)


def forward(a, b):
    old = aten.clone.default(a)
    aten.copy_.default(a, b)
    aten.copy_.default(b, old)
    return (old,)
