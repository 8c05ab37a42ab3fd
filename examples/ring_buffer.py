"""Pushes rows into a ring buffer of 100,000 elements, across its end, and reads it oldest first.

viewsmith check --capture --prove --target torch-functionalize examples/ring_buffer.py
"""

import torch
from torch import Tensor


def forward(ring: Tensor, total: Tensor, rows: Tensor, head: int) -> tuple[Tensor, Tensor]:
    before_end = min(len(rows), len(ring) - head)
    for slots, new in (
        (ring[head : head + before_end], rows[:before_end]),
        (ring[: len(rows) - before_end], rows[before_end:]),
    ):
        total += new.sum(0) - slots.sum(0)
        slots.copy_(new)
    head = (head + len(rows)) % len(ring)
    return ring.roll(-head, 0), ring[head - 1]


def inputs() -> tuple[Tensor, Tensor, Tensor, int]:
    torch.manual_seed(0)
    ring = torch.randint(-9, 10, (1000, 100)).float()
    rows = torch.randint(-9, 10, (100, 16)).float().t()
    return ring, ring.sum(0), rows, 990
