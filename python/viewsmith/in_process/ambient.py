"""What a call reads and changes beside its arguments: random numbers, modes and its prints."""

from __future__ import annotations

import contextlib
import random
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import torch

_AUTOCAST_DEVICES = ("cpu", "cuda")


class RandomState:
    """The default generators of PyTorch, Python and NumPy, as they are when this is made."""

    def __init__(self) -> None:
        self._cpu = torch.get_rng_state()
        self._cuda = torch.cuda.get_rng_state_all() if torch.cuda.is_initialized() else []
        self._python = random.getstate()
        self._numpy = sys.modules.get("numpy.random")
        self._numpy_state = self._numpy and self._numpy.get_state(legacy=False)

    def torch_has_drawn(self) -> bool:
        now = RandomState()
        return not all(map(torch.equal, [self._cpu, *self._cuda], [now._cpu, *now._cuda]))

    def restore(self) -> None:
        torch.set_rng_state(self._cpu)
        if self._cuda:
            torch.cuda.set_rng_state_all(self._cuda)
        random.setstate(self._python)
        if self._numpy:
            self._numpy.set_state(self._numpy_state)

    @contextlib.contextmanager
    def replayed(self) -> Iterator[None]:
        """The block draws what would have been drawn then, and leaves no trace."""
        now = RandomState()
        self.restore()
        try:
            yield
        finally:
            now.restore()


@dataclass(frozen=True)
class Modes:
    grad: bool
    inference: bool
    autocast: tuple[tuple[str, bool, torch.dtype], ...]
    default_dtype: torch.dtype

    @classmethod
    def now(cls) -> Modes:
        autocast = tuple(
            (device, torch.is_autocast_enabled(device), torch.get_autocast_dtype(device))
            for device in _AUTOCAST_DEVICES
        )
        grad, inference = torch.is_grad_enabled(), torch.is_inference_mode_enabled()
        return cls(grad, inference, autocast, torch.get_default_dtype())

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Also undoes what the block leaves on, as a graph does that raises halfway."""
        before = Modes.now()
        with torch.inference_mode(self.inference):
            self._apply()
            try:
                yield
            finally:
                before._apply()
                if not any(is_enabled for _, is_enabled, _ in before.autocast):
                    torch.clear_autocast_cache()

    def _apply(self) -> None:
        torch.set_grad_enabled(self.grad)
        torch.set_default_dtype(self.default_dtype)
        for device, is_enabled, dtype in self.autocast:
            torch.set_autocast_enabled(device, is_enabled)
            torch.set_autocast_dtype(device, dtype)


def has_saving_hooks() -> bool:
    """Whether something such as `checkpoint` is counting the tensors that are saved."""
    top = getattr(torch._C._autograd, "_top_saved_tensors_default_hooks", None)
    return top is not None and top(True) is not None


def without_saving_hooks() -> contextlib.AbstractContextManager[object]:
    if not has_saving_hooks():
        return contextlib.nullcontext()
    return torch.autograd.graph.saved_tensors_hooks(torch.Tensor.detach, lambda saved: saved)


class _DeafToThisThread:
    def __init__(self, stream: Any) -> None:
        self._stream, self._thread = stream, threading.get_ident()

    def write(self, text: str) -> int:
        return len(text) if threading.get_ident() == self._thread else self._stream.write(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


def without_prints() -> contextlib.AbstractContextManager[object]:
    """Other threads go on printing."""
    stream: Any = _DeafToThisThread(sys.stdout)
    return contextlib.redirect_stdout(stream)
