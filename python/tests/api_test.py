"""The Python functions that wrap the commands."""

import json
import os
import shlex
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path
from unittest import mock

import viewsmith
from testdata import backends
from viewsmith import Target
from viewsmith.binary import find_binary

TESTDATA = Path(__file__).resolve().parent / "testdata"
COLUMNS = TESTDATA / "write_columns.py"
ROW = TESTDATA / "write_row.py"
FAULTY = Target(faults=["slice-inverse-drops-step"])
REFUSING = f"exec:sh {shlex.quote(str(TESTDATA / 'refusing_worker.sh'))}"
RAISING = f"exec:sh {shlex.quote(str(TESTDATA / 'raising_worker.sh'))}"


class Api(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.addCleanup(os.chdir, os.getcwd())
        os.chdir(folder.name)

    def test_check_takes_a_path_or_text(self):
        self.assertTrue(viewsmith.check(COLUMNS))
        verdict = viewsmith.check(COLUMNS.read_text(), FAULTY)
        self.assertFalse(verdict)
        self.assertEqual(verdict.verdict, "mismatch")
        self.assertIn("a view by", str(verdict))

    def test_odd_file_names_stay_file_names(self):
        names = ["--strict", "[a,b]", "$(x) 'y'.py"]
        for name in names:
            Path(name).write_text(ROW.read_text())
        verdicts = viewsmith.check_all([*names, "missing.py"])
        self.assertEqual([each.verdict for each in verdicts], ["pass"] * 3 + ["invalid"])
        self.assertIn("missing.py", verdicts[3].message)

    def test_failures_are_exceptions_that_say_why(self):
        with self.assertRaisesRegex(viewsmith.InputError, "unknown target `nonsense`"):
            viewsmith.check(ROW, "nonsense")
        with self.assertRaisesRegex(viewsmith.InputError, "is a folder"):
            viewsmith.check(TESTDATA)
        with self.assertRaisesRegex(viewsmith.InputError, "does not fail"):
            viewsmith.minimize(ROW)
        with self.assertRaisesRegex(viewsmith.ToolError, "no-such-python"):
            viewsmith.check(ROW, Target("torch-eager", python="./no-such-python"))
        with (
            mock.patch.dict(os.environ, VIEWSMITH_BINARY="/no/such/file"),
            self.assertRaisesRegex(viewsmith.ToolError, "VIEWSMITH_BINARY"),
        ):
            viewsmith.check(ROW)

    def test_minimize_gives_a_shorter_program_that_still_fails(self):
        small = viewsmith.minimize(COLUMNS, FAULTY)
        self.assertNotIn("select", small)
        self.assertEqual(viewsmith.check(small, FAULTY).verdict, "mismatch")

    def test_minimize_asks_a_shell_command(self):
        small = viewsmith.minimize(ROW, test="grep -q select")
        self.assertIn("select", small)
        self.assertNotIn("add_", small)

    def test_prove_is_true_only_when_proved(self):
        adds_ten = ROW.read_text()
        self.assertTrue(viewsmith.prove(ROW, adds_ten))
        refuted = viewsmith.prove(ROW, adds_ten.replace("row, 10", "row, 11"))
        self.assertEqual((refuted.verdict, bool(refuted)), ("refuted", False))
        returns_a_copy = adds_ten.replace("return (row,)", "y = aten.clone(row)\n    return (y,)")
        self.assertFalse(viewsmith.prove(ROW, returns_a_copy))
        self.assertTrue(viewsmith.prove(ROW, returns_a_copy, ignore=["alias", "layout"]))

    def test_fuzz_finds_a_fault_and_then_knows_it(self):
        first = viewsmith.fuzz(FAULTY, runs=300, mechanisms=0, jobs=1)
        self.assertFalse(first)
        self.assertEqual(first.programs, 300)
        self.assertIn(first.findings[0].id, first.report.read_text())
        self.assertEqual(viewsmith.check(first.findings[0].program, FAULTY).known, None)
        self.assertEqual(first.findings[0].cause.layer, "functional")

        known = first.folder / "known.toml"
        second = viewsmith.fuzz(FAULTY, runs=300, mechanisms=0, jobs=1, known=known)
        self.assertTrue(second, second)
        self.assertNotEqual(second.folder, first.folder)
        self.assertIn(
            viewsmith.check(COLUMNS, FAULTY, known=known).known, [it.id for it in first.findings]
        )

    def test_a_list_of_verdicts_is_true_only_if_they_are_good(self):
        self.assertTrue(viewsmith.check_all([ROW, COLUMNS]))
        self.assertFalse(viewsmith.check_all([ROW, COLUMNS], FAULTY))
        self.assertFalse(viewsmith.check_all([ROW, "missing.py"]))
        self.assertFalse(viewsmith.check_all([ROW, ROW.read_text().replace("0, 1)", "0, 9)")]))
        self.assertFalse(viewsmith.check_all([ROW], REFUSING))
        with self.assertRaises(viewsmith.InputError):
            viewsmith.check_all([])

    def test_a_campaign_that_checked_too_little_is_not_true(self):
        small = {"runs": 20, "jobs": 1}
        whole = viewsmith.fuzz(**small, out="out")
        self.assertTrue(whole)
        with self.assertRaisesRegex(viewsmith.InputError, "nonsense"):
            viewsmith.fuzz("nonsense", out="out")  # which holds a good summary
        with self.assertRaises(viewsmith.InputError):
            viewsmith.fuzz(REFUSING, **small)
        summary = Path("out/summary.json")
        summary.write_text(json.dumps(json.loads(summary.read_text()) | {"state": "interrupted"}))
        stopped = viewsmith.Campaign.from_folder(whole.folder, "")
        self.assertFalse(stopped)
        self.assertIn("interrupted", str(stopped))

    def test_a_campaign_below_its_floor_is_not_true(self):
        options = {"baseline": f"{RAISING} again", "runs": 5, "jobs": 1, "pack": 1}
        short = viewsmith.fuzz(RAISING, **options)
        self.assertEqual((bool(short), short.inherited, short.new_findings), (False, 5, ()))
        self.assertFalse(viewsmith.Campaign.from_folder(short.folder, ""))
        self.assertTrue(viewsmith.fuzz(RAISING, **options, min_passed=0))

    def test_a_baseline_excuses_only_what_it_fails_too(self):
        same, twin = RAISING, f"{RAISING} again"
        verdict = viewsmith.check(ROW, same, baseline=twin)
        self.assertEqual(
            (verdict.verdict, bool(verdict), verdict.passed), ("inherited", True, False)
        )
        self.assertFalse(viewsmith.check(ROW, same, baseline="cpu"))
        self.assertFalse(viewsmith.check_all([COLUMNS], FAULTY, baseline=twin))
        with self.assertRaises(viewsmith.InputError):
            viewsmith.minimize(ROW, same, baseline=twin)
        with self.assertRaisesRegex(viewsmith.InputError, "empty"):
            viewsmith.check(ROW, "torch-eager", baseline="torch-eager", baseline_python="")
        with self.assertWarnsRegex(viewsmith.UncheckedWarning, "the target itself"):
            viewsmith.check(ROW, same, baseline=same)

    def test_a_baselines_interpreter_does_not_get_our_packages(self):
        def path(**fields):
            return Target("torch-eager", **fields).environment()["PYTHONPATH"].split(os.pathsep)

        ours = os.path.dirname(os.__file__)
        self.assertIn(ours, path())
        self.assertNotIn(ours, path(baseline_python="python"))
        self.assertIn(str(TESTDATA.parent), path(baseline_python="python"))
        Path("torch").mkdir()
        Path("torch/__init__.py").touch()
        with (
            mock.patch.object(sys, "path", [os.getcwd(), *sys.path]),
            self.assertRaisesRegex(viewsmith.InputError, "holds a torch"),
        ):
            path(baseline_python="python")

    def test_a_backend_is_named_for_the_worker(self):
        target = Target.compiled_with(backends.drops_input_mutation)
        self.assertEqual(target.name, "torch-compile:testdata.backends:drops_input_mutation")
        with self.assertRaisesRegex(viewsmith.InputError, "cannot import"):
            Target.compiled_with(lambda graph, _examples: graph.forward)

    def test_a_registered_backend_gets_its_options(self):
        target = Target.compiled_with("openvino", backend_options={"aot_autograd": True, "a": "1"})
        self.assertEqual(target.name, "torch-compile:openvino")
        self.assertLessEqual(
            {"--backend-option=aot_autograd=True", "--backend-option=a='1'"}, set(target.flags())
        )
        self.assertEqual(len({target, target, Target(target.name)}), 2)
        with self.assertRaisesRegex(viewsmith.InputError, "name of a backend option"):
            Target("onnx", backend_options={"a=b": 1}).flags()

    def test_whatever_runs_in_the_worker_gets_this_interpreter(self):
        for name in ("onnx", "iree", "executorch", "torchscript", "python:mine:plugin"):
            self.assertIn(f"--python={sys.executable}", Target(name).flags())
            self.assertIn("PYTHONPATH", Target(baseline=name).environment())
        self.assertEqual(Target("exec:onnx").environment(), {})

    def test_fuzz_narrows_the_programs(self):
        narrow = {"only_ops": ["slice", "mul_"], "dtypes": "int32", "plain_inputs": True}
        found = viewsmith.fuzz(FAULTY, runs=100, jobs=1, **narrow).new_findings[0]
        self.assertRegex(found.program.read_text(), r"(?s)torch\.int32.*aten\.mul_")
        for bad, words in [
            ({"skip_ops": "slise"}, "did you mean `slice`"),
            ({"only_ops": []}, "is empty"),
        ]:
            with self.assertRaisesRegex(viewsmith.InputError, words):
                viewsmith.fuzz(runs=1, **bad)

    def test_a_backend_can_be_held_to_its_own_bugs_alone(self):
        target = Target.compiled_with(backends.adds_one_after_aot_autograd, skip_inherited=True)
        buried = (TESTDATA / "buried_unfold.py").read_text()
        no_outputs = buried.rpartition("    return ")[0] + "    return ()\n"
        own, both, inherited = viewsmith.check_all([ROW, buried, no_outputs], target)
        self.assertIn("value", own.kinds)
        self.assertEqual((both.verdict, inherited.verdict), ("mismatch", "unsupported"))
        self.assertIn("torch-aot-eager, does no better", inherited.message)

    def test_the_package_runs_as_the_command_and_loads_no_torch(self):
        def output(*words):
            return subprocess.run(words, capture_output=True, text=True, check=True).stdout

        self.assertEqual(
            output(sys.executable, "-m", "viewsmith", "--version"),
            output(find_binary(), "--version"),
        )
        probe = "import sys, viewsmith; print('torch' in sys.modules)"
        self.assertEqual(output(sys.executable, "-c", probe), "False\n")
