# Both results are resized into a base.
import torch

aten = torch.ops.aten


def inputs():
    flat = torch.tensor([1, 2, 3, 4, 5, 6], dtype=torch.float32)
    x = aten.view.default(flat, [2, 3])
    pool = torch.tensor([20, 21, 22, 23, 24, 25, 26, 27], dtype=torch.float32)
    return (x, pool)


def forward(x, pool):
    low = aten.slice.Tensor(pool, 0, 1, 1)
    high = aten.slice.Tensor(pool, 0, 6, 6)
    aten.aminmax.out(x, dim=0, min=low, max=high)
    return (low, high)
