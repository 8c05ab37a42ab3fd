"""The target `torchscript`: TorchScript's compiler, and its executor once that has optimized."""

import copy
import inspect
import re
from collections.abc import Callable, Sequence
from typing import Any

import torch

from viewsmith.plugin import EVERYTHING, Plugin, Profile


def spell_for_torchscript(text: str) -> str:
    # It cannot name an overload, and chooses one by the types of the arguments.
    text = re.sub(r"\baten\.(\w+)\.\w+\(", r"torch.ops.aten.\1(", text)
    # Its lists hold one type, so whole numbers in a literal of floats get a point.
    return re.sub(
        r"(?<=torch\.tensor\()\[.*\](?=, dtype=torch\.b?float)",
        lambda literal: re.sub(r"([\[ ]-?\d+)(?=[,\]])", r"\1.0", literal[0]),
        text,
    )


def compile_torchscript(
    function: Callable[..., Any], examples: Sequence[torch.Tensor], warm_ups: int = 3
) -> Callable[..., Any]:
    unit = torch.jit.CompilationUnit(spell_for_torchscript(inspect.getsource(function)))
    scripted = getattr(unit, function.__name__)

    def run(*inputs: torch.Tensor) -> Any:
        try:
            return scripted(*inputs)
        except RuntimeError as error:  # all begin alike, and end with the cause
            raise RuntimeError(str(error).strip().rpartition("RuntimeError: ")[2]) from None

    for _ in range(warm_ups):  # the executor profiles the first calls, and only then optimizes
        run(*copy.deepcopy(examples))
    return run


plugin = Plugin(
    compile_torchscript,
    Profile(
        # Its types cannot express these: a dtype is an int there, and no list holds Scalars.
        skip_operators=["view.dtype", "view_copy.dtype*", "_foreach_*.ScalarList*"],
        unsupported={
            "cond": "TorchScript has no cond",
            "while_loop": "TorchScript has no while_loop",
            "autograd.Function": "only forward is scripted, and not the classes that it uses",
            "custom operator": "only forward is scripted, and not the operators that it defines",
            "inference_mode": "TorchScript has no inference_mode",
            "requires_grad": "the calls that warm it up would have to be differentiated too",
        },
        refusals=["Arguments for call are not valid"],
        # It runs eager's kernels on the caller's tensors, so it answers for their memory too.
        plain_inputs=False,
        callers=True,
        supported=[
            "write to inputs that share a storage",
            "changes an input's layout or storage",
            "sees an intermediate's memory",
        ],
        shows=EVERYTHING,
        pack=1,
        timeout=30,
    ),
    takes="function",
)
