# The second tensor's operand is the first one's result.
import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([1, 2, 3, 4, 5, 6, 7, 8], dtype=torch.float32)
    return (x,)


def forward(x):
    a = aten.slice.Tensor(x, 0, 0, 4)
    b = aten.slice.Tensor(x, 0, 4, 8)
    aten._foreach_add_.List([a, b], [b, a])
    return ()
