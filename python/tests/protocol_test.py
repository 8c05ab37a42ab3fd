"""The channel and protocol 1, through `exec:` and the NumPy example of release 0.1.0."""

import json
import shlex
import subprocess
import time
import unittest

from support import BINARY, PYTHON, ROOT, TESTDATA, CommandTest

PROGRAM = TESTDATA / "write_row.py"
NUMPY = "exec:" + shlex.join([PYTHON, str(ROOT / "compat/testdata/0.1.0/examples/numpy_worker.py")])


def scripted(*words):
    return "exec:exec " + shlex.join([PYTHON, str(TESTDATA / "scripted_worker.py"), *words])


class NumpyWorkerTest(CommandTest):
    def test_gives_the_observation_of_the_reference(self):
        ours = self.viewsmith("run", "reference", "--json", PROGRAM, exits=0).stdout
        theirs = self.viewsmith("run", NUMPY, "--json", PROGRAM, exits=0).stdout
        self.assertEqual(json.loads(theirs), json.loads(ours))

    def test_a_missing_operator_is_unsupported_and_checks_nothing(self):
        program = self.folder / "program.py"
        program.write_text(PROGRAM.read_text().replace("add_.Tensor", "remainder_.Scalar"))
        self.assertEqual(self.verdicts(NUMPY, program, exits=2), ["unsupported"])

    def test_a_campaign_finds_nothing(self):
        self.assertEqual(self.fuzz(NUMPY, "--runs", 300, "--ops", 2, exits=0)["findings"], [])


class StartTest(CommandTest):
    def assert_cannot_start(self, target, *causes):
        stderr = self.viewsmith("check", target, "--timeout", "0.5s", PROGRAM, exits=3).stderr
        for cause in causes:
            self.assertIn(cause, stderr)

    def test_shows_the_stderr_of_a_command_that_fails(self):
        self.assert_cannot_start("exec:echo no licence >&2; exit 7", "status 7", "no licence")

    def test_a_worker_inherits_no_descriptor_of_ours(self):
        target = "exec:ls /proc/self/fd/ >open; exit 7"
        words = [BINARY, "check", "--target", target, PROGRAM]
        self.command("bash", "-c", 'exec "$@" 8</dev/null 200</dev/null', "-", *words, exits=3)
        # 4 is the folder that ls reads.
        self.assertEqual((self.folder / "open").read_text().split(), ["0", "1", "2", "3", "4"])

    def test_a_worker_gets_its_channel_if_our_standard_streams_are_closed(self):
        words = [BINARY, "check", "--target", NUMPY, PROGRAM]
        for closed in ("<&-", "<&- 2>&-"):
            done = self.command("sh", "-c", f'exec "$@" {closed}', "-", *words, exits=0)
            self.assertIn("pass", done.stdout)

    def test_gives_up_on_a_command_that_never_greets(self):
        self.assert_cannot_start("exec:sleep 1000", "no greeting")

    def test_refuses_another_version(self):
        self.assert_cannot_start("""exec:echo '{"protocol": 3}' >&3; sleep 1000""", "protocol 3")

    def test_names_a_missing_interpreter(self):
        words = ["check", "--target", "torch-eager", "--python", "/no/python", PROGRAM]
        self.assertIn("/no/python", self.command(BINARY, *words, exits=3).stderr)

    def test_refuses_bad_options_before_starting(self):
        for target, *words in [
            ("exec:",),
            ("exec:true", "--dynamic"),
            ("torch-export", "--dynamic"),
            ("torch-eager", "--device", "cuda;"),
            ("torch-compile:module",),
            ("torch-compile:module:f()",),
        ]:
            with self.subTest(target, words=words):
                self.viewsmith("check", target, *words, PROGRAM, exits=2)


class AnswerTest(CommandTest):
    def test_stdout_is_not_the_channel(self):
        self.assertEqual(self.verdicts(scripted("chatters"), PROGRAM, exits=0), ["pass"])

    def test_a_crash_is_a_finding_with_the_last_output(self):
        stdout = self.viewsmith("check", scripted("crashes_once"), PROGRAM, exits=1).stdout
        self.assertIn("signal 11", stdout)
        self.assertIn("last words", stdout)

    def test_restarts_after_a_crash(self):
        verdicts = self.verdicts(scripted("crashes_once"), PROGRAM, PROGRAM, exits=1)
        self.assertEqual(verdicts, ["crash", "pass"])

    def test_restarts_after_a_hang(self):
        words = ["--timeout", "2s", PROGRAM, PROGRAM]
        self.assertEqual(self.verdicts(scripted("hangs_once"), *words, exits=1), ["hang", "pass"])

    def test_a_busy_child_of_the_worker_uses_up_its_time(self):
        words = ["--timeout", "1s", PROGRAM]
        self.assertEqual(self.verdicts(scripted("spins"), *words, exits=1), ["hang"])

    def test_restarts_at_the_end_of_its_lifetime(self):
        self.environment["GREETING"] = '{"protocol": 1, "lifetime": 2}'
        self.verdicts(scripted("counts"), *[PROGRAM] * 5, exits=0)
        self.assertEqual(len(set((self.folder / "pids").read_text().split())), 3)

    def test_skipped_kinds_count_only_when_strict(self):
        self.environment["GREETING"] = '{"protocol": 1, "skips": ["layout"]}'
        target = scripted("edits", "output['offset'] = 0")
        self.assertEqual(self.verdicts(target, PROGRAM, exits=0), ["pass"])
        self.assertEqual(self.verdicts(target, "--strict", PROGRAM, exits=1), ["layout"])

    def test_skipped_values_and_shapes_are_no_pass(self):
        self.environment["GREETING"] = '{"protocol": 1, "skips": ["value", "shape", "exception"]}'
        for edit in (
            "output['values'][0] = 0",
            "record['outputs'] = []",
            "record.update(status='error', message='no')",
        ):
            self.assertEqual(self.verdicts(scripted("edits", edit), PROGRAM, exits=2), ["refused"])

    def test_too_few_tensors_are_a_mismatch(self):
        for part in ("inputs", "outputs", "storages"):
            verdicts = self.verdicts(scripted("edits", f"record['{part}'] = []"), PROGRAM, exits=1)
            self.assertIn("shape", verdicts[0])

    def test_an_answer_that_nobody_asked_for_is_not_the_next_programs(self):
        done = self.viewsmith("check", scripted("answers_twice"), PROGRAM, PROGRAM, exits=3)
        self.assertIn("before it was asked", done.stderr)

    def test_a_lack_of_memory_is_tried_again_and_is_no_finding(self):
        self.assertEqual(self.verdicts(scripted("killed_once"), PROGRAM, exits=0), ["pass"])
        lacks = scripted("edits", "record.update(status='error', message='full', exhausted=True)")
        for target in (scripted("killed"), lacks):
            self.assertIn("out of memory", self.viewsmith("check", target, PROGRAM, exits=3).stderr)

    def test_a_malformed_answer_is_the_workers_failure(self):
        for edit, cause in [
            ("del record['storages']", '"storages" is missing'),
            ("record['storages'] = ['abc']", "two hex digits"),
            ("record['status'] = 'fine'", '"fine"'),
            ("record['id'] = 99", "request 99"),
            ("output['size'] = [4]", "3 values cannot fill size [4]"),
            ("output['stride'] = []", "differ in length"),
            ("output['dtype'] = 'complex64'", "complex64"),
            ("output.update(dtype='int8', values=[14, 15, 272])", "int8 cannot hold the value 272"),
            ("output.update(dtype='bool', values=[0, 1, 2])", "bool cannot hold the value 2"),
            ("output['offset'] += 2**63", "too large"),
            ("record.update(graph='')", "no observation"),
            ("record.update(status='trouble', message='no licence')", "cannot go on: no licence"),
            ("output['values'][0] = None", "not valid"),
        ]:
            with self.subTest(edit):
                done = self.viewsmith("check", scripted("edits", edit), PROGRAM, exits=3)
                self.assertIn(cause, done.stderr)
        self.assertIn(
            "[1, 2", self.viewsmith("check", scripted("babbles"), PROGRAM, exits=3).stderr
        )

    def test_workers_and_their_folder_go_when_viewsmith_is_killed(self):
        scratch = self.folder / "scratch"
        scratch.mkdir()
        words = [BINARY, "check", "--target", scripted("hangs_once"), PROGRAM]
        environment = self.environment | {"TMPDIR": str(scratch)}
        with subprocess.Popen(words, cwd=self.folder, env=environment) as viewsmith:
            self.wait_until(lambda: any(c.startswith(b"sleep") for c in self.descendants()))
            self.assertNotEqual(list(scratch.iterdir()), [])
            viewsmith.kill()
        self.wait_until(lambda: not self.descendants())
        self.assertEqual(list(scratch.iterdir()), [])

    def wait_until(self, condition):
        for _ in range(600):
            if condition():
                return
            time.sleep(0.1)
        self.fail(f"still running: {self.descendants()}")


if __name__ == "__main__":
    unittest.main()
