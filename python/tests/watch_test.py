"""`viewsmith watch`, `viewsmith.watch()` and `minimize` of a user's own code, end to end."""

import json
import os
from unittest import mock

import torch
import viewsmith
from support import BINARY, PYTHON, TESTDATA, CommandTest
from testdata import watched

SCRIPT = TESTDATA / "watched.py"


class Command(CommandTest):
    def watch(self, *words, exits):
        done = self.command(BINARY, "watch", "--python", PYTHON, *words, exits=exits)
        self.assertEqual(self.descendants(), [])
        return done

    def summary(self):
        return json.loads((self.folder / "viewsmith-out/summary.json").read_text())

    def test_a_script_gets_its_arguments_unread_and_cannot_pass_without_a_graph(self):
        (self.folder / "neighbour.py").touch()
        (self.folder / "echo.py").write_text("import neighbour, sys\nprint(__name__, sys.argv[1:])")
        words = ["--out", "--help", "[a,b]", "--", "--time=", ""]
        for script in (["echo.py"], ["--", "echo.py"], ["--time", "9", "-m", "echo"]):
            done = self.watch(*script, *words, exits=2)
            self.assertEqual(done.stdout, f"__main__ {words}\n")
            self.assertIn("gave no graph to a backend", done.stderr)

    def test_bad_usage_is_refused_before_the_script_runs(self):
        (self.folder / "file").write_text("print('ran')")
        for words, cause in (
            ([], "needs a script"),
            (["missing.py"], "missing.py: cannot read"),
            (["--out", "file/below", "file"], "cannot write results"),
            (["--max-bytes", "much", "file"], "--max-bytes"),
            (["--colour", "file"], "--colour"),
        ):
            done = self.watch(*words, exits=2)
            self.assertEqual(done.stdout, "")
            self.assertIn(cause, done.stderr)
        self.command(BINARY, "watch", "--python", "true", "file", exits=3)

    def test_a_traceback_is_the_scripts_own(self):
        (self.folder / "raises.py").write_text("1 / 0")
        alone = self.command(PYTHON, "raises.py", exits=1)
        self.assertIn(alone.stderr, self.watch("raises.py", exits=2).stderr)

    def test_without_a_finding_the_scripts_status_is_passed_on(self):
        done = self.watch(SCRIPT, "right", 7, exits=7)
        self.assertEqual(done.stdout, "True\n")
        self.assertIn("1 of 1 graph compared with eager; no finding", done.stderr)
        self.assertEqual((self.summary()["passed"], self.summary()["findings"]), (1, []))

    def test_a_terminated_script_leaves_a_minimal_finding_without_its_data(self):
        self.watch("--time", "1h", SCRIPT, "loses_writes", "terminated", exits=1)
        (found,) = self.summary()["findings"]
        folder = self.folder / "viewsmith-out/findings" / found["id"]
        self.assertEqual((found["kind"], found["statements"]), ("input", 1))
        lines = json.loads((folder / "finding.json").read_text())["source_lines"]
        self.assertRegex(lines[0], r"^watched.py:\d+: cache.add_\(hidden\)")
        self.assertNotIn("0.8125", (folder / "program.py").read_text())

    def test_a_killed_script_has_shown_its_finding(self):
        done = self.watch(SCRIPT, "loses_writes", "killed", exits=1)
        self.assertIn("input: cache[0, 0]: expected", done.stderr)
        self.assertIn("status 137", done.stderr)

    def test_minimize_capture_prints_the_program_alone(self):
        target = "torch-compile:watched:loses_writes"
        done = self.viewsmith("minimize", target, "--capture", "--time", "1h", SCRIPT, exits=0)
        self.assertIn("watched.py:", done.stderr)
        self.assertEqual(done.stdout.partition("def forward")[2].count("aten."), 1)
        self.assertTrue(viewsmith.check(done.stdout))


class InPython(CommandTest):
    def test_a_block_without_a_finding_passes_only_if_it_compared(self):
        with viewsmith.watch() as result:
            torch.compile(watched.step, backend=watched.right)(*watched.inputs())
        self.assertEqual((bool(result), result.compared, result.folder), (True, 1, None))
        with self.assertRaisesRegex(viewsmith.InputError, "no graph"), viewsmith.watch():
            watched.step(*watched.inputs())
        with self.assertRaisesRegex(viewsmith.InputError, "max_checks"):
            viewsmith.watch(max_checks=0).__enter__()

    def test_what_is_unchecked_is_a_warning_and_a_file(self):
        with (
            self.assertWarnsRegex(viewsmith.UncheckedWarning, "graph 2 .*--max-bytes"),
            viewsmith.watch(self.folder / "out", max_bytes=100),
        ):
            torch.compile(watched.step, backend=watched.right)(*watched.inputs())
            torch.compile(torch.neg, backend=watched.right)(torch.ones(26))
        self.assertRegex((self.folder / "out/unchecked.txt").read_text(), "^graph 2 .*104 bytes")

    def test_a_block_with_one_fails_and_keeps_it_when_time_is_out(self):
        def loses_writes(graph, examples):
            return watched.loses_writes(graph, examples)

        with (
            self.assertRaisesRegex(AssertionError, "1 finding in"),
            viewsmith.watch(self.folder / "out", time=1e-9) as result,
        ):
            torch.compile(watched.step, backend=loses_writes)(*watched.inputs())
        (found,) = result.findings
        self.assertFalse(result or found.minimized)
        self.assertTrue((found.folder / "finding.json").exists())

    def test_minimize_takes_a_function_that_fails(self):
        def loses_writes(graph, examples):
            return watched.loses_writes(graph, examples)

        cache, x = watched.inputs()
        with mock.patch.dict(os.environ, self.environment):
            program = viewsmith.minimize(watched.step, (cache, x), backend=loses_writes, time=3600)
        self.assertEqual(program.partition("def forward")[2].count("aten."), 1)
        self.assertTrue(torch.equal(cache, watched.inputs()[0]))
        with self.assertRaisesRegex(viewsmith.InputError, "nothing to minimize"):
            viewsmith.minimize(watched.step, (cache, x), backend=watched.right)
