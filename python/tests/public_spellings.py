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
    """The values of the results and of the caller's tensors, and which of them share memory."""
    import torch

    tensors: dict[str, Any] = {}
    exec(spelling["inputs"], {"torch": torch}, tensors)
    arguments = {name: tensor for name, tensor in tensors.items() if name != "pool"}
    body = textwrap.indent(spelling["program"], "    ")
    names: dict[str, Any] = {"torch": torch}
    exec(spelling.get("setup", ""), names)
    exec(f"def forward({', '.join(arguments)}):\n{body}", names)
    results = wrap(names["forward"])(*arguments.values())
    if not isinstance(results, tuple):
        results = () if results is None else (results,)
    seen = [*results, *tensors.values()]
    storages = [tensor.untyped_storage().data_ptr() for tensor in seen]
    # As text, so that NaN equals itself.
    return [repr(tensor.tolist()) for tensor in seen], [storages.index(each) for each in storages]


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
