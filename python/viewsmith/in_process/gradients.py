"""A backward pass from all that a call gave and wrote, with made-up weights."""

from __future__ import annotations

import zlib
from collections.abc import Mapping

import torch

from viewsmith.state.tensors import has_memory


class Backward:
    """Is made before the call, since a write gives an argument another history."""

    def __init__(self, arguments: Mapping[str, torch.Tensor]) -> None:
        self._histories = {id(each): (each, each.grad_fn) for each in arguments.values()}
        # A write to a view goes into the history of its base, so only that gets every gradient.
        roots: dict[int, tuple[str, torch.Tensor]] = {}
        for name, tensor in arguments.items():
            if tensor.requires_grad and _records(tensor):
                base = tensor._base
                root = base if base is not None and base.requires_grad else tensor
                roots.setdefault(id(root), (f"gradient of {name}", root))
        self._zeros = {
            name: torch.zeros((), dtype=root.dtype, device=root.device).expand(root.shape)
            for name, root in roots.values()
        }
        edge_of = torch.autograd.graph.get_gradient_edge
        self._edges = [edge_of(root) for _, root in roots.values()]

    def ends(self, results: Mapping[str, object]) -> dict[str, torch.Tensor]:
        """Those of the outputs and arguments that got a history in the call."""
        return {
            name: each
            for name, each in results.items()
            if isinstance(each, torch.Tensor)
            and has_memory(each)
            and each.grad_fn is not None
            and each.grad_fn is not self._histories.get(id(each), (None, None))[1]
        }

    def run(
        self, ends: Mapping[str, torch.Tensor], keeps_graph: bool = False
    ) -> dict[str, torch.Tensor]:
        """Once for all ends, since a compiled graph is one node. No gradient counts as zeros."""
        if not ends or not self._edges:
            return dict(self._zeros)
        weights = [_weights(name, end) for name, end in ends.items()]
        found = torch.autograd.grad(
            list(ends.values()), self._edges, weights, keeps_graph, allow_unused=True
        )
        return {
            name: zeros if gradient is None else gradient
            for (name, zeros), gradient in zip(self._zeros.items(), found, strict=True)
        }


def _records(tensor: torch.Tensor) -> bool:
    return not (tensor.is_inference() or torch.is_inference_mode_enabled())


def _weights(name: str, end: torch.Tensor) -> torch.Tensor:
    """Exact, and different from place to place, so that a gradient in the wrong place shows."""
    generator = torch.Generator("cpu").manual_seed(zlib.crc32(ascii(name).encode()))
    drawn = torch.randint(1, 8, end.shape, generator=generator, dtype=torch.int8, device="cpu")
    return drawn.to(end.device, end.dtype)
