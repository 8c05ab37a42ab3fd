# Two writes through one view are folded back once.
import torch

aten = torch.ops.aten


def inputs():
    flat = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12], dtype=torch.float32)
    x = aten.view.default(flat, [2, 3, 2])
    return (x,)


def forward(x):
    turned = aten.permute.default(x, [2, 0, 1])
    plane = aten.select.int(turned, 0, 1)
    aten.mul_.Tensor(plane, 2)
    aten.sub_.Tensor(plane, 1)
    return ()
