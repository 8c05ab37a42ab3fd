"""`fuzz`, `merge` and `minimize`, as a user calls them, kills them and calls them again."""

import json
import os
import resource
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

BINARY = os.environ["VIEWSMITH_BINARY"]
UNFOLD = ["--fault", "unfold-inverse-zeroes-gaps"]
TWO_FAULTS = [*UNFOLD, "--fault", "eval-dropout-copies"]
WORKER = Path("examples/numpy_worker.py").absolute()


class CampaignTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def start(self, *words, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        process = subprocess.Popen([BINARY, *map(str, words)], cwd=self.folder, **pipes, **options)
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def expect(self, code, *words, **options):
        process = self.start(*words, **options)
        output = process.communicate(timeout=300)[0]
        self.assertEqual(process.returncode, code, output)
        return output

    def fuzz(self, code, out, *words, **options):
        return self.expect(code, "fuzz", "--jobs", 1, "--out", out, *words, **options)

    def summary(self, out):
        return json.loads((self.folder / out / "summary.json").read_text())

    def outcome(self, out):
        summary = self.summary(out)
        causes = {each["id"]: (each["count"], each["index"]) for each in summary["findings"]}
        return summary["state"], summary["programs"], summary["failed"], causes

    def files(self, out):
        return {path: path.read_bytes() for path in (self.folder / out).rglob("*.*")}

    def wait_for(self, pattern):
        deadline = time.monotonic() + 300
        while not list(self.folder.glob(pattern)):
            self.assertLess(time.monotonic(), deadline)
            time.sleep(0.002)

    def assert_whole(self, out):
        for path in (self.folder / out).rglob("*.json"):
            self.assertEqual(json.loads(path.read_text())["format"], 1)
        for finding in (self.folder / out).glob("findings/*"):
            self.assertTrue((finding / "finding.json").exists())
            self.expect(0, "run", finding / "program.py", finding / "original.py")


class Folders(CampaignTest):
    def test_a_named_folder_is_never_overwritten(self):
        self.fuzz(0, "out", "--runs", 5)
        before = self.files("out")
        self.assertIn("--resume", self.fuzz(2, "out", "--runs", 7))
        self.assertIn("--seed 0 --shard 0/1", self.fuzz(2, "out", "--seed", 1, "--resume"))
        self.assertIn("other options", self.fuzz(2, "out", *UNFOLD, "--resume"))
        self.expect(2, "merge", "out", "--out", "out")
        self.assertEqual(self.files("out"), before)
        self.fuzz(0, "out", "--runs", 7, "--move-aside")
        self.assertEqual([self.summary(out)["programs"] for out in ("out.1", "out")], [5, 7])

    def test_the_default_folder_is_moved_aside(self):
        for runs in (1, 2, 3):
            self.expect(0, "fuzz", "--runs", runs)
        names = ("viewsmith-out.1", "viewsmith-out.2", "viewsmith-out")
        self.assertEqual([self.summary(name)["programs"] for name in names], [1, 2, 3])

    def test_a_running_campaign_keeps_its_folder(self):
        running = self.start("fuzz", "--jobs", 1, "--time", "1h")
        self.wait_for("viewsmith-out/summary.json")
        running.send_signal(signal.SIGSTOP)
        self.assertIn("is running", self.fuzz(2, "viewsmith-out", "--runs", 1))
        self.assertIn("in viewsmith-out.1", self.expect(0, "fuzz", "--runs", 1))


class Resuming(CampaignTest):
    OPTIONS = (*TWO_FAULTS, "--seed", 3, "--runs", 1500)

    def test_kills_and_a_full_disk_change_nothing(self):
        self.fuzz(1, "whole", *self.OPTIONS)
        for stop, moment in ((signal.SIGKILL, "summary.json"), (signal.SIGKILL, "findings/*")):
            running = self.start("fuzz", "--jobs", 2, "--out", "out", "--resume", *self.OPTIONS)
            self.wait_for(f"out/{moment}")
            running.send_signal(stop)
            running.wait()
            self.assert_whole("out")

        def fill_disk():
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
            resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

        output = self.fuzz(3, "out", "--resume", *self.OPTIONS, preexec_fn=fill_disk)
        self.assertIn("cannot write out/", output)
        self.assertIn("def forward", output)
        self.assert_whole("out")
        self.assertIn("Resuming", self.fuzz(1, "out", "--resume", *self.OPTIONS))
        self.assertEqual(self.outcome("out"), self.outcome("whole"))
        self.assertEqual(list(self.folder.glob("out/**/.*")), [])

    def test_ctrl_c_keeps_the_findings_and_the_limit_can_be_changed(self):
        running = self.start("fuzz", "--jobs", 1, "--out", "out", *UNFOLD, "--time", "1h")
        self.wait_for("out/findings/*")
        running.send_signal(signal.SIGINT)
        self.assertIn("Interrupted.", running.communicate()[0])
        self.assertEqual(running.returncode, 1)
        runs = self.summary("out")["bookmark"]["next_run"] + 50
        for limit in (("--runs", runs), ()):
            self.fuzz(1, "out", *UNFOLD, "--resume", *limit)
            self.assertEqual(self.outcome("out")[:2], ("finished", runs))

    def test_an_external_target_gets_the_programs_that_it_never_answered(self):
        options = ("--target", f"exec:{sys.executable} {WORKER}", "--ops", 2, "--runs", 300)
        self.fuzz(0, "out", *options)
        summary = self.summary("out")
        summary["bookmark"]["unchecked"] = [{"first": 8, "end": 9}, {"first": 11, "end": 12}]
        (self.folder / "out/summary.json").write_text(json.dumps(summary))
        self.fuzz(0, "out", *options, "--resume")
        self.assertEqual(self.summary("out")["programs"], 302)
        self.assertEqual(self.summary("out")["bookmark"]["unchecked"], [])


class Shards(CampaignTest):
    def test_merged_shards_equal_one_campaign(self):
        options = (*TWO_FAULTS, "--seed", 3, "--runs", 1000)
        self.fuzz(1, "whole", *options)
        for shard in range(3):
            self.start("fuzz", *options, "--shard", f"{shard}/3", "--out", shard).communicate()
        self.assertIn("Incomplete", self.expect(1, "merge", 2, 0, "--out", "two"))
        self.assertNotIn("Incomplete", self.expect(1, "merge", 1, "two", "--out", "all"))
        self.assertEqual(self.outcome("all"), self.outcome("whole"))
        self.assertEqual(self.summary("all")["coverage"], self.summary("whole")["coverage"])
        self.assert_whole("all")
        self.fuzz(0, "again", *options, "--known", "all/known.toml")
        self.assertIn("made by `merge`", self.fuzz(2, "all", *options, "--resume"))

    def test_merge_refuses_what_does_not_add_up(self):
        for out, *words in (("a", "--shard", "1/2"), ("b", "--shard", "3/4"), ("c", "--ops", 3)):
            self.fuzz(0, out, "--runs", 8, *words)
        self.fuzz(0, "d", "--runs", 8, "--seed", 1)
        self.assertIn("would count twice", self.expect(2, "merge", "a", "b", "--out", "m"))
        self.assertIn("--ops 3", self.expect(2, "merge", "a", "c", "--out", "m"))
        self.assertIn("no summary.json", self.expect(2, "merge", "a", "e", "--out", "m"))
        self.expect(0, "merge", "a", "d", "--out", "m")
        self.assertEqual(self.summary("m")["programs"], 12)


class Known(CampaignTest):
    def test_check_accepts_what_the_campaign_did_and_no_other_bug(self):
        fault, known = ["--fault", "cat-ignores-offset"], ["--known", "first/known.toml"]
        # A wrong kernel inside a callee is not located, so `check` cannot tell that it is known.
        alike = ["--mechanisms", 0, "--gradients", 0, "--calls", 0]
        self.fuzz(1, "first", *fault, *alike, "--runs", 300)
        self.expect(0, "generate", *alike, "--count", 300, "--out", "programs")
        self.assertIn("known finding", self.expect(0, "check", *fault, *known, "programs"))
        self.expect(1, "check", *fault, *UNFOLD, *known, "programs")


class Minimize(CampaignTest):
    def setUp(self):
        super().setUp()
        source = Path("python/tests/testdata/buried_unfold.py").read_text()
        (self.folder / "big.py").write_text(source)

    def test_against_a_target(self):
        self.assertIn(
            "write through unfold", self.expect(0, "minimize", "big.py", *UNFOLD, "-o", "s.py")
        )
        self.expect(1, "check", "s.py", *UNFOLD)
        self.assertIn("does not fail", self.expect(2, "minimize", "big.py"))
        self.assertIn("never overwritten", self.expect(2, "minimize", "big.py", "-o", "./big.py"))

    def test_a_command_gives_the_same_on_any_number_of_jobs(self):
        for jobs in (1, 3):
            self.expect(0, "minimize", "big.py", "--test", "grep -q unfold", "-j", jobs, "-o", jobs)
        smallest = (self.folder / "1").read_text()
        self.assertEqual(smallest, (self.folder / "3").read_text())
        self.assertEqual(smallest.split("def forward")[1].count("aten."), 1)

    def test_a_command_that_says_no_is_quoted(self):
        output = self.expect(2, "minimize", "big.py", "--test", "echo why; exit 7 #")
        self.assertIn("exited with status 7\nwhy", output)
        output = self.expect(2, "minimize", "big.py", "--test", "sleep 60 #", "--timeout", "50ms")
        self.assertIn("did not end", output)

    def test_ctrl_c_keeps_the_best_so_far(self):
        test = "test -e s.py && touch waiting && sleep 60; true"
        running = self.start("minimize", "big.py", "--test", test, "-o", "s.py")
        self.wait_for("waiting")
        running.send_signal(signal.SIGINT)
        self.assertIn("the best so far", running.communicate()[0])
        self.expect(1, "check", "s.py", *UNFOLD)
