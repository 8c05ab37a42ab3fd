# set_ in a circle, with an old alias written afterwards.
import torch

aten = torch.ops.aten


def inputs():
    a = torch.tensor([1, 2, 3], dtype=torch.float32)
    b = torch.tensor([7, 8], dtype=torch.float32)
    return (a, b)


def forward(a, b):
    old = aten.alias.default(a)
    aten.set_.source_Tensor(a, b)
    aten.set_.source_Tensor(b, old)
    aten.add_.Tensor(old, 1)
    return (a, old)
