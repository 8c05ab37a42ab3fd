"""One step of Adam, in place, on a matrix of 100,000 weights.

viewsmith check --capture --prove --target torch-functionalize examples/adam.py
"""

import torch
from torch import Tensor

RATE, BETA1, BETA2, EPSILON = 1e-3, 0.9, 0.999, 1e-8


def forward(weight: Tensor, grad: Tensor, mean: Tensor, square: Tensor, step: Tensor) -> None:
    step += 1
    mean.lerp_(grad, 1 - BETA1)
    square.mul_(BETA2).addcmul_(grad, grad, value=1 - BETA2)
    spread = (square / (1 - BETA2**step)).sqrt_().add_(EPSILON)
    weight.addcdiv_(mean / (1 - BETA1**step), spread, value=-RATE)
    grad.zero_()


def inputs() -> tuple[Tensor, ...]:
    torch.manual_seed(0)
    size = (250, 400)
    return torch.randn(size), torch.randn(size), torch.zeros(size), torch.ones(size), torch.ones(())
