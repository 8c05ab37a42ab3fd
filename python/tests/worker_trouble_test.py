"""What the PyTorch worker tells of a backend, and how it keeps its own trouble out of verdicts."""

import json
import shlex
import shutil
import sys
import unittest
from pathlib import Path
from unittest import mock

from support import BINARY, PYTHON, ROOT, TESTDATA, CommandTest

PROGRAM = TESTDATA / "write_row.py"
BACKEND = "torch-compile:troubled_backends:backend"
sys.path[:0] = [str(ROOT / "python"), str(TESTDATA)]

import troubled_backends  # noqa: E402
from viewsmith.worker.loading import load_target  # noqa: E402
from viewsmith.worker.pack import run_pack  # noqa: E402
from viewsmith.worker.settings import Settings  # noqa: E402
from viewsmith.worker.source import Source  # noqa: E402


def source_for(habit):
    number = [each.__name__ for each in troubled_backends.HABITS].index(habit) + 1
    return PROGRAM.read_text().replace("10", str(number))


class AnswerTest(unittest.TestCase):
    def answer(self, habit, copies=1):
        return run_pack(load_target(Settings(BACKEND)), [Source(source_for(habit))] * copies)

    def test_only_an_unchanged_graph_is_handed_back(self):
        for habit in ("returns_module", "returns_forward", "recompiles"):
            self.assertTrue(self.answer(habit, copies=2)["handed_back"], habit)
        for habit in ("wraps", "edits_graph", "replaces_forward", "adds_hook"):
            self.assertFalse(self.answer(habit)["handed_back"], habit)

    # Code in the folder for temporary files counts as generated, and the checkout may lie there.
    @mock.patch("tempfile.tempdir", "/nonexistent")
    def test_the_frame_is_the_innermost_of_the_target(self):
        for habit, frame in {
            "slips": "IndexError in troubled_backends.py:slips",
            "slips_in_json": "JSONDecodeError in troubled_backends.py:slips_in_json",
            "slips_in_an_operator": "IndexError in troubled_backends.py:run",
            "slips_in_pytorch": "RuntimeError in torch/fx/graph.py:erase_node",
        }.items():
            self.assertEqual(self.answer(habit)["frame"], frame)

    def test_a_result_that_is_no_plain_tensor_is_named(self):
        for flaw in troubled_backends.MALFORMED:
            answer = self.answer(flaw)
            self.assertTrue(answer["malformed"], flaw)
            self.assertIn(flaw, answer["message"])

    def test_eager_without_a_kernel_is_unsupported_only_off_the_cpu(self):
        source = (
            "import torch\ndef inputs(): return (torch.ones(2, dtype=torch.bool, device={!r}),)\n"
            "def forward(x): return (x.nonzero() if x.is_meta else x[None] @ x[:, None],)"
        )
        for device, status in (("meta", "unsupported"), ("cpu", "error")):
            answer = run_pack(
                load_target(Settings("torch-eager", device)), [Source(source.format(device))]
            )
            self.assertEqual(answer["status"], status)


class StateTest(CommandTest):
    def test_importing_dynamo_is_no_reason_to_replace_a_fork(self):
        self.environment["PYTHONPATH"] = str(ROOT / "python")
        script = (
            "from viewsmith.worker.process_state import global_state\n"
            "before = global_state()\nimport torch._dynamo\nassert global_state() == before"
        )
        self.command(PYTHON, "-c", script, exits=0)


class HabitsTest(CommandTest):
    def program(self, habit):
        """It prints, so that it is never packed with another."""
        path = self.folder / f"{len(list(self.folder.glob('*.py')))}.py"
        path.write_text(source_for(habit).replace("    row =", '    aten._print("a")\n    row ='))
        return path

    def caches(self):
        return [Path(line) for line in (self.folder / "caches").read_text().splitlines()]


class VerdictTest(HabitsTest):
    def test_each_fault_gets_its_verdict_and_spoils_no_later_program(self):
        self.environment["IMPORT_LOG"] = "imports"
        expected = [("returns_forward", "unsupported"), ("is on meta", "shape")]
        for habit in (
            *("skips_frame", "breaks_graph", "exits", "interrupts", "quotes_refusal"),
            *("quotes_refusal_when_run", "asks_for_a_petabyte"),
        ):
            expected.append((habit, "exception"))
        for pair in {
            "suppresses_errors": "exception",
            "poisons_and_raises": "exception",
            "poisons_and_errs": "value+input",
            "is_killed_once": "pass",
            **dict.fromkeys(troubled_backends.LEAKS),
        }.items():
            expected += [pair, ("needs_a_clean_process", "pass")]
        verdicts = self.verdicts(BACKEND, *[self.program(each) for each, _ in expected], exits=1)
        for (habit, wanted), verdict in zip(expected, verdicts, strict=True):
            self.assertEqual(verdict, wanted or verdict, habit)
        self.assertEqual(len((self.folder / "imports").read_text().split()), 1)

    def test_a_machine_without_memory_is_no_finding(self):
        for name, cause in (("always_lacks_memory", "no block"), ("is_always_killed", "signal 9")):
            done = self.viewsmith(
                "check", f"torch-compile:troubled_backends:{name}", PROGRAM, exits=3
            )
            self.assertIn(cause, done.stderr)

    def test_a_missing_compiler_is_no_finding(self):
        done = self.viewsmith("check", BACKEND, self.program("needs_a_compiler"), exits=3)
        self.assertIn("C++ compiler", done.stderr)


class FolderTest(HabitsTest):
    def test_caches_go_into_the_users_folders_and_are_removed(self):
        folders = [self.folder / "inductor", self.folder / "triton"]
        self.environment["TORCHINDUCTOR_CACHE_DIR"] = str(folders[0])
        self.environment["TRITON_CACHE_DIR"] = str(folders[1])
        folders[1].mkdir()
        (folders[1] / "mine").touch()
        self.verdicts(BACKEND, self.program("loads_code"), exits=0)
        for used, folder in zip(self.caches(), folders, strict=True):
            self.assertIn(folder, used.parents)
            self.assertEqual(list(folder.glob("viewsmith-*")), [])
        self.assertTrue((folders[1] / "mine").exists())


class MockGpuTest(CommandTest):
    def on_gpu(self, answers):
        python = self.folder / "python"
        script = shlex.join([PYTHON, str(TESTDATA / "mock_gpu_python.py")])
        python.write_text(f'#!/bin/sh\nexec {script} "$@"\n')
        python.chmod(0o755)
        self.environment["ANSWERS"] = json.dumps(answers)
        return ["--device", "cuda", "--python", python]

    def check(self, answers, exits):
        words = ["--target", "torch-aot-eager", *self.on_gpu(answers), "--json"]
        return self.command(BINARY, "check", *words, PROGRAM, exits=exits)

    def one_call(self):
        record = self.viewsmith("run", "reference", "--json", PROGRAM, exits=0).stdout
        return {"status": "ok", "calls": [[json.loads(record)]]}

    def test_an_exception_counts_only_if_eager_runs_on_the_device(self):
        error = {"status": "error", "message": "RuntimeError: no kernel for Long"}
        lacking = self.check({"torch-aot-eager": error, "torch-eager": error}, exits=2)
        self.assertIn("eager raises on cuda too", lacking.stdout)
        self.check({"torch-aot-eager": error, "torch-eager": self.one_call()}, exits=1)

    def test_the_reference_is_not_blamed_for_what_only_the_device_does(self):
        words = self.on_gpu({"torch-eager": {"status": "error", "message": "RuntimeError: no"}})
        self.command(BINARY, "fuzz", "--target", "torch-eager", *words, "--runs", 1, exits=1)
        (file,) = self.folder.glob("viewsmith-out/findings/*/finding.json")
        finding = json.loads(file.read_text())
        self.assertFalse(finding["reference_wrong"])
        self.assertEqual(finding["layer"], "eager on cuda, which departs from the CPU")

    def test_counting_a_mig_device_starts_no_driver_before_the_fork(self):
        shutil.copy(TESTDATA / "mock_mig.py", self.folder / "sitecustomize.py")
        self.environment["PYTHONPATH"] = str(self.folder)
        self.environment["CUDA_VISIBLE_DEVICES"] = "MIG-0"
        done = self.viewsmith("check", "torch-aot-eager", "--device", "cuda", PROGRAM, exits=3)
        self.assertIn("the fork can use the driver", done.stderr)

    def test_a_missing_second_call_is_no_pass(self):
        self.assertIn("each call", self.check({"torch-aot-eager": self.one_call()}, exits=3).stderr)


if __name__ == "__main__":
    unittest.main()
