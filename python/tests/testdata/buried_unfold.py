import torch

aten = torch.ops.aten


def inputs():
    x = torch.tensor([[1, 2, 3, 4, 5, 6], [7, 8, 9, 10, 11, 12], [13, 14, 15, 16, 17, 18]], dtype=torch.float32)
    y = torch.tensor([[2, 4, 6], [8, 10, 12], [14, 16, 18]], dtype=torch.float32)
    z = torch.tensor([3, 1, 2], dtype=torch.float32)
    return (x, y, z)


def forward(x, y, z):
    turned = aten.t.default(y)
    aten.add_.Tensor(turned, z)
    left = aten.slice.Tensor(x, 1, 0, 3)
    product = aten.mul.Tensor(left, y)
    aten.sub_.Tensor(left, z)
    diagonal = aten.diagonal.default(product)
    aten.mul_.Tensor(diagonal, 2)
    column = aten.select.int(x, 1, 4)
    aten.copy_.default(column, diagonal)
    flipped = aten.flip.default(y, [0])
    aten.add_.Tensor(product, flipped)
    total = aten.sum.dim_IntList(product, [1])
    aten.add_.Tensor(z, total)
    flat = aten.view.default(x, [18])
    saved = aten.clone.default(flat)
    tail = aten.slice.Tensor(flat, 0, 4, 16)
    windows = aten.unfold.default(tail, 0, 2, 4)
    aten.add_.Tensor(windows, 5)
    aten.neg_.default(saved)
    grid = aten.view.default(saved, [6, 3])
    top = aten.slice.Tensor(grid, 0, 0, 3)
    aten.add_.Tensor(top, y)
    row = aten.select.int(y, 0, 2)
    aten.fill_.Scalar(row, 7)
    larger = aten.maximum.default(top, turned)
    aten.relu_.default(larger)
    lifted = aten.unsqueeze.default(z, 0)
    joined = aten.cat.default([larger, lifted])
    aten.sub_.Tensor(joined, 1)
    after = aten.add.Tensor(x, 1)
    return (joined, grid, after)
