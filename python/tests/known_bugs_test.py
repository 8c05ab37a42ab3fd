"""PyTorch's live bugs below the backend. known_bugs_nightly.py has the slower ones."""

import re
import unittest

import live_bugs
from live_bugs import ENTRIES
from public_spellings import SPELLINGS
from support import ROOT

SILENT = ("value", "input", "storage", "alias", "shape", "gradient")


def releases_cell(entry):
    older, newer = live_bugs.SURVEYED
    if "fixed_in" in entry:
        return f"fixed in {entry['fixed_in']}"
    return "both" if older in entry["versions"] else f"**new in {newer}**"


class KnownBugsTest(live_bugs.LiveBugsTest):
    def test_eager(self):
        self.assert_fail_as_recorded("torch-eager")

    def test_functionalize(self):
        self.assert_fail_as_recorded("torch-functionalize")

    def test_aot_eager(self):
        self.assert_fail_as_recorded("torch-aot-eager")

    def test_an_error_on_fake_tensors_is_traced_to_where_it_arose(self):
        """Dynamo raises them all anew in one place, where an entry would match any of them."""
        entries = [each for each in ENTRIES if each["id"] == "floor-division-in-branch"]
        done = self.viewsmith("check", "torch-eager", *self.save(entries), exits=1)
        self.assertNotIn("_get_fake_value_impl", done.stdout)


class ListTest(unittest.TestCase):
    """What the file, the manual and the README say. The other tests hold the file to PyTorch."""

    def test_a_fix_is_named_for_just_the_entries_that_the_newer_release_passes(self):
        older, newer = live_bugs.SURVEYED
        for entry in ENTRIES:
            with self.subTest(entry["id"]):
                self.assertTrue({older, newer} & set(entry["versions"]))
                fixed_in = None if newer in entry["versions"] else newer
                self.assertEqual(entry.get("fixed_in"), fixed_in)

    def test_no_two_entries_have_one_cause(self):
        seen = {}
        for entry in ENTRIES:
            self.assertNotIn("also", entry)
            cause = entry.get("cause", {})
            key = live_bugs.identity(cause)
            if "defect" not in cause:
                key += (entry.get("message"), *entry["essentials"])
            self.assertEqual(seen.setdefault(key, entry["id"]), entry["id"])

    def test_nearly_all_of_inductors_entries_have_a_pass_or_a_frame(self):
        entries = [entry for entry in ENTRIES if entry["target"][0] == "torch-inductor"]
        named = [entry for entry in entries if live_bugs.identity(entry.get("cause", {}))]
        self.assertGreaterEqual(len(named) / len(entries), 0.85)

    def test_each_silent_entry_has_a_public_spelling_or_a_reason(self):
        self.assertEqual(set(SPELLINGS), {each["id"] for each in ENTRIES if each["kind"] in SILENT})
        for spelling in SPELLINGS.values():
            self.assertIn(
                set(spelling) - {"setup", "again"}, [{"inputs", "program"}, {"not_counted"}]
            )
            if "program" in spelling:
                source = "\n".join(spelling.values())
                self.assertNotRegex(source, r"\bops\b|aten|\._|unsafe|import|getattr")

    def test_the_manual_has_a_row_for_each_entry_and_no_other(self):
        page = (ROOT / "docs" / "pytorch-bugs.md").read_text(encoding="utf-8")
        rows = {match[1]: match[0] for match in re.finditer(r"(?m)^\| `([a-z0-9-]+)` \|.*", page)}
        self.assertEqual(set(rows), {entry["id"] for entry in ENTRIES})
        for entry in ENTRIES:
            with self.subTest(entry["id"]):
                row, spelling = rows[entry["id"]], SPELLINGS.get(entry["id"], {})
                self.assertIn(spelling.get("program", spelling.get("not_counted", "")), row)
                self.assertIn(entry.get("cause", {}).get("pass", ""), row)
                self.assertIn(entry.get("link", "none found"), row)
                self.assertIn(f"| {releases_cell(entry)} |", row)

    def test_the_counts_are_those_of_the_entries(self):
        counted = [entry for entry in ENTRIES if "program" in SPELLINGS.get(entry["id"], {})]
        reported = sum("link" in entry for entry in counted)
        live = sum("fixed_in" not in entry for entry in counted)
        claim = (
            f"{len(counted)} causes of silent wrong results through public functions: "
            f"{reported} with a report in PyTorch's tracker, {len(counted) - reported} with none "
            f"found. {live} are in {live_bugs.SURVEYED[-1]}"
        )
        for page in ("README.md", "docs/pytorch-bugs.md"):
            self.assertIn(claim, " ".join((ROOT / page).read_text(encoding="utf-8").split()))


if __name__ == "__main__":
    unittest.main()
