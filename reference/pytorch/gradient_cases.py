"""Programs that differentiate one call of an overload, and what PyTorch makes of them."""

from __future__ import annotations

import itertools
import math
import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from cases import CallWriter, Case
from eager import Record
from operands import Operands, spell

STEP = 2.0**-14  # of a finite difference, in float64
PREAMBLE = "import torch\n\naten = torch.ops.aten\n"


def float_cases(overload: str, seed: int) -> Iterator[Case]:
    """The cases that mean to be right, and whose operands are mostly floats."""
    for number in itertools.count():
        case = Case(overload, seed, number)
        temper = Operands(random.Random(case.file_name))
        if temper.main_dtype.is_floating_point and not (temper.careless or temper.rough):
            yield case


@dataclass
class Caller:
    """A `main` around the call, which grows as eager shows what it gives."""

    forward: list[str]
    parameters: list[str]
    main: list[str]
    leaves: list[str]

    def source(self, returned: list[str]) -> str:
        indented = "\n    ".join
        ending = f"return ({''.join(f'{name}, ' for name in returned)})"
        return (
            f"{PREAMBLE}\n\ndef forward({', '.join(self.parameters)}):\n"
            f"    {indented(self.forward)}\n\n\n"
            f"def main(forward):\n    {indented([*self.main, ending])}\n"
        )

    def run(self, returned: list[str]) -> tuple[torch.Tensor, ...]:
        return run_source(self.source(returned))


def run_source(source: str) -> tuple[torch.Tensor, ...]:
    program: dict[str, Any] = {}
    exec(source, program)
    return tuple(program["main"](program["forward"]))


def start_caller(writer: CallWriter, rng: random.Random) -> Caller:
    """Most float pools become clones of leaves, which may be written, and a few stay leaves."""
    parameters = [operand.name for operand in writer.o.made]
    caller = Caller([writer.call()], parameters, [], [])
    for statement in writer.o.statements:
        literal = re.fullmatch(r"(\w+) = (torch\.tensor\(.*float\d+)\)", statement)
        if not literal or (caller.leaves and rng.random() < 0.3):
            caller.main.append(statement)
            continue
        name, leaf = literal[1], f"leaf{len(caller.leaves)}"
        caller.leaves.append(leaf)
        caller.main.append(f"{leaf} = {literal[2]}, requires_grad=True)")
        caller.main.append(f"{name} = aten.{'alias' if rng.random() < 0.05 else 'clone'}({leaf})")
    return caller


def count_results(caller: Caller) -> list[str]:
    """Gives `forward` its `return`, and names the results in `main`."""
    call = caller.forward[0]
    scope: dict[str, Any] = {}
    plain = "\n".join(caller.main).replace("requires_grad=True", "")
    exec(f"{PREAMBLE}{plain}\nresult = {call}", scope)
    result = scope["result"]
    if isinstance(result, tuple | list):
        items = [f"item{i}" for i in range(len(result))]
        caller.forward[:] = [f"r = {call}", *(f"{name} = r[{i}]" for i, name in enumerate(items))]
    else:
        items = [] if result is None else ["r"]
        caller.forward[:] = [f"r = {call}" if items else call]
    caller.forward.append(f"return ({''.join(f'{name}, ' for name in items)})")
    caller.main.append(f"results = forward({', '.join(caller.parameters)})")
    caller.main += [f"result{i} = results[{i}]" for i in range(len(items))]
    return [f"result{i}" for i in range(len(items))]


def add_backward(caller: Caller, roots: dict[str, torch.Tensor], rng: random.Random) -> list[str]:
    for name, root in roots.items():
        weights = [rng.randint(1, 7) for _ in range(root.numel())]
        caller.main.append(f"flat_{name} = torch.tensor({weights}, dtype={root.dtype})")
        caller.main.append(f"weight_{name} = aten.reshape(flat_{name}, {list(root.shape)})")
    caller.main.append(
        f"grads = torch.autograd.grad([{', '.join(roots)}], [{', '.join(caller.leaves)}], "
        f"[{', '.join(f'weight_{name}' for name in roots)}], materialize_grads=True)"
    )
    caller.main += [f"grad{i} = grads[{i}]" for i in range(len(caller.leaves))]
    return [f"grad{i}" for i in range(len(caller.leaves))]


def slope(caller: Caller, roots: list[str], directions: list[list[int]]) -> float | None:
    """Of the weighted roots, along one direction for each leaf. None at a kink or a jump."""
    source = caller.source([*roots, *(f"weight_{name}" for name in roots)])
    source = re.sub(r"    grad(s|\d+) = .*\n", "", source)
    source = re.sub(r"torch\.b?float(16|32)", "torch.float64", source)

    def loss(step: float) -> float:
        moved = source
        for leaf, direction in zip(caller.leaves, directions, strict=True):
            shift = f"torch.tensor({spell(direction)}, dtype=torch.float64) * {step}"
            moved = re.sub(rf"({leaf} = .*), requires_grad=True\)", rf"\1) + {shift}", moved)
        tensors = run_source(moved)
        pairs = zip(tensors[: len(roots)], tensors[len(roots) :], strict=True)
        return sum(float((root * weight).sum()) for root, weight in pairs)

    at = loss(0.0)
    left, right, far = ((loss(step) - at) / step for step in (-STEP, STEP, 2 * STEP))
    is_smooth = all(math.isclose(right, each, rel_tol=0.01, abs_tol=0.01) for each in (left, far))
    return (left + right) / 2 if is_smooth else None


def describe(tensor: torch.Tensor) -> Record:
    return {"values": tensor.flatten().tolist(), "requires_grad": tensor.requires_grad}


def run_gradient_case(case: Case, folder: Path) -> Record:
    """Writes no program, and gives the status "skipped", if there is nothing to differentiate."""
    writer, rng = CallWriter(case), random.Random(f"gradient {case.file_name}")
    caller = start_caller(writer, rng)
    try:
        results = count_results(caller)
    except Exception:
        return {"status": "skipped"}
    if not caller.leaves or "empty" in case.overload:
        return {"status": "skipped"}
    pools = sorted({operand.pool.name for operand in writer.o.made})
    returned = [*results, *pools]
    record: Record = {"gradients": 0}
    try:
        seen = dict(zip(returned, caller.run(returned), strict=True))
        roots = {name: tensor for name, tensor in seen.items() if tensor.requires_grad}
        if rng.random() < 0.4:  # so that backward raises if it has saved this one
            victim = rng.choice(returned)
            caller.main += [f"bumped = aten.detach({victim})", "aten.unsqueeze_(bumped, 0)"]
        if roots:
            gradients = add_backward(caller, roots, rng)
            returned, record["gradients"] = returned + gradients, len(gradients)
        outputs = caller.run(returned)
        record |= {"status": "ok", "outputs": list(map(describe, outputs))}
    except (RuntimeError, IndexError) as error:
        record |= {"status": "error", "message": str(error).partition("\n")[0]}
    source = caller.source(returned)
    (folder / case.file_name).write_text(source, encoding="utf-8")
    # Autograd is blind to what goes through `detach` or another dtype, and a difference is not.
    is_plain = not re.search(
        r"detach|view(_copy)?\.dtype", case.overload + "".join(writer.o.statements)
    )
    if record["status"] == "ok" and record["gradients"] and is_plain:
        sizes = [leaf.numel() for leaf in caller.run(caller.leaves)]
        record["directions"] = [[rng.randint(-3, 3) for _ in range(size)] for size in sizes]
        try:
            record["slope"] = slope(caller, list(roots), record["directions"])
        except RuntimeError:
            record["slope"] = None
    return record
