"""Captures ordinary PyTorch code, and holds its programs to what the code itself does."""

import json
import subprocess
import tempfile
import unittest
import warnings
from pathlib import Path

import torch
import viewsmith
from support import BINARY, PYTHON, ROOT, CommandTest
from viewsmith import UncheckedWarning
from viewsmith.capturing import CaptureError, capture
from viewsmith.worker import modules


def observe(program):
    """What the reference makes of the program: each input and output, with its layout."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "program.py").write_text(program)
        printed = subprocess.check_output([BINARY, "run", "--json", f"{folder}/program.py"])
    record = json.loads(printed)
    keys = ("size", "stride", "offset", "values")
    return [[each[key] for key in keys] for each in record["inputs"] + record["outputs"]]


def run_eagerly(program):
    with modules.load("captured", program) as module:
        return module.forward(*module.inputs())


def described(*tensors):
    return [
        [list(t.shape), list(t.stride()), t.storage_offset(), t.flatten().tolist()] for t in tensors
    ]


@torch.library.custom_op("capture_test::bump", mutates_args=("x",))
def bump(x: torch.Tensor) -> None:
    x.add_(1)


@torch.library.custom_op("capture_test::halves", mutates_args=())
def halves(x: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
    return x / 2, x / -2


halves.register_fake(lambda x: (torch.empty_like(x), torch.empty_like(x)))


@torch.library.custom_op("capture_test::unseen", mutates_args=("x",))
def unseen(x: torch.Tensor) -> None:
    x.numpy()[0] += 1


class Counter(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = torch.nn.Parameter(torch.tensor([0.1, -0.0]))
        self.register_buffer("count", torch.zeros(2, 8))

    def forward(self, batch):
        with torch.no_grad():
            self.count[:, 0] += batch["x"]
        return {"scaled": 1 - batch["x"] * self.scale, "nothing": None}


class Capture(unittest.TestCase):
    def setUp(self):
        warnings.simplefilter("ignore", UncheckedWarning)  # the runner puts the filters back

    def test_keeps_strides_offsets_and_aliasing(self):
        def step(x, y, bits, same):
            x[1:, ::2] += y
            bits[0] = 7
            bump(same[0])
            top, bottom = x.split(2)
            return torch.where(top > 5, top, 0.5) + torch.ones(6), bottom.t_()

        pool = torch.arange(30.0)
        x = pool[2:26].view(4, 6)
        arguments = (x, torch.arange(9.0).view(3, 3).t(), pool.view(torch.int16)[9:12], x)
        program = capture(step, arguments)
        self.assertEqual(pool.tolist(), list(range(30)))
        self.assertRegex(program, r"# capture_test.py:\d+: x\[1:, ::2\] \+= y\n    slice_1 = ")
        self.assertIn("return (x, y, bits, x)", program)
        self.assertNotIn("detach", program)
        outputs = step(*arguments)
        self.assertEqual(observe(program), described(*arguments, *outputs))

    def test_a_modules_tensors_become_inputs(self):
        module, x = Counter(), torch.tensor([2.0, 4.0])
        program = capture(module, [{"x": x}])
        self.assertIn("def forward(batch_x, count, scale):\n    with torch.no_grad():", program)
        self.assertIn("requires_grad=True", program)
        self.assertEqual(module.count.sum(), 0)
        scaled = module({"x": x})["scaled"]
        (gradient,) = torch.autograd.grad(scaled, module.scale, scaled.detach() + 1)
        seen = observe(program)
        self.assertEqual(seen[:-1], described(x, module.count, module.scale, scaled))
        self.assertEqual(seen[-1][-1], gradient.tolist())

    def test_a_custom_operator_stays_a_call(self):
        x = torch.tensor([1.0, 5.0])
        program = capture(lambda x: (bump(x), halves(x * 2), bump(x))[1], [x])
        self.assertEqual(program.count("@torch.library.custom_op"), 2)
        self.assertEqual(program.count("torch.ops.capture_test.bump.default(x)"), 2)
        self.assertEqual([it[-1] for it in observe(program)], [[3, 7], [2, 6], [-2, -6]])
        bump(x)  # the program's definition has not replaced it
        self.assertEqual(x.tolist(), [2, 6])

    def test_a_loop_stays_a_loop(self):
        def count(x, step):
            start = (torch.tensor(0), x)
            return torch.while_loop(lambda i, x: i < 3, lambda i, x: (i + 1, x + step), start)[1]

        program = capture(count, [torch.zeros(2), torch.tensor([1.0, 2.0])])
        self.assertRegex(program, r"while_loop\(loop_test_1, loop_body_1, ")
        self.assertEqual(run_eagerly(program)[0].tolist(), [3, 6])

    def test_keeps_foreign_calls_and_dtypes(self):
        def mixed(x, z):
            return torch.fft.fft(x) * 1j + z, x.view(torch.uint16).clone(), x.nonzero()

        arguments = [torch.tensor([1.0, 0.0, 3.0]), torch.tensor([1j, 2, -1 - 1j])]
        program = capture(mixed, arguments)
        self.assertTrue(program.startswith("# viewsmith: foreign"))
        self.assertEqual(described(*run_eagerly(program)), described(*mixed(*arguments)))
        self.assertEqual(viewsmith.check(program).verdict, "unsupported")

    def test_gives_a_resized_input_back(self):
        x = torch.ones(2)
        self.assertIn("aten.resize_.default(x, [5])", capture(lambda x: x.resize_(5).zero_(), [x]))
        self.assertEqual((x.tolist(), x.untyped_storage().nbytes()), ([1, 1], 8))

    def test_notes_a_value_that_python_reads(self):
        program = capture(lambda x: x.neg() if x.sum() > 0 else x, [torch.ones(2)])
        self.assertIn("# Python read True from gt_1", program)

    def test_says_what_the_program_leaves_out(self):
        class Tagged(torch.Tensor):
            pass

        def rebinds(x):
            holder.count = holder.count + x

        holder, x = Counter(), torch.ones(8)
        for function, argument, omission in (
            (torch.neg_, x.as_subclass(Tagged), "plain tensor for the subclass"),
            (rebinds, x, "new tensor in nonlocal holder.count"),
            (lambda x: x * x.tolist()[0], x, "only this run's path: capture_test.py"),
            (lambda x: x * x[0].item(), x, "only this run's path: capture_test.py"),
            (unseen, x, "capture_test.unseen.default but cannot define it"),
            (lambda x: x, x, "calls no operator"),
        ):
            with self.subTest(omission), self.assertWarnsRegex(UncheckedWarning, omission):
                capture(function, [argument])
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("error", UncheckedWarning)
            capture(Counter(), [{"x": torch.ones(2)}])

    def test_refuses_what_no_program_can_say(self):
        def swallows_errors(x):
            try:
                return x + torch.rand(2)
            except Exception:
                return x

        for function, cause in (
            (swallows_errors, r"`aten.rand.default` is random.*\n  at capture_test.py:\d+: return"),
            (torch.nn.Dropout(), "is random"),
            (lambda x: x.numpy().fill(5), "through NumPy"),
            (lambda x: x.to_sparse(), "is sparse"),
            (lambda x: object(), "returns a object"),
        ):
            x = torch.ones(2)
            with self.subTest(cause), self.assertRaisesRegex(CaptureError, cause):
                capture(function, [x])
            self.assertEqual(x.tolist(), [1, 1])


class CaptureCommand(CommandTest):
    def capture(self, source, exits):
        (self.folder / "model.py").write_text("import torch\n" + source)
        done = self.command(BINARY, "capture", "--python", PYTHON, "model.py", exits=exits)
        self.assertEqual(self.descendants(), [])
        return done

    def test_check_and_minimize_take_the_program(self):
        source = (
            "def inputs():\n    print('noise')\n    return torch.arange(12.0).view(3, 4),\n"
            "def forward(x):\n    y = x * 2\n    x[1:, ::2] += y[:2, :2]\n    return y\n"
        )
        (self.folder / "program.py").write_text(self.capture(source, exits=0).stdout)
        self.assertEqual(self.verdicts("functional", "program.py", exits=0), ["pass"])
        keeps_write = "grep -q 'aten.add_' "
        small = self.command(BINARY, "minimize", "--test", keeps_write, "program.py", exits=0)
        self.assertNotIn("mul", small.stdout)
        advice = self.command(BINARY, "check", "model.py", exits=2).stderr
        self.assertIn("`viewsmith capture model.py`", advice)

    def test_a_proof_of_captured_code_says_what_it_leaves_out(self):
        (self.folder / "model.py").write_text(
            "import torch\nforward = torch.neg\n"
            "def inputs():\n    return torch.ones(2, requires_grad=True)\n"
        )
        words = ("check", "--capture", "--prove", "--python", PYTHON, "model.py")
        self.assertIn(
            "model.py: warning: gradients are not checked",
            self.command(BINARY, *words, exits=0).stderr,
        )
        kept = self.command(BINARY, "capture", "--python", PYTHON, "model.py", exits=0).stdout
        self.assertIn("requires_grad=True", kept.partition("def main(")[2])

    def test_large_tensors_and_an_opaque_operator_do_not_keep_captured_code_from_the_prover(self):
        (self.folder / "model.py").write_text(
            "import torch\ndef forward(x):\n    return x[:2].add_(1).exp()\n"
            "def inputs():\n    return torch.ones(200_001)\n"
        )
        done = self.viewsmith(
            "check", "torch-functionalize", "--capture", "--prove", "model.py", exits=0
        )
        self.assertIn("model.py: proved", done.stdout)
        self.command(BINARY, "capture", "--python", PYTHON, "model.py", "-o", "kept.py", exits=0)
        self.assertEqual(list(self.folder.glob("*.tensors")), [])
        self.assertIn("proved", self.command(BINARY, "prove", "kept.py", "kept.py", exits=0).stdout)

    def test_shows_where_the_file_raises(self):
        source = "def inputs():\n    return torch.ones(2)\ndef forward(x):\n    return x[5]\n"
        self.assertRegex(
            self.capture(source, exits=2).stderr, r'(?s)model.py", line 5, in forward.*IndexError'
        )

    def test_an_exported_program_is_proved_against_its_functional_form(self):
        dumps = ROOT / "core/program/fx/testdata"
        for version in ("2.7", "2.14"):
            dump = dumps / f"export-{version}.txt"
            self.command(BINARY, "prove", dump, dump, "--graph", 1, "--graph", 2, exits=0)
            broken = self.folder / "broken.txt"
            broken.write_text(dump.read_text().replace("mul.Tensor(x, 2)", "mul.Tensor(x, 3)"))
            self.command(BINARY, "prove", dump, broken, "--graph", 1, "--graph", 2, exits=1)
