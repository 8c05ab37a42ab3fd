import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.float32)
    return (x,)


def forward(x):
    outer = aten.slice.Tensor(x, 1, 0, 3, 2)
    aten.mul_.Tensor(outer, 3)
    last = aten.select.int(x, 0, -1)
    aten.add_.Tensor(last, 10)
    return (last,)
