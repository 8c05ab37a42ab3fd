"""Finding, minimizing and accepting PyTorch's live bugs. ci/pytorch runs it."""

import json
import unittest
from typing import Any

import live_bugs
from live_bugs import ENTRIES, KNOWN_FILE
from public_spellings import SPELLINGS
from support import PYTHON, TESTDATA


def new_findings(summary: Any) -> list[Any]:
    return [finding for finding in summary["findings"] if not finding["known"]]


class KnownBugsTest(live_bugs.LiveBugsTest):
    def test_each_entry_fails_by_its_stored_cause(self) -> None:
        for target in sorted({entry["target"][0] for entry in ENTRIES}):
            with self.subTest(target):
                self.assert_fail_as_recorded(target, with_causes=True)

    def test_each_public_spelling_fails_where_its_entry_does(self) -> None:
        version, expected = live_bugs.installed_version(), {}
        if version in live_bugs.OLDER:  # the spellings were not run there
            return
        for entry in ENTRIES:
            name, targets = entry["id"], entry["target"]
            target = "torch-aot-eager" if "torch-aot-eager" in targets else targets[0]
            if "program" in SPELLINGS.get(name, {}):
                expected[f"{target}:{name}"] = "differs" if version in entry["versions"] else "same"
                if target == "torch-inductor":
                    expected[f"torch-aot-eager:{name}"] = "same"
        self.environment["TORCHINDUCTOR_CACHE_DIR"] = str(self.folder / "cache")
        self.environment["TORCHINDUCTOR_COMPILE_THREADS"] = "1"
        script = TESTDATA.parent / "public_spellings.py"
        lines = self.command(PYTHON, script, *expected, exits=0).stdout.splitlines()
        self.maxDiff = None
        self.assertEqual(dict(map(str.split, lines)), expected)

    def test_none_is_the_references_fault(self) -> None:
        entries = [entry for entry in ENTRIES if entry["target"][0] != "torch-eager"]
        verdicts = self.verdicts("torch-eager", "--strict", *self.save(entries), exits=0)
        self.assertEqual(set(verdicts), {"pass"})

    def test_the_shipped_file_does_not_hide_a_backends_own_bug(self) -> None:
        target = "torch-compile:backends:subtracts_where_it_should_add"
        summary = self.fuzz(target, "--known", KNOWN_FILE, "--runs", 32, exits=1)
        records = [
            (self.folder / "out" / "findings" / finding["id"] / "finding.json").read_text()
            for finding in new_findings(summary)
        ]
        self.assertIn("the backend (backends:", "".join(records))


class UnfoldTest(live_bugs.LiveBugsTest):
    """A write through gapped windows zeroes the gaps in 2.4.1, 2.7.1, 2.14.1 and 2.16.0."""

    def test_a_campaign_finds_it_once_and_its_known_file_accepts_all(self) -> None:
        summary = self.fuzz("torch-functionalize", "--runs", 3000, exits=1)
        (found,) = [each["id"] for each in summary["findings"] if "unfold" in each["id"]]
        findings = self.folder / "out" / "findings"
        record = json.loads((findings / found / "finding.json").read_text())
        self.assertLessEqual(record["statements"], 3)
        for finding in summary["findings"]:
            stdout = self.command(PYTHON, findings / finding["id"] / "repro.py", exits=1).stdout
            self.assertIn("actual:", stdout)
        known = ["--known", "out/known.toml"]
        self.fuzz("torch-functionalize", "--runs", 3000, *known, exits=0, out="again")

    def test_it_is_dug_out_of_thirty_statements(self) -> None:
        buried = (TESTDATA / "buried_unfold.py").read_text()
        program = self.folder / "buried.py"
        for source, kinds in [(buried, "value+input"), (buried.replace(", after)", ")"), "input")]:
            program.write_text(source)
            self.assertEqual(self.verdicts("torch-aot-eager", program, exits=1), [kinds])
            minimal = self.viewsmith("minimize", "torch-aot-eager", program, exits=0).stdout
            forward = minimal.partition("def forward(")[2]
            self.assertIn("unfold", forward)
            self.assertLessEqual(forward.count("aten."), 3)


if __name__ == "__main__":
    unittest.main()
