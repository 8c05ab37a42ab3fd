import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([[1, 2, 3], [4, 5, 6]], dtype=torch.float32)
    return (x,)


def forward(x):
    row = aten.select.int(x, 0, 1)
    aten.add_.Tensor(row, 10)
    return (row,)
