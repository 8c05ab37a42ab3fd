"""torch.compile with the small bad backends of testdata/backends.py."""

import unittest

from support import PYTHON, TESTDATA, CommandTest

PROGRAM = TESTDATA / "write_row.py"


def backend(name):
    return f"torch-compile:backends:{name}"


class CheckTest(CommandTest):
    def test_printing_to_stdout_is_harmless(self):
        self.assertEqual(self.verdicts(backend("chatters"), PROGRAM, exits=0), ["pass"])

    def test_dropped_input_mutation(self):
        verdicts = self.verdicts(backend("drops_input_mutation"), PROGRAM, exits=1)
        self.assertEqual(verdicts, ["input+alias"])

    def test_cloned_outputs(self):
        self.assertEqual(
            self.verdicts(backend("clones_outputs"), PROGRAM, exits=1), ["alias+layout"]
        )

    def test_a_stale_result_shows_in_the_second_call(self):
        done = self.viewsmith("check", backend("remembers_first_result"), PROGRAM, exits=1)
        self.assertIn("second call", done.stdout)

    def test_hang(self):
        verdicts = self.verdicts(backend("hangs"), "--timeout", "2s", PROGRAM, exits=1)
        self.assertEqual(verdicts, ["hang"])

    def test_a_crash_or_an_exception_spoils_only_its_program(self):
        names = ["add_", "mul_", "add_", "sub_", "add_"]
        programs = [self.folder / f"{i}.py" for i in range(len(names))]
        for program, name in zip(programs, names, strict=True):
            program.write_text(PROGRAM.read_text().replace("add_", name))
        verdicts = self.verdicts(backend("breaks_on_some_operators"), *programs, exits=1)
        self.assertEqual(verdicts, ["pass", "crash", "pass", "exception", "pass"])

    def test_a_failed_import_is_no_finding(self):
        done = self.viewsmith("check", "torch-compile:broken_backend:f", PROGRAM, exits=3)
        self.assertIn("libaccelerator.so is missing", done.stderr)

    def test_running_eagerly_is_never_a_pass(self):
        self.environment["TORCHDYNAMO_DISABLE"] = "1"
        self.assertEqual(self.verdicts(backend("chatters"), PROGRAM, exits=2), ["unsupported"])

    def test_dynamic_shapes_reach_the_backend(self):
        target = backend("needs_static_shapes")
        self.assertEqual(self.verdicts(target, "--dynamic", PROGRAM, exits=1), ["exception"])


class FindingTest(CommandTest):
    def test_a_finding_names_the_backend_and_its_script_fails_until_the_fix(self):
        summary = self.fuzz(backend("drops_input_mutation"), "--runs", 4, "--ops", 2, exits=1)
        finding = self.folder / "out" / "findings" / summary["findings"][0]["id"]
        self.assertIn("the backend (backends:", (finding / "finding.json").read_text())

        script = finding / "repro.py"
        self.assertNotIn("aten", script.read_text())
        report = (finding / "report.md").read_text()
        self.assertRegex(
            report, r"(?s)^# .* Wrong values .*\nexpected: .*In eager, line.*\ntorch 2"
        )
        stdout = self.command(PYTHON, script, exits=1).stdout
        self.assertRegex(stdout, "expected: .+\nactual: .+")
        script.write_text(script.read_text().replace("drops_input_mutation", "chatters"))
        self.command(PYTHON, script, exits=0)


if __name__ == "__main__":
    unittest.main()
