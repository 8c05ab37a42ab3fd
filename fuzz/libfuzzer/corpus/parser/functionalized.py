import torch

aten = torch.ops.aten


@torch.library.custom_op("mylib::op1", mutates_args=("a",))
def op1(a: list[torch.Tensor]) -> None:
    x = a[0]
    y = a[1]
    select_1 = aten.select.int(x, 0, 2)
    tensor_1 = torch.tensor([0], dtype=torch.int64)
    select_2 = aten.select.int(x, 0, 2)
    mul_1 = aten.mul.Tensor(select_2, 2.0)
    aten.index_put_.default(select_1, [tensor_1], mul_1)
    flip_1 = aten.flip.default(y, [0])
    aten.mul_.Tensor(y, flip_1)
    return None


def inputs():
    x = torch.tensor([[1.5, 3.5, 5.5], [7.5, 9.5, 2.5], [4.5, 6.5, 8.5]], dtype=torch.float32)
    tensor_1 = torch.tensor([11, 12, 13, 14, 15, 16], dtype=torch.float32)
    y = aten.slice.Tensor(tensor_1, 0, 1, 4)
    z = torch.tensor([[False, False, False], [False, False, True], [False, True, False]], dtype=torch.bool)
    return (x, y, z)


def forward(x, y, z):
    as_strided_1 = aten.as_strided.default(y, [6], [1], 0)
    with torch.no_grad():
        tensor_1 = torch.tensor([], dtype=torch.float32)
        torch.ops.higher_order.with_effects(tensor_1, aten._print.default, "step 75")
    auto_functionalized_v2_1 = torch.ops.higher_order.auto_functionalized_v2(torch.ops.mylib.op1.default, _a_length=2, _a_0_base_index=0, _a_0_size=[3, 1, 1], _a_0_stride=[1, 1, 1], _a_0_storage_offset=1, _a_1_base_index=0, _a_1_size=[3, 1, 1], _a_1_stride=[1, 1, 1], _a_1_storage_offset=1, _all_bases=[as_strided_1])
    item_1 = auto_functionalized_v2_1[1]
    as_strided_2 = aten.as_strided.default(y, [6], [1], 0)
    aten.copy_.default(as_strided_2, item_1)
    return (y,)
