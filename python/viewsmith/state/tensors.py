"""What can be seen of a tensor, and how its memory is kept and put back."""

from __future__ import annotations

import ctypes
from collections.abc import Iterable, Mapping

import torch
from torch.utils import _pytree as pytree

from viewsmith.unchecked import some_of

Layout = tuple[list[int], list[int], int]  # size, stride and offset


def only_tensors(values: Iterable[object]) -> list[torch.Tensor]:
    return [each for each in values if isinstance(each, torch.Tensor)]


def tensors_in(tree: object) -> list[torch.Tensor]:
    return only_tensors(pytree.tree_leaves(tree))


def layout_of(tensor: torch.Tensor) -> Layout:
    return list(tensor.shape), list(tensor.stride()), int(tensor.storage_offset())


def is_dense(tensor: torch.Tensor) -> bool:
    """Whether its elements fill a block with no gap, in some order."""
    fastest_last = sorted(range(tensor.dim()), key=tensor.stride, reverse=True)
    return bool(tensor.detach().permute(fastest_last).is_contiguous())


def storage_key(tensor: torch.Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


def elements_of(storage: torch.UntypedStorage, dtype: torch.dtype) -> torch.Tensor:
    return torch.empty(0, dtype=dtype, device=storage.device).set_(storage)


def bytes_of(storage: torch.UntypedStorage) -> torch.Tensor:
    return elements_of(storage, torch.uint8)


def bytes_under(tensor: torch.Tensor, per_byte: torch.Tensor) -> torch.Tensor:
    """Of a vector as long as the storage, the entries of each element, in a last dimension."""
    width = tensor.element_size()
    strides = [stride * width for stride in tensor.stride()]
    return per_byte.as_strided(
        [*tensor.shape, width], [*strides, 1], tensor.storage_offset() * width
    )


def same_bytes(first: torch.UntypedStorage, second: torch.UntypedStorage) -> bool:
    if first.nbytes() != second.nbytes():
        return False
    word = torch.int64 if first.nbytes() % 8 == 0 else torch.uint8  # eight times as fast
    return bool(torch.equal(elements_of(first, word), elements_of(second, word)))


def contents_of(tensors: Iterable[torch.Tensor]) -> list[object]:
    """Equal for two runs if their tensors have the same layouts and the same bytes."""

    def content(tensor: torch.Tensor) -> bytes:
        packed = tensor.detach().clone(memory_format=torch.contiguous_format)
        return ctypes.string_at(packed.data_ptr(), packed.numel() * packed.element_size())

    return [(tensor.dtype, layout_of(tensor), content(tensor)) for tensor in tensors]


def has_memory(value: object) -> bool:
    """Whether it is a tensor whose elements lie in its storage, where its strides say."""
    return (
        isinstance(value, torch.Tensor)
        and type(value).__torch_dispatch__ is torch.Tensor.__torch_dispatch__
        and value.layout == torch.strided
        and not (value.is_meta or value.is_nested or value.is_quantized)
        and not torch.nn.parameter.is_lazy(value)
    )


def is_plain(value: object) -> bool:
    return type(value) in (torch.Tensor, torch.nn.Parameter) and has_memory(value)


def restore_bytes(storage: torch.UntypedStorage, before: torch.Tensor) -> None:
    if storage.nbytes() != len(before):
        storage.resize_(len(before))
    if not torch.equal(bytes_of(storage), before):  # it may be read-only
        bytes_of(storage).copy_(before)


def restore_layout(tensor: torch.Tensor, storage: torch.UntypedStorage, layout: Layout) -> None:
    if storage_key(tensor) != storage._cdata or layout_of(tensor) != layout:
        size, stride, offset = layout
        with torch.inference_mode(tensor.is_inference()), torch.no_grad():
            tensor.set_(storage, offset, size, stride)


def gradient_omissions(inputs: Mapping[str, torch.Tensor], made: Iterable[object]) -> list[str]:
    """A module's parameters matter only if something that the call `made` depends on them."""
    flows = any(isinstance(each, torch.Tensor) and each.grad_fn is not None for each in made)
    names = [
        name
        for name, tensor in inputs.items()
        if tensor.requires_grad and (flows or not isinstance(tensor, torch.nn.Parameter))
    ]
    if not names or not (flows or torch.is_grad_enabled()):
        return []
    return [
        f"gradients are not checked, though {some_of(names)} "
        f"{'requires' if len(names) == 1 else 'require'} grad; if values are all that matter, "
        "call this under torch.no_grad()"
    ]
