"""One step of decoding: a new key and value go into the cache, and a query attends to it.

viewsmith check --capture --prove --target torch-functionalize examples/kv_cache.py
"""

import torch

HEADS, POSITIONS, FEATURES = 4, 400, 64  # each cache holds 102,400 elements


class CachedAttention(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.project = torch.nn.Linear(HEADS * FEATURES, 3 * HEADS * FEATURES)
        self.register_buffer("keys", torch.randn(1, HEADS, POSITIONS, FEATURES))
        self.register_buffer("values", torch.randn(1, HEADS, POSITIONS, FEATURES))

    @torch.no_grad()
    def forward(self, token: torch.Tensor, position: int) -> torch.Tensor:
        heads = self.project(token).view(1, 1, 3 * HEADS, FEATURES).transpose(1, 2)
        query, key, value = heads.chunk(3, dim=1)
        self.keys[:, :, position : position + 1] = key
        self.values[:, :, position : position + 1] = value
        attended = torch.nn.functional.scaled_dot_product_attention(
            query, self.keys[:, :, : position + 1], self.values[:, :, : position + 1]
        )
        return attended.transpose(1, 2).reshape(1, HEADS * FEATURES)


torch.manual_seed(0)
forward = CachedAttention()


def inputs() -> tuple[torch.Tensor, int]:
    return torch.randn(1, HEADS * FEATURES), 300
