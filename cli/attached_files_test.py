"""What people attach to bug reports is read as the program that it holds."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BINARY = os.path.abspath(os.environ["VIEWSMITH_BINARY"])

PROGRAM = """import torch

aten = torch.ops.aten

def inputs():
    x = torch.tensor([1, 2])
    return (x,)

def forward(x):
    y = aten.neg.default(x)
    return (y,)
"""
MAIN_BLOCK = """
if __name__ == "__main__":
    print(torch.compile(forward)(
        *inputs()
))
"""
RUNNABLE = """import os
os.environ["A"] = "1"
import torch

class Repro(torch.nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.register_buffer('_tensor_constant0', tensor([4., -inf], device='cuda:0').cuda())
        self.register_buffer('table', torch.randint(1, size=[2, 5], dtype=torch.int64))
        self.scale = torch.nn.Parameter(torch.randn([3], dtype=torch.float16, device="cuda"))

    def forward(self, a, b, bits, flags):
        c = self._tensor_constant0
        d = self.table; s = self.scale
        e = torch.ops.aten.neg.default(s)
        return (c, d, e)

def load_args(reader):
    buf0 = reader.storage('3f2a', 80, device=device(type='cuda', index=0))
    reader.tensor(buf0, (2, 3), (1, 4), storage_offset=2, requires_grad=True, is_leaf=True)  # a
    reader.tensor(buf0, (), storage_offset=19, is_leaf=True)  # b
    reader.tensor(buf0, (4,), dtype=torch.int16, is_leaf=True)  # bits
    buf1 = reader.storage(None, 4, dtype_hint=torch.bool)
    reader.tensor(buf1, (4,), dtype=torch.bool, is_leaf=True)  # flags
load_args._version = 0
if __name__ == '__main__':
    run_repro(Repro(), load_args)
"""


def run(text, command="run"):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "f").write_text(text)
        done = subprocess.run(
            [BINARY, command, "--json", "f"], cwd=folder, capture_output=True, text=True
        )
    return json.loads(done.stdout)


def with_margin(margin, text):
    return "".join(margin + line for line in text.splitlines(keepends=True))


class AttachedFiles(unittest.TestCase):
    def test_a_program_is_found_in_what_surrounds_it(self):
        fenced = f"It's wrong:\n```python\n{PROGRAM}{MAIN_BLOCK}```\ngives\n```\nError (1\n```\n"
        for text in (
            PROGRAM + MAIN_BLOCK,
            fenced,
            fenced.replace("\n", "\r\n"),
            fenced.replace("```", "~~~"),
            with_margin("> ", fenced),
            with_margin("   ", fenced),
        ):
            with self.subTest(text):
                self.assertEqual(run(text), run(PROGRAM))

    def test_an_error_keeps_its_line_and_two_programs_are_not_one(self):
        broken = f"Look:\n```\n{PROGRAM.replace('neg', 'nag')}```\n"
        self.assertIn("f:12:9: unknown operator", run(broken)["message"])
        self.assertIn("defined twice", run(f"```\n{PROGRAM}```\n" * 2)["message"])
        after = PROGRAM + MAIN_BLOCK + "forward = print\n"
        self.assertEqual(run(after)["status"], "invalid")

    def test_load_args_gives_offsets_and_shared_storages(self):
        seen = run(RUNNABLE)
        keys = ("dtype", "size", "stride", "offset", "storage")
        self.assertEqual(
            [[each[key] for key in keys] for each in seen["inputs"]],
            [
                ["float32", [2, 3], [1, 4], 2, 0],
                ["float32", [], [], 19, 0],
                ["int16", [4], [1], 0, 0],
                ["bool", [4], [1], 0, 1],
                ["float32", [2], [1], 0, 2],
                ["int64", [2, 5], [5, 1], 0, 3],
                ["float16", [3], [1], 0, 4],
            ],
        )
        self.assertEqual(len(seen["storages"][0]), 2 * 80)
        self.assertEqual(seen["outputs"][0]["values"], [4, "-inf"])

    def test_names_what_is_wrong_with_load_args(self):
        flags = "reader.tensor(buf1, (4,), dtype=torch.bool, is_leaf=True)"
        for line, cause in (
            ("reader.symint(4)", "f:24:5: `reader.symint` stands for a symbolic size"),
            ("reader.tensor(buf2, (4,))", "`buf2` is no storage"),
            ("reader.tensor(buf1, (-4,))", "not negative"),
            ("reader.tensor(buf1, (4,), (1, 1))", "1 sizes, but 2 strides"),
            ("reader.const('flags')", "may call only"),
            ("pass", "gives 3 tensors, but the graph takes 4"),
        ):
            with self.subTest(line):
                text = RUNNABLE.replace(flags, line)
                self.assertIn(cause, run(text)["message"])

    def test_made_up_values_are_in_no_order(self):
        for dtype in ("f32", "i8", "i64"):
            for length in (3, 4, 6, 20):
                seen = run(f"def forward(self, x: {dtype}[{length}], y: f32[]):\n    return [x]\n")
                values = seen["inputs"][0]["values"]
                self.assertEqual(len(set(values)), length)
                self.assertNotIn(values, (sorted(values), sorted(values, reverse=True)))

    def test_says_how_to_supply_an_operator(self):
        for call in (
            "torch.ops.my.op.default(x)",
            "torch.ops.higher_order.auto_functionalized_v2(torch.ops.my.op.default)",
        ):
            graph = f'def forward(self, x: "f32[2]"):\n    y = {call}\n    return (x,)\n'
            self.assertRegex(run(graph, "check")["message"], r"`torch.ops.my.op.default`.*--import")
