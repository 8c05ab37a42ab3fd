# Writing an inference tensor is an error only in the branch that is taken.
import torch

aten = torch.ops.aten


def bump(x):
    aten.add_.Tensor(x, 1)
    return ()


def keep(x):
    return ()


def inputs():
    x = torch.tensor([1, 2], dtype=torch.float32)
    pred = torch.tensor(False)
    return (x, pred)


def forward(x, pred):
    with torch.inference_mode():
        made = aten.clone.default(x)
    with torch.no_grad():
        torch.cond(pred, bump, keep, [made])
    return (made,)
