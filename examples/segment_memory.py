"""A recurrent block that clears its memory. Inductor 2.14.1 clears the returned copy too."""

import torch
from torch import nn


class Segment(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.norm, self.mix = nn.LayerNorm(32), nn.Linear(32, 32)
        self.attention = nn.MultiheadAttention(32, 4)

    def forward(self, x: torch.Tensor, memory: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        x = self.mix(self.norm(x)).relu()
        memory[1:] = x.mean(0)
        kept = memory.clone()
        memory.zero_()
        return x + self.attention(x, kept, kept)[0], kept


if __name__ == "__main__":
    with torch.no_grad():
        _, kept = torch.compile(Segment())(torch.randn(10, 32), torch.randn(4, 32))
    print("the copy sums to", kept.sum().item())
