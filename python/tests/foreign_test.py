"""Programs with foreign calls: read without being run, held against eager, and shrunk."""

import json
import os
import select
import subprocess
import sys
import tempfile
import unittest
import warnings
from dataclasses import replace
from pathlib import Path

import torch
from support import BINARY, PYTHON, TESTDATA, CommandTest
from torch.nn import functional
from viewsmith import InputError, UncheckedWarning, capture
from viewsmith.foreign import Case, minimize_cases, record_graph
from viewsmith.foreign.reader import NotSupported, read_program
from viewsmith.foreign.search import shrink
from viewsmith.foreign.tracing import shows_unset_memory
from viewsmith.foreign.trials import Mismatch, Outcome, TargetJudge
from viewsmith.targets.promises import PROFILES
from viewsmith.worker.layers import Layer

sys.path.insert(0, str(TESTDATA))
import model_backends  # noqa: E402

OPENING = "import torch\naten = torch.ops.aten\n"
INPUTS = "def inputs():\n    x = torch.tensor([3.0, -1.0, 2.0])\n    return (x,)\n"


def program_of(*body, above=""):
    lines = "".join(f"    {line}\n" for line in body)
    return f"{OPENING}{above}{INPUTS}def forward(x):\n{lines}"


def read(text):
    return read_program(text, "p.py", Path())


def model(x, weight):
    for _ in range(3):
        x = functional.layer_norm(x @ weight, [40]).softmax(-1) + x
    x = x.flip(0)
    x = functional.gelu(x)
    return (x @ weight).tanh().log_softmax(-1)


def arguments(requires_grad=False):
    generator = torch.Generator().manual_seed(0)
    x, weight = (torch.randn(rows, 40, generator=generator) for rows in (6, 40))
    return [x, (weight / 8).requires_grad_(requires_grad)]


def recorded(function, args):
    programs = []

    def backend(module, example_inputs):
        programs.append(record_graph(module, example_inputs))
        return module.forward

    torch.compiler.reset()
    torch.compile(function, backend=backend, fullgraph=True)(*args)
    return programs[0]


class Reading(unittest.TestCase):
    def test_nothing_but_operators_can_run(self):
        with tempfile.TemporaryDirectory() as folder:
            mark = Path(folder, "mark")
            opens = f"open({str(mark)!r}, 'w')"
            operator = '@torch.library.custom_op("a::b", mutates_args=())\n'
            for text, cause in (
                (program_of(opens), "7:5: `open` is no operator"),
                (program_of(f"aten.neg.default({opens})"), "at most one call"),
                (program_of("pass", above=f"{opens}\n"), "3:1: outside its functions"),
                (program_of("pass", above=f"@{opens}\ndef f():\n  pass\n"), "a decorator is"),
                (
                    program_of("pass", above=f'{operator}def f(x: "{opens}") -> None:\n  pass\n'),
                    "annotate this",
                ),
                (program_of(f"torch.ops.load_library({str(mark)!r})"), "names no operator"),
                (program_of(f"aten.from_file({str(mark)!r}, True, 4)"), "may not call"),
                (program_of(f"aten.save(x, {str(mark)!r})"), "may not call"),
                (program_of("aten.add.Tensor.__class__()"), "names no operator"),
                (program_of("y = x.__class__"), "is not defined"),
                (program_of("aten.gelo.default(x)"), "did you mean `aten.gelu`"),
                (program_of("torch.ops.my.op.default(x)"), "`my::op` is not defined.*--import"),
            ):
                with self.subTest(cause), self.assertRaisesRegex(InputError, cause):
                    read(text)
            self.assertFalse(mark.exists())

    def test_a_main_that_does_more_than_one_call_is_not_cut_short(self):
        main = "def main(forward):\n    x = torch.tensor([1.0])\n    forward(x)\n    forward(x)\n"
        with self.assertRaisesRegex(NotSupported, "once"):
            read(f"{OPENING}def forward(x):\n    aten.gelu_(x)\n{main}")

    def test_sees_whether_a_result_is_uninitialised(self):
        made = "y = aten.empty_like.default(x)"
        self.assertTrue(shows_unset_memory(read(program_of(made, "return y"))))
        self.assertFalse(shows_unset_memory(read(program_of(made, "aten.zero_(y)", "return y"))))

    def test_large_tensors_come_back_from_their_file(self):
        program = recorded(model, arguments(requires_grad=True))
        with tempfile.TemporaryDirectory() as folder:
            program.save(Path(folder, 'a "b".py'))
            text = Path(folder, 'a "b".py').read_text()
            again = read_program(text, "p.py", Path(folder))
        self.assertLess(len(text), 10_000)
        self.assertEqual(again.text(), program.text())
        with self.assertRaisesRegex(InputError, "cannot read the tensors"):
            read(text)


class Judging(unittest.TestCase):
    def test_only_a_view_of_new_memory_may_have_other_strides(self):
        def packs(function, example_inputs):
            return lambda x: [each.contiguous() for each in function(x)]

        layer = Layer(packs, replace(PROFILES["torch-inductor"], uses_dynamo=False))
        every_other = "z = aten.slice.Tensor(y, 0, 0, 3, 2)"
        new = read(program_of("y = aten.gelu.default(x)", every_other, "return z"))
        passed = read(program_of("y = aten.gelu_.default(x)", every_other, "return z"))
        self.assertEqual(TargetJudge(layer)(new).verdict, "pass")
        self.assertEqual(TargetJudge(layer, strict=True)(new).verdict, "mismatch")
        self.assertIn("layout", [each.kind for each in TargetJudge(layer)(passed).mismatches])


class Searching(unittest.TestCase):
    def test_keeps_a_write_that_comes_after_the_wrong_result(self):
        class NeedsBoth:
            def warm_up(self):
                pass

            def cheaper(self):
                return None

            def __call__(self, program):
                names = [call.operator for call in program.calls]
                fails = {"aten.clone.default", "aten.zero_.default"} <= set(names)
                return Outcome("mismatch", (Mismatch("value", ""),)) if fails else Outcome("pass")

        def step(x, weight):
            copy = x.clone()
            y = model(copy, weight)
            x.zero_()
            return y

        told = []
        shrink(recorded(step, arguments()), NeedsBoth(), None, 1e6, told.append)
        best = told[-1]
        self.assertEqual(len(best.program.calls), 2)
        self.assertEqual([it.layout[0] for _, it in best.program.parameters][0], [2, 2])
        self.assertTrue(best.is_finished)
        self.assertFalse(best.program.keeps_real_values())
        self.assertLess(best.tests, 25)


class Minimizing(CommandTest):
    def minimize(self, *cases, seconds=1e6):
        results = minimize_cases(cases, self.folder / "out", seconds=seconds, passed=2)
        summary = json.loads((self.folder / "out/summary.json").read_text())
        self.assertEqual({it["id"] for it in summary["findings"]}, {it.id for it in results})
        self.command(BINARY, "report", "out", exits=0)
        return results

    def test_gives_one_call_with_its_line_and_made_up_values(self):
        program = recorded(model, arguments())
        (result,) = self.minimize(Case(program, lambda *given: model_backends.skips_gelu(*given)))
        self.assertEqual((result.statements, result.minimized), (1, True))
        self.assertRegex(result.source_lines[0], r"foreign_test.py:\d+: x = functional.gelu\(x\)")
        self.assertFalse(result.keeps_real_values)
        self.assertNotRegex(result.program, r"\d\.\d{3}")
        self.assertIn("functional.gelu", (self.folder / "out/report.html").read_text())

    def test_follows_a_wrong_gradient_and_a_crash(self):
        def small(x, weight):
            return functional.gelu(x @ weight).tanh() + 1

        program = recorded(small, arguments(requires_grad=True))
        gradient, crash = self.minimize(
            Case(program, lambda *given: model_backends.doubles_gradient_of_tanh(*given)),
            Case(program, lambda *given: model_backends.dies_on_gelu(*given)),
        )
        self.assertEqual((gradient.id, gradient.statements), ("gradient-tanh", 1))
        self.assertIn("torch.autograd.grad", gradient.program)
        self.assertEqual((crash.id, crash.statements), ("crash-gelu", 1))

    def test_says_when_it_must_keep_real_values(self):
        program = recorded(lambda x: x.sin() * 2, [torch.tensor([1234.5, 7.25])])
        backend = lambda *given: model_backends.wrong_on_one_value(*given)  # noqa: E731
        (result,) = self.minimize(Case(program, backend))
        self.assertIn("1234.5", result.program)
        self.assertTrue(result.keeps_real_values)
        self.assertIn("keeps real values", str(result))

    def test_a_failure_stands_when_it_cannot_be_minimized(self):
        program = recorded(lambda x: x.sin(), [torch.ones(2)])
        passing, unwritten = self.minimize(
            Case(program, "eager", differences=["value: seen once"]),
            Case(None, "eager", source_lines=["model.py:3: f(x)"]),
        )
        self.assertFalse(passing.minimized or unwritten.minimized)
        self.assertIn("seen once", str(passing))
        self.assertIn("model.py:3", str(unwritten))


class Commands(CommandTest):
    def setUp(self):
        super().setUp()
        warnings.simplefilter("ignore", UncheckedWarning)
        (self.folder / "model.py").write_text(capture(model, arguments()))

    def test_check_holds_a_target_against_eager(self):
        target = "torch-compile:model_backends:skips_gelu"
        (self.folder / "graph.txt").write_text(
            'def forward(self, z: "c64[4]"):\n    f = torch.ops.aten.fft_fft.default(z)\n'
            "    g = torch.ops.aten.mul.Tensor(f, 2)\n    return (g,)\n"
        )
        self.assertEqual(self.verdicts(target, "model.py", "graph.txt", exits=1), ["value", "pass"])
        self.assertEqual(self.verdicts("functional", "model.py", exits=2), ["unsupported"])

    def test_the_binary_goes_on_where_no_foreign_call_is_left(self):
        target = "torch-compile:model_backends:skips_flip"
        done = self.viewsmith("minimize", target, "model.py", "--out", "out", exits=0)
        (file,) = self.folder.glob("out/findings/*/finding.json")
        finding = json.loads(file.read_text())
        self.assertEqual((finding["statements"], finding["program"]), (1, done.stdout))
        self.assertIn("flip", finding["essentials"])
        self.assertRegex(finding["source_lines"][0], r"x = x.flip\(0\)")
        self.assertTrue(os.path.exists(file.with_name("repro.py")))

    def test_a_command_can_be_the_test(self):
        words = ["--test", "grep -q aten.gelu", "--python", PYTHON, "model.py", "-o", "small.py"]
        self.command(BINARY, "minimize", *words, exits=0)
        self.assertEqual((self.folder / "small.py").read_text().count(" = aten."), 1)

    def test_that_command_ends_when_viewsmith_is_killed(self):
        os.mkfifo(self.folder / "alive")
        alive = os.open(self.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, alive)
        test = "(echo; sleep 100000) > alive; true"
        words = ["--test", test, "--python", PYTHON, "--time=1h", "--timeout=1h", "model.py"]
        environment = self.environment | {"TMPDIR": str(self.folder)}
        with subprocess.Popen(
            [BINARY, "minimize", *words], cwd=self.folder, env=environment
        ) as run:
            for expected in (b"\n", b""):  # the pipe ends once all that hold it are gone
                is_readable = select.select([alive], [], [], 600)[0]
                run.kill()
                self.assertTrue(is_readable)
                self.assertEqual(os.read(alive, 100), expected)
