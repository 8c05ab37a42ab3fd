"""The ways in which `fuzz`, `check` and `merge` could end green on a wrong or unchecked result."""

import json
import shutil
from pathlib import Path

from campaigns_test import TWO_FAULTS, UNFOLD, CampaignTest

TESTDATA = Path("python/tests/testdata").absolute()
BURIED = TESTDATA / "buried_unfold.py"
RAISES = f"exec:sh {TESTDATA / 'raising_worker.sh'}"
REFUSES = f"exec:sh {TESTDATA / 'refusing_worker.sh'}"


class GreenTest(CampaignTest):
    def edit_summary(self, out, **changes):
        path = self.folder / out / "summary.json"
        path.write_text(json.dumps(self.summary(out) | changes))

    def assert_reports_say(self, out, words):
        self.assertRegex((self.folder / out / "junit.xml").read_text(), f"<error [^>]*{words}")
        for name in ("summary.md", "report.html"):
            self.assertIn(words, (self.folder / out / name).read_text())


class Callers(GreenTest):
    BOTH = ("--gradients", 50, "--calls", 50, "--ops", 3)

    def test_they_are_counted_through_shards_and_resuming(self):
        self.fuzz(0, "whole", *self.BOTH, "--runs", 40)
        self.fuzz(0, "a", *self.BOTH, "--runs", 40, "--shard", "0/2")
        self.fuzz(0, "b", *self.BOTH, "--runs", 20, "--shard", "1/2")
        self.fuzz(0, "b", "--ops", 3, "--runs", 40, "--shard", "1/2", "--resume")
        self.expect(0, "merge", "a", "b", "--out", "merged")
        for key in ("gradients", "calls"):
            self.assertGreater(self.summary("whole")[f"with_{key}"]["compared"], 8)
            self.assertEqual(
                self.summary("merged")[f"with_{key}"], self.summary("whole")[f"with_{key}"]
            )
            self.assertTrue(self.summary("b")[f"requires_{key}"])
        self.assertIn(
            "other options",
            self.fuzz(2, "a", "--ops", 3, "--calls", 0, "--shard", "0/2", "--resume"),
        )

    def test_none_compared_is_not_green_if_they_were_asked_for(self):
        for flag, kind in (("--gradients", "a backward pass"), ("--calls", "a second call")):
            self.fuzz(2, flag[2:], flag, 1, "--runs", 2)
            self.assert_reports_say(flag[2:], f"No program with {kind} was compared")
        self.fuzz(0, "unasked", "--runs", 2)

    def test_passes_of_other_programs_do_not_count(self):
        self.fuzz(0, "out", *self.BOTH, "--runs", 20)
        self.edit_summary("out", with_gradients={"programs": 100, "compared": 100, "passed": 4})
        self.assertIn("Only 4 of 100", self.expect(2, "merge", "out", "--out", "merged"))

    def test_a_scope_without_floats_has_no_gradients(self):
        for command in ("fuzz", "generate"):
            output = self.expect(2, command, "--gradients", 5, "--dtypes", "int32")
            self.assertIn("only a float tensor", output)

    def test_the_prover_takes_none(self):
        self.fuzz(4, "out", "--prove", "--calls", 100, "--ops", 3, "--runs", 4)
        self.assertEqual(self.summary("out")["proved"], 0)

    def test_a_wrong_gradient_is_reported_in_every_form(self):
        fault = ("--fault", "write-back-without-grad")
        output = self.fuzz(1, "out", *fault, "--gradients", 100, "--ops", 3, "--runs", 20)
        self.assertIn("called by `main`", output)
        self.assertIn("def main(forward):", self.expect(0, "report", "out", "--verbose"))
        self.assertIn("a backward pass</td>", (self.folder / "out/report.html").read_text())
        for name in ("summary.md", "report.html", "junit.xml"):
            self.assertIn("autograd.grad", (self.folder / "out" / name).read_text())
        (program,) = (self.folder / "out/findings").glob("*/program.py")
        self.assertIn("digraph", self.expect(0, "graph", program))
        self.expect(0, "check", program, *fault, "--known", "out/known.toml")


class Baselines(GreenTest):
    def test_one_that_raises_or_refuses_excuses_no_wrong_result(self):
        for baseline in ("cpu", RAISES, REFUSES):
            self.expect(1, "check", BURIED, *UNFOLD, "--baseline", baseline)
        self.expect(1, "check", BURIED, "--target", RAISES, "--baseline", REFUSES)

    def test_a_planted_fault_is_not_the_baselines(self):
        self.fuzz(1, "out", *UNFOLD, "--baseline", "functional", "--runs", 500)
        self.assertEqual(self.summary("out")["inherited"], 0)

    def test_one_that_cannot_start_fails_at_once(self):
        self.expect(3, "check", BURIED, "--baseline", "exec:false")
        self.fuzz(3, "out", "--baseline", "exec:false", "--runs", 5)

    def test_an_unset_variable_names_none(self):
        for words in (["--baseline", ""], ["--baseline="], ["--baseline-python="]):
            self.assertIn("is empty", self.expect(2, "check", *words, BURIED, BURIED))

    def test_a_campaign_that_inherits_everything_is_not_green(self):
        output = self.fuzz(2, "out", "--target", RAISES, "--baseline", RAISES, "--runs", 20)
        self.assertIn("the baseline is the target itself", output)
        self.assertEqual(self.summary("out")["inherited"], 20)
        self.assertEqual(self.summary("out")["effort"]["reductions"], 0)

    def test_what_is_inherited_is_not_minimized(self):
        output = self.expect(2, "minimize", BURIED, "--target", RAISES, "--baseline", RAISES)
        self.assertIn("in a way that the baseline gets right", output)

    def test_resuming_cannot_bring_one_in(self):
        self.fuzz(0, "out", "--runs", 5)
        self.fuzz(2, "out", "--runs", 9, "--resume", "--baseline", "cpu")


class Accepting(GreenTest):
    """A gate that stays red after its findings were accepted gets turned off."""

    def test_a_campaigns_known_file_accepts_it_and_no_other_fault(self):
        for fault in ("eval-dropout-copies", "set-copies-source", "growing-a-view-raises"):
            options = ("--fault", fault, "--seed", 3, "--runs", 1500)
            self.fuzz(1, fault, *options)
            options += ("--known", f"{fault}/known.toml", "--move-aside")
            self.fuzz(0, "again", *options)
            self.fuzz(1, "again", *options, *UNFOLD)


class Floors(GreenTest):
    def test_known_failures_are_no_passes(self):
        options = (*TWO_FAULTS, "--seed", 3, "--runs", 1000)
        self.fuzz(1, "first", *options)
        options += ("--known", "first/known.toml")
        self.fuzz(0, "usual", *options)
        self.assertIn("under --min-passed 100%", self.fuzz(2, "out", *options, "--min-passed", 100))
        self.assert_reports_say("out", "Only")
        self.expect(2, "merge", "out", "--out", "kept")
        self.expect(2, "merge", "usual", "--min-passed", 100, "--out", "raised")

    def test_no_floor_lets_a_campaign_through_that_compared_nothing(self):
        output = self.fuzz(2, "out", "--target", REFUSES, "--runs", 10, "--min-passed", 0)
        self.assertIn("not today", output)
        self.assert_reports_say("out", "No program was compared")

    def test_a_floor_must_be_a_percentage(self):
        for value in ("nan", "-1", "101", "", "5x"):
            self.assertIn("0 to 100", self.fuzz(2, "out", f"--min-passed={value}"))

    def test_proofs_that_are_nearly_all_unknown(self):
        self.fuzz(0, "out", "--prove", "--runs", 40)
        self.edit_summary("out", proved=1, unknown=39)
        self.assertIn(
            "Only 1 of 40 programs were proved", self.expect(4, "merge", "out", "--out", "m")
        )


class Merging(GreenTest):
    def setUp(self):
        super().setUp()
        for shard in range(3):
            self.fuzz(0, shard, "--runs", 30, "--shard", f"{shard}/3")

    def merge(self, code, *folders):
        shutil.rmtree(self.folder / "m", ignore_errors=True)
        return self.expect(code, "merge", *folders, "--require-all", "--out", "m")

    def test_a_missing_shard(self):
        self.merge(0, 0, 1, 2)
        self.assertIn("A shard is missing", self.merge(2, 0, 2))
        self.assert_reports_say("m", "A shard is missing")
        self.expect(0, "merge", 0, 2, "--out", "part")
        self.merge(2, "part")
        self.merge(0, "part", 1)

    def test_another_seed_does_not_stand_in(self):
        self.fuzz(0, "other", "--runs", 30, "--shard", "1/3", "--seed", 1)
        self.merge(2, 0, "other", 2)

    def test_an_unfinished_shard(self):
        for state in ("running", "interrupted", "failed"):
            self.edit_summary("1", state=state)
            self.merge(2, 0, 1, 2)

    def test_failures_that_a_killed_shard_left_open(self):
        self.edit_summary("1", state="running", unsorted=2)
        self.assertIn("2 failures may be known", self.expect(4, "merge", 0, 1, 2, "--out", "m"))
