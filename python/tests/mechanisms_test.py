"""Blocks, custom operators, branches, effects and subclasses on the external targets."""

import json
import shlex
import unittest

import live_bugs
from support import BINARY, PYTHON, ROOT

OPENING = """
import torch
aten = torch.ops.aten
def inputs():
    x = torch.tensor([1, 2, 3, 4], dtype=torch.int64)
    tail = aten.slice(x, 0, 2)
    yes = torch.tensor(True, dtype=torch.bool)
    return (x, {second})
"""
SHIFTS = """
@torch.library.custom_op("mine::shift", mutates_args=())
def shift(x: torch.Tensor) -> torch.Tensor:
    return aten.add(x, {by})
@shift.register_fake
def _(x):
    return aten.empty_like(x)
def forward(x, y):
    return shift(x)
"""
WRITES = """
@torch.library.custom_op("mine::shift", mutates_args=("x",))
def shift(x: torch.Tensor) -> None:
    aten.add_(x, 5)
def forward(x, y):
    head = aten.slice(x, 0, 0, 2)
    shift(head)
    return head
"""
ROLLS_A_MASKED_READ = """
def forward(x, y):
    mask = aten.gt(x, 2)
    chosen = aten.index(x, [mask])
    return aten.roll(chosen, [1])
"""
# The second line only looks like calls.
PRINTS = r"""
@torch.library.custom_op("mine::shift", mutates_args=("x",))
def shift(x: torch.Tensor) -> None:
    aten.add_(x, 5)
def forward(x, y):
    aten._print("one\n\"é\"")
    aten._print("torch.ops.mine.shift.default(x), aten.none.such(x)")
    return aten.neg(x)
"""
BRANCHES = """
def up(x):
    return aten.add(x, 1)
def down(x):
    return aten.sub(x, 1)
def forward(x, y):
    return torch.cond(y, up, down, (x,))
"""
PRINTS_IN_A_BRANCH = """
def up(x):
    aten._print("up")
    return (aten.add(x, 1),)
def down(x):
    return (aten.sub(x, 1),)
def either(x, y):
    inner = torch.cond(y, up, down, (x,))
    return (inner[0],)
def neither(x, y):
    return (aten.neg(x),)
def forward(x, y):
    outer = torch.cond(y, either, neither, (x, y))
    return (outer[0],)
"""
INFERS = """
def forward(x, y):
    with torch.inference_mode():
        z = aten.clone(x)
        aten.sub_(z, 1)
    return z
"""
WRITES_ONE_READS_OTHER = """
def forward(x, y):
    aten.add_(x, 10)
    return aten.neg(y)
"""


class ProgramsTest(live_bugs.LiveBugsTest):
    def program(self, functions, second="yes"):
        file = self.folder / f"{len(list(self.folder.glob('*.py')))}.py"
        file.write_text(OPENING.format(second=second) + functions, encoding="utf-8")
        return file

    def compiling_processes(self):
        return (self.folder / "compiles").read_text().split()


class EagerTest(ProgramsTest):
    def test_generated_programs_and_their_functionalized_forms_agree_with_pytorch(self):
        folder = self.folder / "generated"
        options = ["--seed", 1, "--count", 30, "--ops", 8, "--mechanisms", 100]
        options += ["--gradients", 0, "--calls", 0]
        self.command(BINARY, "generate", *options, "--out", folder, exits=0)
        for i, file in enumerate(sorted(folder.iterdir())):
            remove = "mutations_and_views" if i % 2 else "mutations"
            pure = self.command(BINARY, "functionalize", "--remove", remove, file, exits=0).stdout
            file.with_stem(f"{file.stem}-pure").write_text(pure, encoding="utf-8")
        text = "".join(file.read_text(encoding="utf-8") for file in folder.iterdir())
        for word in ["inference_mode", "torch.cond", "auto_functionalized_v2", "with_effects"]:
            self.assertIn(word, text)
        self.assert_agree_with_eager(folder, 60)

    def test_a_functionalized_print_runs_inside_branches(self):
        file = self.program(PRINTS_IN_A_BRANCH)
        file.write_text(self.command(BINARY, "functionalize", file, exits=0).stdout)
        self.assertIn("with_effects", file.read_text())
        self.assertEqual(self.verdicts("torch-eager", "--strict", file, exits=0), ["pass"])

    def test_an_outlined_call_runs_inside_branches(self):
        file = self.folder / "outlined.py"
        source = ROOT / "functional/testdata/total/masked-read-in-custom-operator-in-branch.py"
        file.write_text(self.command(BINARY, "functionalize", source, exits=0).stdout)
        self.assertIn("outlined::", file.read_text())
        self.assertEqual(self.verdicts("torch-eager", "--strict", file, exits=0), ["pass"])

    def test_printed_lines_come_back_as_written(self):
        stdout = self.viewsmith(
            "run", "torch-eager", "--json", self.program(PRINTS), exits=0
        ).stdout
        lines = ["one", '"é"', "torch.ops.mine.shift.default(x), aten.none.such(x)"]
        self.assertEqual(json.loads(stdout)["effects"], lines)

    def test_the_numpy_worker_takes_only_blocks(self):
        numpy = "exec:" + shlex.join([PYTHON, str(ROOT / "examples" / "numpy_worker.py")])
        prints = 'def forward(x, y):\n    aten._print("a")\n    return x\n'
        programs = [self.program(each) for each in (WRITES, BRANCHES, INFERS, prints)]
        verdicts = self.verdicts(numpy, *programs, exits=0)
        self.assertEqual(verdicts, ["unsupported", "unsupported", "pass", "unsupported"])


class CompileTest(ProgramsTest):
    def test_operators_of_one_name_share_a_process(self):
        programs = [
            self.program(each) for each in (SHIFTS.format(by=1), PRINTS, SHIFTS.format(by=2))
        ]
        verdicts = self.verdicts("torch-compile:backends:logs_its_process", *programs, exits=0)
        self.assertEqual(verdicts, ["pass"] * 3)
        first, *others = self.compiling_processes()
        self.assertEqual(others, [first] * 2)

    def test_a_guard_on_the_size_of_a_masked_read_is_a_refusal(self):
        program = self.program(ROLLS_A_MASKED_READ)
        self.assertEqual(self.verdicts("torch-aot-eager", program, exits=2), ["refused"])

    def test_a_failed_compile_in_inference_mode_ends_its_process(self):
        programs = [self.program(each) for each in (INFERS, INFERS)]
        verdicts = self.verdicts("torch-compile:backends:logs_its_process", *programs, exits=1)
        self.assertEqual(verdicts, ["exception", "exception"])
        failed, later, *_ = self.compiling_processes()
        self.assertNotEqual(failed, later)

    def test_a_lost_line_is_found_and_its_script_fails_until_the_fix(self):
        options = ["--runs", 30, "--ops", 3, "--mechanisms", 100]
        summary = self.fuzz("torch-compile:backends:drops_prints", *options, exits=1)
        (finding,) = [each for each in summary["findings"] if each["kind"] == "effects"]
        script = self.folder / "out" / "findings" / finding["id"] / "repro.py"
        self.assertIn("actual:   []", self.command(PYTHON, script, exits=1).stdout)
        script.write_text(script.read_text().replace("drops_prints", "chatters"))
        self.command(PYTHON, script, exits=0)


class SubclassTest(ProgramsTest):
    def test_passes_what_works_and_sees_aliasing_below_the_wrappers(self):
        programs = [self.program(each) for each in (WRITES, PRINTS)]
        programs.append(self.program(WRITES_ONE_READS_OTHER, second="tail"))
        verdicts = self.verdicts("torch-subclass", *programs, exits=1)
        self.assertEqual(verdicts, ["pass", "pass", "value"])

    def test_an_older_pytorch_is_named(self):
        (self.folder / "sitecustomize.py").write_text(
            "import torch\ntorch.__version__ = type(torch.__version__)('2.6.0')\n"
        )
        self.environment["PYTHONPATH"] = str(self.folder)
        done = self.viewsmith("check", "torch-subclass", self.program(WRITES), exits=3)
        self.assertIn("torch 2.6.0; torch-subclass needs 2.7 or newer", done.stderr)


if __name__ == "__main__":
    unittest.main()
