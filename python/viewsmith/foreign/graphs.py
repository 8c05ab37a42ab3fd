"""Makes a program of a graph that Dynamo has given a backend."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import torch

from viewsmith.capturing import native, sources
from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.program import record_call
from viewsmith.capturing.recorder import Recorder
from viewsmith.command import InputError
from viewsmith.foreign.program import Program
from viewsmith.foreign.reader import describe, read_parts
from viewsmith.in_process.replicas import Replicator


class _Interpreter(torch.fx.Interpreter):
    line = ""

    def run_node(self, node: torch.fx.Node) -> Any:
        self.line = sources.users_line(node.meta.get("stack_trace") or "")
        return super().run_node(node)


def record_graph(module: torch.fx.GraphModule, args: Sequence[object]) -> Program:
    """Runs the graph eagerly on copies of `args`, in the caller's modes. Raises CaptureError."""
    interpreter = _Interpreter(module)
    interpreter.extra_traceback = False
    copies = Replicator().copy_all(args)
    names = [node.name for node in module.graph.nodes if node.op == "placeholder"]
    named = [
        (_users_name(name), copy)
        for name, copy in zip(names, copies, strict=False)
        if isinstance(copy, torch.Tensor)
    ]
    recorder = Recorder(native.known_operators(), {}, lambda: interpreter.line, keeps_branches=True)
    try:
        with torch.random.fork_rng(devices=[]), torch.set_grad_enabled(torch.is_grad_enabled()):
            parts, _ = record_call(recorder, named, lambda: interpreter.run(*copies))
        return read_parts(parts)
    except CaptureError:
        raise
    except InputError as error:
        raise CaptureError(str(error)) from error
    except Exception as error:
        raise CaptureError(f"recording the graph raises {describe(error)}") from error


def _users_name(placeholder: str) -> str:
    """`weight` for `l_self_modules_up_parameters_weight_`, with the modules before it."""
    return re.sub(r"^[lgLG]_(self_)?|(?<![a-z])(modules|parameters|buffers)_", "", placeholder)
