"""Holds the reference and the pass against PyTorch eager on many programs. ci/pytorch runs it."""

import json
import os
import unittest

import live_bugs
from support import BINARY

SEED = int(os.environ.get("VIEWSMITH_SEED", "1"))


class AgreementTest(live_bugs.LiveBugsTest):
    def failed_entries(self, *words: object) -> set[str]:
        out = self.folder / "out"
        words += "--strict", "--seed", SEED, "--runs", 20_000, "--out", out
        self.viewsmith("fuzz", "torch-eager", *words, "--known", live_bugs.KNOWN_FILE, exits=0)
        summary = json.loads((out / "summary.json").read_text())
        self.assertEqual(summary["passed"] + summary["failed"] + summary["skipped"], 20_000)
        self.assertGreater(summary["passed"], 19_800)
        return {finding["id"] for finding in summary["findings"]}

    def test_the_reference_agrees_with_eager(self) -> None:
        for entry in self.failed_entries("--gradients", 0, "--calls", 0):
            self.assertRegex(entry, "^index-reduce-")

    def test_gradients_and_second_calls_agree_with_eager(self) -> None:
        for entry in self.failed_entries("--gradients", 80, "--calls", 100):
            self.assertRegex(entry, "^(index-reduce|foreach|scatter)-")

    def test_mechanisms_and_their_functionalized_forms_agree_with_eager(self) -> None:
        count = 5000
        folder = self.folder / "generated"
        options = ["--seed", SEED, "--count", count, "--ops", 8, "--mechanisms", 100]
        options += ["--gradients", 0, "--calls", 0]
        self.command(BINARY, "generate", *options, "--out", folder, exits=0)
        branches_with_effects = 0
        for i, file in enumerate(sorted(folder.iterdir())):
            remove = "mutations_and_views" if i % 2 else "mutations"
            pure = self.command(BINARY, "functionalize", "--remove", remove, file, exits=0).stdout
            file.with_stem(f"{file.stem}-pure").write_text(pure, encoding="utf-8")
            branches_with_effects += "with_effects" in pure.partition("def forward(")[0]
        self.assertGreater(branches_with_effects, 0)
        self.assert_agree_with_eager(folder, 2 * count)


if __name__ == "__main__":
    unittest.main()
