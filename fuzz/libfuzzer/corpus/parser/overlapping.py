import torch

aten = torch.ops.aten


def inputs():
    pool = torch.tensor([1, 2, 3, 4, 5, 6], dtype=torch.int32)
    index = torch.tensor([0, 2, 0], dtype=torch.int64)
    return (pool, index)


def forward(pool, index):
    left = aten.slice.Tensor(pool, 0, 0, 5, 2)
    right = aten.slice.Tensor(pool, 0, 1, 6, 2)
    aten.add_.Tensor(left, right)
    aten.index_put_.default(left, [index], right, True)
    windows = aten.unfold.default(pool, 0, 2, 2)
    aten.remainder_.Scalar(windows, 3)
    return (windows,)
