"""A transformer block with a state, in eight variants. Each meets one bug of known/pytorch.toml."""

from __future__ import annotations

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

WIDTH, TOKENS, HEADS, SLOTS = 256, 64, 4, 8

# From a summary of the tokens, two states and a permutation of their slots.
Update = Callable[[Tensor, Tensor, Tensor, Tensor], Tensor]


def clone_overwritten_with_input(new: Tensor, state: Tensor, last: Tensor, order: Tensor) -> Tensor:
    state[1:] = new[1:]
    snapshot = state.clone()
    state.zero_()
    return snapshot


def write_back_fused_with_reads(new: Tensor, state: Tensor, last: Tensor, order: Tensor) -> Tensor:
    state.index_copy_(0, order[:3], new[:3])
    state.add_(state.roll(1))
    return state * 2


def foreach_reads_what_it_writes(new: Tensor, state: Tensor, last: Tensor, order: Tensor) -> Tensor:
    torch._foreach_copy_([state], [state.flip(0)])
    return new + last


def masked_write_after_scatter(new: Tensor, state: Tensor, last: Tensor, order: Tensor) -> Tensor:
    state.scatter_add_(0, order[:3], new[:3])
    state[last > 0] = torch.tensor(1.0)
    return new + last


def indexed_write_through_dtype_view(
    new: Tensor, state: Tensor, last: Tensor, order: Tensor
) -> Tensor:
    state.view(torch.int32).index_copy_(0, order, (new * 1000).to(torch.int32) + 2**30)
    return new + last


def added_zero_folded(new: Tensor, state: Tensor, last: Tensor, order: Tensor) -> Tensor:
    before = state.view(1, -1) + 0
    state.fill_(0)
    return before


def index_put_reads_its_result(new: Tensor, state: Tensor, last: Tensor, order: Tensor) -> Tensor:
    mixed = (state + new)[None] + 1
    return torch.ops.aten.index_put(mixed, [None, order], mixed)[0]


def clone_dropped_before_write_back(
    new: Tensor, state: Tensor, last: Tensor, order: Tensor
) -> Tensor:
    total = state.sum()  # the bug needs `state` to be the graph's earlier input
    last.copy_(state.clone())
    state.fill_(0)
    return new + total


UPDATES: dict[str, Update] = {
    each.__name__.replace("_", "-"): each
    for each in (
        *(clone_overwritten_with_input, write_back_fused_with_reads, foreach_reads_what_it_writes),
        *(masked_write_after_scatter, indexed_write_through_dtype_view, added_zero_folded),
        *(index_put_reads_its_result, clone_dropped_before_write_back),
    )
}


class Block(nn.Module):
    def __init__(self, update: Update) -> None:
        super().__init__()
        self.update = update
        self.norm1, self.norm2 = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.write, self.read = nn.Linear(WIDTH, SLOTS), nn.Linear(SLOTS, WIDTH)
        self.up, self.down = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)

    def forward(self, x: Tensor, last: Tensor, state: Tensor, order: Tensor) -> tuple[Tensor, ...]:
        parts = self.qkv(self.norm1(x)).chunk(3, dim=-1)
        q, k, v = (each.view(TOKENS, HEADS, -1).transpose(0, 1) for each in parts)
        weights = functional.softmax(q @ k.transpose(1, 2) / 8, dim=-1)
        x = x + self.out((weights @ v).transpose(0, 1).reshape(x.shape))
        recalled = self.update(self.write(x.mean(0)).tanh(), state, last, order)
        x = x + self.read(recalled)
        x = x + self.down(functional.gelu(self.up(self.norm2(x))))
        return functional.log_softmax(x, dim=-1), recalled


def build(bug: str) -> nn.Module:
    torch.manual_seed(0)
    return Block(UPDATES[bug]).eval().requires_grad_(False)


def inputs() -> tuple[Tensor, ...]:
    torch.manual_seed(1)
    return torch.randn(TOKENS, WIDTH), torch.randn(SLOTS), torch.randn(SLOTS), torch.randperm(SLOTS)
