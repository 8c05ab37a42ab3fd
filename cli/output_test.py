"""What a campaign and --help print for people."""

import json
import os
import shlex
import subprocess
import sys

from campaigns_test import BINARY, TWO_FAULTS, CampaignTest

REFUSING_WORKER = """
import json, socket
channel = socket.socket(fileno=3).makefile("rw")
print(json.dumps({"protocol": 1}), file=channel, flush=True)
for number, _ in enumerate(channel, 3):
    answer = {"status": "unsupported", "message": f"view chain of length {number}\\nand more"}
    print(json.dumps(answer), file=channel, flush=True)
"""


class Findings(CampaignTest):
    def test_each_takes_a_few_lines_unless_more_is_asked_for(self):
        printed = self.fuzz(1, "out", *TWO_FAULTS, "--seed", 3, "--runs", 600)
        findings = self.summary("out")["findings"]
        blocks = printed.split("\n\n")[0].split("== ")[1:]
        self.assertEqual(len(blocks), len(findings))
        for finding, block in zip(findings, blocks, strict=True):
            headline, cause, *forward, files = block.splitlines()
            self.assertTrue(headline.startswith(f"{finding['id']}: {finding['count']} program"))
            self.assertIn(finding["cause"]["rewrite"], cause)
            self.assertIn("def forward(", forward[0])
            self.assertLessEqual(len(forward), 13)
            self.assertEqual(files, f"  files: out/findings/{finding['id']}")

        for code, *words in (
            (0, "report", "out", "--format", "text"),
            (1, "fuzz", *TWO_FAULTS, "--seed", 3, "--out", "out", "--resume"),
            (1, "merge", "out", "--out", "merged"),
        ):
            with self.subTest(words[0]):
                self.assertNotIn("[[finding]]", self.expect(code, *words))
                words = [each.replace("merged", "again") for each in map(str, words)]
                verbose = self.expect(code, *words, "--verbose")
                for part in ("replay: viewsmith check", "[[finding]]"):
                    self.assertEqual(verbose.count(part), len(findings))

    def test_a_reason_is_in_the_targets_words(self):
        (self.folder / "worker.py").write_text(REFUSING_WORKER)
        target = ("--target", f"exec:{sys.executable} worker.py", "--no-learning")
        printed = self.fuzz(2, "out", *target, "--ops", 2, "--runs", 5)
        self.assertIn("5 not compared: view chain of length 3\n", printed)
        self.expect(2, "merge", "out", "--out", "merged")
        for name in ("report.html", "summary.md", "junit.xml"):
            self.assertIn("view chain of length 3", (self.folder / "merged" / name).read_text())

        summary = self.summary("out")
        self.assertEqual(summary["reasons"], {"view chain of length #": 5})
        del summary["reason_examples"]
        (self.folder / "out/summary.json").write_text(json.dumps(summary))
        self.assertIn("of length #", self.expect(0, "report", "out", "--format", "text"))


class Help(CampaignTest):
    def page(self, columns, *words):
        environment = os.environ | {"COLUMNS": str(columns)}
        return subprocess.check_output([BINARY, *words, "--help"], env=environment, text=True)

    def test_it_wraps_and_loses_no_word(self):
        listing = self.page(1000).split("Commands:\n")[1].split("\n\n")[0]
        for words in [[], *(line.split()[:1] for line in listing.splitlines())]:
            whole = self.page(1000, *words)
            for columns in (60, 80):
                with self.subTest(words=words, columns=columns):
                    page = self.page(columns, *words)
                    self.assertLessEqual(max(map(len, page.splitlines())), columns)
                    self.assertEqual(page.replace("\\\n", "").split(), whole.split())
                    examples = [each.partition("\nExample")[2] for each in (page, whole)]
                    self.assertEqual(*(shlex.split(e.replace("\\\n", "")) for e in examples))

    def test_it_leaves_out_what_is_internal(self):
        self.assertNotIn("--handover", self.page(80, "minimize"))
        self.assertIn("needs --out", self.expect(2, "minimize", "--handover", "failures.json"))
