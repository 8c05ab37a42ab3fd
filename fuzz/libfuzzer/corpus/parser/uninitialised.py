import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1.0, 2.5, 3.0, 4.0], dtype=torch.float16)
    return (x,)


def forward(x):
    blank = aten.empty.memory_format([2, 2], dtype=torch.int16)
    rows = aten.split.Tensor(blank, 1)
    top = rows[0]
    aten.fill_.Scalar(top, 1)
    aten.resize_.default(x, [2, 3])
    tail = aten.select.int(x, 0, 1)
    aten.zero_.default(tail)
    total = aten.sum.dim_IntList(x, [0], dtype=torch.int8)
    return (top, total)
