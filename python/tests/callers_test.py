"""Programs with a `main`, on targets that run in another process."""

import json
import shlex
import unittest

from support import PYTHON, TESTDATA, CommandTest

FORWARD = """\
import torch
aten = torch.ops.aten
def forward(x):
    {body}
    return (y,)
def main(forward):
"""
BACKWARD = [
    "leaf = torch.tensor([1.0, 2.0], requires_grad=True)",
    "x = aten.clone.default(leaf)",
    "r = forward(x)",
    "y = r[0]",
    "w = torch.tensor([3.0, 5.0])",
    "grads = torch.autograd.grad([y], [leaf], [w], materialize_grads=True)",
    "g = grads[0]",
    "return (y, g)",
]


def calling_with(*arguments):
    """The last call's result is returned."""
    made = [f"x{i} = torch.tensor({values})" for i, values in enumerate(arguments)]
    calls = [f"forward(x{i})" for i in range(len(arguments))]
    return [*made, *calls[:-1], f"r = {calls[-1]}", "y = r[0]", "return (y,)"]


ALIKE = calling_with([1.0, 2.0], [3.0, 4.0])
GROWING = calling_with([1.0, 2.0], [3.0, 4.0, 5.0])
# Each rank is a compile of its own, and Dynamo gives up after eight.
MANY_RANKS = calling_with(*("[" * rank + "1.0" + "]" * rank for rank in range(9)))


class CallersTest(CommandTest):
    def program(self, main, gain=2, body=None):
        path = self.folder / f"program_{len(list(self.folder.iterdir()))}.py"
        forward = FORWARD.format(body=body or f"y = aten.mul.Tensor(x, {gain})")
        path.write_text(forward + "".join(f"    {line}\n" for line in main))
        return path

    def test_a_backend_answers_for_gradients_and_for_each_compile(self):
        cases = [
            (BACKWARD, 2, "pass"),
            (GROWING, 2, "pass"),
            (MANY_RANKS, 2, "unsupported"),
            (BACKWARD, 3, "gradient"),
            (ALIKE, 4, "pass"),
            (GROWING, 4, "value"),
            (GROWING, 5, "unsupported"),
        ]
        programs = [self.program(main, gain) for main, gain, _ in cases]
        verdicts = self.verdicts("torch-compile:callers:backend", *programs, exits=1)
        self.assertEqual(verdicts, [verdict for *_, verdict in cases])

    def test_a_repair_names_a_wrong_gradient_only_if_it_cures_all(self):
        self.environment["PYTHONPATH"] = str(TESTDATA / "aot_faults")  # which spoils `sub_`
        main = [*BACKWARD[:3], "v = r[0]", "y = aten.add.Tensor(v, x)", *BACKWARD[4:]]
        programs = [self.program(main), self.program(main)]
        for program, write in zip(programs, ["add_", "sub_"], strict=True):
            body = f"y = aten.detach.default(x)\n    aten.{write}.Tensor(y, x, alpha=3)"
            program.write_text(program.read_text().replace("y = aten.mul.Tensor(x, 2)", body))
        done = self.viewsmith("check", "torch-aot-eager", "--cause", "--json", *programs, exits=1)
        passes = [json.loads(line)["cause"]["pass"] for line in done.stdout.splitlines()]
        self.assertEqual(passes, ["output_aliases", "unknown"])

    def test_any_stale_piece_and_a_result_that_is_a_view_have_their_causes(self):
        piece = "s = aten.unbind.int(x)\n    y = s[1]\n    aten.add_.Tensor(x, 1)"
        view = (
            "y = aten.clone.default(x)\n    v = aten.alias.default(y)\n    aten.add_.Tensor(v, 1)"
        )
        programs = [
            self.program([*BACKWARD[:3], "return ()"], body=piece),
            self.program([*BACKWARD[:4], "aten.add_.Tensor(y, 1)", "return (y,)"], body=view),
        ]
        done = self.viewsmith("check", "torch-aot-eager", "--cause", "--json", *programs, exits=1)
        defects = [json.loads(line)["cause"]["defect"] for line in done.stdout.splitlines()]
        self.assertEqual(defects, ["asks for a stale piece's history", "returns a view"])

    def test_a_backend_is_not_blamed_for_what_aot_autograd_raises_by_default(self):
        body = "with torch.no_grad():\n        aten.add_.Tensor(x, 1)\n    y = aten.neg.default(x)"
        main = [BACKWARD[0], "x = aten.select.int(leaf, 0, 0)", "forward(x)", "return ()"]
        programs = self.program(main, body=body), self.program(BACKWARD)
        target = "torch-compile:backends:_after_aot_autograd"
        done = self.viewsmith("check", target, "--json", *programs, exits=0)
        first, second = map(json.loads, done.stdout.splitlines())
        self.assertEqual((first["verdict"], second["verdict"]), ("unsupported", "pass"))
        self.assertIn("keep_inference_input_mutations", done.stdout)

    def test_a_plugin_gets_copies_as_examples_and_may_not_hand_back(self):
        programs = [self.program(BACKWARD), self.program(BACKWARD, gain=3)]
        verdicts = self.verdicts("python:callers:plugin", *programs, exits=0)
        self.assertEqual(verdicts, ["pass", "unsupported"])

    def test_a_worker_gets_a_main_only_if_it_says_so(self):
        def worker(**profile):
            greeting = shlex.quote(json.dumps({"protocol": 2, "profile": profile}))
            answer = shlex.quote(json.dumps({"status": "error", "message": "seen"}))
            reply = f'printf %s "$line" > request; echo {answer} >&3'
            return f"exec:echo {greeting} >&3; while read -r line <&3; do {reply}; done"

        programs = [self.program(ALIKE), self.program(BACKWARD)]
        for flags in ([], ["--strict"]):
            self.assertEqual(
                self.verdicts(worker(), *flags, *programs, exits=2), ["unsupported"] * 2
            )
        verdicts = self.verdicts(worker(callers=True), *programs, exits=1)
        self.assertEqual(verdicts, ["exception", "unsupported"])
        self.verdicts(worker(callers=True, shows=["values", "gradients"]), programs[1], exits=1)
        body = json.loads((self.folder / "request").read_text())["data"]["main"]["body"]
        self.assertLessEqual({"leaf", "forward", "grad"}, {each["operator"] for each in body})

    def test_a_failure_of_the_second_call_becomes_a_main(self):
        target = "torch-compile:backends:remembers_first_result"
        done = self.viewsmith("minimize", target, TESTDATA / "write_row.py", exits=0)
        self.assertRegex(done.stdout, r"def main\(forward\):(.|\n)*forward\(.*\n.*= forward\(")
        self.command(PYTHON, "-c", done.stdout, exits=0)


if __name__ == "__main__":
    unittest.main()
