"""Stages and switches name the right pass, or none, whatever they do themselves."""

import json

from support import TESTDATA, CommandTest

PROGRAM = (TESTDATA / "write_row.py").read_text()
UNKNOWN = {"pass": "unknown"}
# In the order of staged.CASES: the keys of each one's cause, with None for one that it must lack.
CAUSES = {
    "wrong_pass": {"pass": "simplify", "confirmed": True},
    "no_switch": {"pass": "fold", "confirmed": None},
    "unreadable": {"pass": "simplify", "confirmed": True, "defect": None},
    "harmless_pass": UNKNOWN,
    "exposing_pass": UNKNOWN,
    "second_call": {"pass": "kernels", "defect": "wrong add"},
    "one_kernel": {"pass": "kernels", "defect": "wrong add"},
    "two_kernels": {"pass": "kernels", "defect": None},
    "raising_switch": UNKNOWN,
    "crashing_switch": UNKNOWN,
    "lasting_switch": UNKNOWN,
    "raising_stages": {"pass": "simplify", "rewrite": None},
    "sound": None,
    "segfaults": {"frame": "SIGSEGV in staged.py:compile_function"},
    "raises": {"frame": "IndexError in staged.py:compile_function", "pass": None},
    "only_once": UNKNOWN,
    "hanging_switch": UNKNOWN,
}


class CausesTest(CommandTest):
    def causes(self, target, cases, *words):
        paths = [self.folder / f"{case}.py" for case in cases]
        for case, path in zip(cases, paths, strict=True):
            path.write_text(PROGRAM.replace("10", str(100 + list(CAUSES).index(case))))
        done = self.viewsmith("check", target, "--cause", "--json", *words, *paths, exits=1)
        lines = map(json.loads, done.stdout.splitlines())
        return {case: line.get("cause") for case, line in zip(cases, lines, strict=True)}

    def test_each_failure_gets_its_cause_and_spoils_no_other(self):
        causes = self.causes("python:staged:target", list(CAUSES), "--timeout", 5)
        for case, wanted in CAUSES.items():
            with self.subTest(case):
                found = causes[case] and {key: causes[case].get(key) or None for key in wanted}
                self.assertEqual(found, wanted)
        self.assertIn("`add_", causes["wrong_pass"]["rewrite"])

    def test_a_backend_offers_them_as_attributes(self):
        cause = self.causes("torch-compile:staged:backend", ["wrong_pass"])["wrong_pass"]
        self.assertEqual((cause["pass"], cause["confirmed"]), ("simplify", True))
        self.assertIn("`add_", cause["rewrite"])

    def test_switches_of_the_wrong_type_are_refused(self):
        done = self.viewsmith("check", "python:staged:misspelt", TESTDATA / "write_row.py", exits=2)
        self.assertIn("not a list of Switch", done.stderr)
