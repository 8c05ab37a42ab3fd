"""The plug-ins that one worker runs: its target, and the parts of PyTorch beside it."""

from __future__ import annotations

import contextlib
import importlib
import inspect
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import torch

from viewsmith.targets import pytorch
from viewsmith.targets.promises import PROFILES, LayerProfile
from viewsmith.worker import modules
from viewsmith.worker.backend import WatchedBackend
from viewsmith.worker.calling import adapter_source, returning_tensors, writing_back
from viewsmith.worker.dynamo import requiring_a_graph
from viewsmith.worker.settings import Settings
from viewsmith.worker.source import Source

Function = Callable[..., Any]
MakeInputs = Callable[[], Sequence[torch.Tensor]]


@dataclass(frozen=True)
class Layer:
    """A plug-in, with its options."""

    compile: Function
    profile: LayerProfile
    keywords: dict[str, Any] = field(default_factory=dict)
    as_module: bool = False
    device: str = "cpu"
    is_foreign: bool = False  # not a part of PyTorch
    source: str = ""  # if foreign: MODULE:NAME of the plug-in or of the backend
    is_shared: bool = False  # it comes from a folder that was to be searched last
    packages: Sequence[str] = ()
    locator: object = None  # if foreign: what may have `stages` and `switches`

    @property
    def backend(self) -> WatchedBackend | None:
        found = self.keywords.get("backend")
        return found if isinstance(found, WatchedBackend) else None

    @property
    def is_plugin(self) -> bool:
        """Neither a part of PyTorch nor a backend that torch.compile calls."""
        return self.is_foreign and self.backend is None

    @property
    def is_eager(self) -> bool:
        return self.compile is pytorch.as_it_is

    @property
    def returns_arrays(self) -> bool:
        """Whether its results need not be the very tensors that a caller would get."""
        return not set(self.profile.shows) & {"storages", "aliasing", "strides"}

    def for_program(self, program: Source) -> Layer:
        """A `main` gets torch.compile's default: sizes become symbolic once they have changed."""
        if program.has_main and self.profile.uses_dynamo and not self.keywords["dynamic"]:
            return replace(self, keywords=self.keywords | {"dynamic": None})
        return self

    def with_idle_backends(self) -> Iterator[Layer]:
        """AOTAutograd with nothing after it, in both of the ways in which backends set it up."""
        from torch._dynamo.backends.common import aot_autograd

        for keeps_writes in (False, True):
            idle = aot_autograd(
                fw_compiler=lambda graph, _: graph, keep_inference_input_mutations=keeps_writes
            )
            dynamic = self.keywords.get("dynamic", False)
            yield replace(self, keywords={"backend": WatchedBackend(idle), "dynamic": dynamic})

    def wrap(self, function: Function, make_inputs: MakeInputs, held: contextlib.ExitStack) -> Any:
        """What the plug-in makes of the function. It can be called until `held` is closed."""
        if not self.profile.interprets and "torch._dynamo" in sys.modules:
            # Otherwise shape history leaks from one function into the next of the same name.
            torch.compiler.reset()
        examples = tuple(make_inputs())
        if source := adapter_source(len(examples), self.profile.pure, self.as_module):
            loading = modules.load("viewsmith_adapter", source, torch=torch, forward=function)
            adapter = held.enter_context(loading)
            function = adapter.Model().eval() if self.as_module else adapter.on_copies
        compiled = self.compile(function, examples, **self.keywords)
        if self.profile.uses_dynamo:
            compiled = requiring_a_graph(compiled, function)
        if self.returns_arrays:
            compiled = returning_tensors(compiled)
        return writing_back(compiled) if self.profile.pure else compiled


def pytorch_layer(name: str, settings: Settings) -> Layer:
    compilers = pytorch.COMPILERS
    if name not in compilers:
        compilers = importlib.import_module("viewsmith.targets.subclasses").COMPILERS
    keywords: dict[str, Any] = {"backend": "inductor"} if name == "torch-inductor" else {}
    if "dynamic" in inspect.signature(compilers[name]).parameters:
        keywords["dynamic"] = settings.dynamic
    profile = PROFILES[name]
    if settings.on_copies:
        profile = replace(profile, pure=True)
    as_module = name.startswith("torch-export")
    return Layer(compilers[name], profile, keywords, as_module, settings.device)
