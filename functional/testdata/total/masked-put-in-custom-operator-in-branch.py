# The aliased arguments make the pass open the body, in a branch that it traces without values.
import torch

aten = torch.ops.aten


@torch.library.custom_op("mylib::op1", mutates_args=("a",))
def op1(a: list[torch.Tensor], b: list[torch.Tensor], c: float) -> torch.Tensor:
    item_1 = a[0]
    tensor_1 = torch.tensor([[True, True, False], [True, False, True], [False, True, False]], dtype=torch.bool)
    tensor_2 = torch.tensor(61, dtype=torch.float32)
    aten.index_put_.default(item_1, [tensor_1], tensor_2, True)
    tensor_3 = torch.tensor([2, 2, 1, 1], dtype=torch.int64)
    return tensor_3


@torch.library.register_fake("mylib::op1")
def op1_fake(a: list[torch.Tensor], b: list[torch.Tensor], c: float) -> torch.Tensor:
    tensor_1 = torch.tensor([2, 2, 1, 1], dtype=torch.int64)
    return tensor_1


def if_true(x):
    torch.ops.mylib.op1.default([x, x, x], [x], 0.5)
    clone_1 = aten.clone.default(x)
    return (clone_1,)


def inputs():
    x = torch.tensor([[1.0, 2.0, 3.0], [4.0, 5.0, 6.0], [7.0, 8.0, 9.0]], dtype=torch.float32)
    y = torch.tensor(True, dtype=torch.bool)
    return (x, y)


def forward(x, y):
    with torch.no_grad():
        torch.cond(y, if_true, if_true, [x])
    return ()
