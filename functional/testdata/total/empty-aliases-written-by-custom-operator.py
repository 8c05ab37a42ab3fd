# `index` refuses an out= that is its argument, but takes another empty tensor of the same layout.
import torch

aten = torch.ops.aten


@torch.library.custom_op("mylib::pick", mutates_args=("a", "b"))
def pick(a: torch.Tensor, b: torch.Tensor) -> None:
    rows = aten.arange.default(4)
    aten.index.Tensor_out(a, [rows], out=b)


def inputs():
    x = aten.zeros.default([4, 0], dtype=torch.float32)
    return (x,)


def forward(x):
    twin = aten.slice.Tensor(x, 1, 0, 0)
    pick(x, twin)
    return (twin,)
