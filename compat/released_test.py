"""What a release offered and wrote works unchanged. freeze.py made testdata/ with that release."""

import json
import shlex
import shutil
import sys
import tempfile
import unittest
from pathlib import Path
from xml.etree import ElementTree

from interface import BINARY, FAULT, describe, run

OPTIONS = (*FAULT, "--ops", 6, "--jobs", 1)


class Release010(unittest.TestCase):
    frozen = Path(__file__).resolve().parent / "testdata" / "0.1.0"

    def setUp(self):
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.folder = Path(scratch.name)
        shutil.copytree(self.frozen / "campaigns", self.folder, dirs_exist_ok=True)
        self.programs = self.frozen / "programs"

    def viewsmith(self, *words, exits):
        done = run(BINARY, *words, cwd=self.folder)
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr)
        return done.stdout

    def summary(self, name):
        return json.loads((self.folder / name / "summary.json").read_text())

    def counts(self, name):
        return {each["id"]: each["count"] for each in self.summary(name)["findings"]}

    def covered(self, name):
        coverage = self.summary(name)["coverage"]
        cells = [(write, view) for write in coverage["writes"] for view in coverage["views"]]
        return {cell: count for cell, count in zip(cells, coverage["counts"], strict=True) if count}

    def test_flags_names_signatures_and_json_fields_are_all_still_there(self):
        released = (self.frozen / "interface.txt").read_text(encoding="utf-8").splitlines()
        self.assertGreater(len(released), 1000)
        self.maxDiff = None
        self.assertEqual(sorted(set(released) - describe(self.programs, self.folder)), [])

    def test_each_campaign_can_be_reported(self):
        for name in ("shard-0", "merged", "stopped", "pytorch"):
            with self.subTest(name):
                self.viewsmith("report", name, exits=0)
                page = (self.folder / name / "report.html").read_text(encoding="utf-8")
                junit = ElementTree.parse(self.folder / name / "junit.xml")
                self.assertEqual(len(list(junit.iter("failure"))), len(self.counts(name)))
                for finding in self.counts(name):
                    self.assertIn(finding, page)

    def test_shards_merge_as_they_did(self):
        self.viewsmith("merge", "shard-0", "shard-1", "--out", "again", exits=1)
        self.assertEqual(self.counts("again"), self.counts("merged"))
        self.assertEqual(self.covered("again"), self.covered("merged"))
        for key in ("state", "programs", "passed", "failed", "skipped", "parts"):
            self.assertEqual(self.summary("again")[key], self.summary("merged")[key], key)

    def test_an_old_shard_merges_with_a_new_one(self):
        self.viewsmith("fuzz", *OPTIONS, "--runs", 1200, "--shard", "1/2", "--out", "new", exits=1)
        self.viewsmith("merge", "shard-0", "new", "--out", "both", exits=1)
        failed = self.summary("shard-0")["failed"] + self.summary("new")["failed"]
        self.assertEqual(self.summary("both")["state"], "finished")
        self.assertEqual(sum(self.counts("both").values()), failed)
        self.assertLessEqual(self.counts("shard-0").keys(), self.counts("both").keys())

    def test_a_finished_campaign_goes_on(self):
        before = self.counts("shard-0")
        limits = ("--runs", 800, "--shard", "0/2")
        self.viewsmith("fuzz", *OPTIONS, *limits, "--out", "shard-0", "--resume", exits=1)
        summary = self.summary("shard-0")
        self.assertEqual(summary["programs"] + summary["skipped"], 400)
        self.assertEqual((summary["gradients"], summary["calls"]), (0, 0))
        for finding, count in before.items():
            self.assertGreaterEqual(self.counts("shard-0")[finding], count)

    def test_a_stopped_campaign_sorts_the_failures_that_it_saved(self):
        saved = [file.read_text() for file in (self.folder / "stopped/unsorted").iterdir()]
        # Under another seed, their numbers give other programs, as under another generator.
        summary = self.summary("stopped") | {"seed": 77}
        (self.folder / "stopped/summary.json").write_text(json.dumps(summary))
        limits = ("--seed", 77, "--runs", summary["bookmark"]["next_run"])
        self.viewsmith("fuzz", *OPTIONS, *limits, "--out", "stopped", "--resume", exits=1)
        finding = self.summary("stopped")["findings"][0]
        self.assertTrue(finding["minimized"])
        self.assertIn(
            (self.folder / "stopped/findings" / finding["id"] / "original.py").read_text(), saved
        )
        self.assertEqual(self.summary("stopped")["unsorted"], 0)
        self.assertFalse((self.folder / "stopped/unsorted").exists())

    def test_a_campaigns_known_file_accounts_for_its_fault(self):
        known = ("--known", "merged/known.toml")
        original = min(self.folder.glob("merged/findings/*/original.py"))
        line = self.viewsmith("check", "--json", *FAULT, *known, original, exits=0)
        self.assertIn(json.loads(line)["known"], self.counts("merged"))

    def test_the_known_files_for_pytorch_are_read(self):
        known = ("--known", self.frozen / "pytorch.toml", "--known", "pytorch/known.toml")
        self.viewsmith("check", *known, self.programs / "windows.py", exits=0)

    def test_a_worker_of_protocol_1_is_checked(self):
        worker = shlex.join([sys.executable, str(self.frozen / "examples/numpy_worker.py")])
        files = [self.programs / name for name in ("slice.py", "mechanisms.py")]
        lines = self.viewsmith("check", "--json", "--target", f"exec:{worker}", *files, exits=0)
        verdicts = [json.loads(line)["verdict"] for line in lines.splitlines()]
        self.assertEqual(verdicts, ["pass", "unsupported"])


if __name__ == "__main__":
    unittest.main()
