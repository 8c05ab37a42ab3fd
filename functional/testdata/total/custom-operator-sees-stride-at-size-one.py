# A view changes a stride at size 1, which decides the memory format of what the body returns.
import torch

aten = torch.ops.aten


@torch.library.custom_op("mylib::op1", mutates_args=())
def op1(a: torch.Tensor) -> torch.Tensor:
    cat_1 = aten.cat.default([a, a], 1)
    foreach_mul_1 = aten._foreach_mul.Scalar([a, a, cat_1], 2)
    item_1 = foreach_mul_1[2]
    return item_1


@torch.library.register_fake("mylib::op1")
def op1_fake(a: torch.Tensor) -> torch.Tensor:
    cat_1 = aten.cat.default([a, a], 1)
    foreach_mul_1 = aten._foreach_mul.Scalar([a, a, cat_1], 2)
    item_1 = foreach_mul_1[2]
    return item_1


def inputs():
    pool = torch.tensor([1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0], dtype=torch.float32)
    x = aten.as_strided.default(pool, [1, 2, 2, 2], [8, 1, 4, 2], 0)
    return (x,)


def forward(x):
    view_1 = aten.view.default(x, [1, 2, 2, 2])
    op1_1 = torch.ops.mylib.op1.default(view_1)
    return (op1_1,)
