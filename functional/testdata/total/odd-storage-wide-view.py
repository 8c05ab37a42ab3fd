# Seven bytes hold no whole number of the input's elements.
import torch

aten = torch.ops.aten


def inputs():
    raw = torch.tensor([1, 2, 3, 4, 5, 6, 7], dtype=torch.uint8)
    head = aten.slice.Tensor(raw, 0, 0, 4)
    wide = aten.view.dtype(head, torch.int32)
    return (wide,)


def forward(wide):
    aten.add_.Tensor(wide, 1)
    narrow = aten.view.dtype(wide, torch.uint8)
    tail = aten.as_strided.default(narrow, [3], [1], 4)
    aten.mul_.Tensor(tail, 2)
    aten.add_.Tensor(wide, 1)
    return (tail,)
