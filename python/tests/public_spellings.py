"""Runs testdata/public_spellings.toml as a user of PyTorch would, with nothing of viewsmith's.

Each argument is TARGET:ID. For each, it prints `same`, `differs` or `raises`, against eager.
"""

import sys
import textwrap
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomllib

_FILE = Path(__file__).resolve().parent / "testdata" / "public_spellings.toml"
SPELLINGS: dict[str, dict[str, Any]] = tomllib.loads(_FILE.read_text(encoding="utf-8"))

Wrap = Callable[[Any], Any]


def observe(spelling: dict[str, Any], wrap: Wrap) -> object:
    """Of the last call's results and its caller's tensors: values, sharing and gradients."""
    import torch

    function = None
    for inputs in filter(None, [spelling["inputs"], spelling.get("again")]):
        tensors: dict[str, Any] = {}
        exec(inputs, {"torch": torch}, tensors)
        arguments = {name: each for name, each in tensors.items() if name not in ("pool", "leaf")}
        if function is None:
            body = textwrap.indent(spelling["program"], "    ")
            names: dict[str, Any] = {"torch": torch}
            exec(spelling.get("setup", ""), names)
            exec(f"def forward({', '.join(arguments)}):\n{body}", names)
            function = wrap(names["forward"])
        leaves = [each for each in tensors.values() if each.requires_grad and each.is_leaf]
        results = function(*arguments.values())
    if not isinstance(results, tuple):
        results = () if results is None else (results,)
    seen = [*results, *tensors.values()]
    storages = [tensor.untyped_storage().data_ptr() for tensor in seen]
    terms = [i * tensor.sum() for i, tensor in enumerate(seen, 1) if tensor.requires_grad]
    gradients = torch.autograd.grad(sum(terms), leaves) if leaves else ()
    # As text, so that NaN equals itself.
    values = [(repr(tensor.tolist()), tensor.requires_grad) for tensor in (*seen, *gradients)]
    return values, [storages.index(each) for each in storages]


def compare(target: str, spelling: dict[str, Any]) -> str:
    import torch

    def wrap(function: Any) -> Any:
        if target == "torch-functionalize":
            return torch.func.functionalize(function)
        backend = {"torch-inductor": "inductor", "torch-aot-eager": "aot_eager"}[target]
        torch.compiler.reset()
        # Graph breaks are allowed, as they are by default: one that saves the program counts.
        return torch.compile(function, backend=backend)

    expected = observe(spelling, lambda function: function)
    try:
        return "same" if observe(spelling, wrap) == expected else "differs"
    except Exception as error:
        print(f"{spelling['program']}: {error}", file=sys.stderr)
        return "raises"


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        target, _, name = argument.partition(":")
        print(argument, compare(target, SPELLINGS[name]), flush=True)
