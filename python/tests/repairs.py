"""Asks for the causes of programs that are given as a line of inputs and a line of statements."""

import json
from collections.abc import Sequence
from typing import Any

from support import CommandTest

GAP = ("Dynamo", "tracing", "admits an in-place view")
MATRIX = "x = torch.tensor([[1.0, 2.0], [3.0, 4.0]]); return (x,)"
GAPPED = "p = torch.tensor([1.0, 2.0, 3.0, 4.0]); x = aten.slice.Tensor(p, 0, 1, 4, 2); return (x,)"


class RepairsTest(CommandTest):
    def causes(self, target: str, programs: Sequence[tuple[str, str]], *words: str) -> list[Any]:
        """The layer, pass and defect of each (inputs, statements). All of them must fail."""
        files = []
        for i, (inputs, statements) in enumerate(programs):
            parameters = inputs.rpartition("return ")[2]
            text = "import torch\naten = torch.ops.aten\n"
            for head, body in (("inputs()", inputs), (f"forward{parameters}", statements)):
                text += f"def {head}:\n" + "".join(f"    {line}\n" for line in body.split("; "))
            files.append(self.folder / f"program_{i}.py")
            files[-1].write_text(text)
        done = self.viewsmith("check", target, "--cause", "--json", *words, *files, exits=1)
        lines = [json.loads(line) for line in done.stdout.splitlines()]
        self.assertEqual([line["verdict"] for line in lines], ["mismatch"] * len(programs))
        return [tuple(map(line["cause"].get, ("layer", "pass", "defect"))) for line in lines]
