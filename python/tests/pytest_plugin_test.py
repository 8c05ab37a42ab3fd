"""The pytest plugin, in a real pytest. That needs no PyTorch, so the system's will do."""

import shlex
import shutil
from xml.etree import ElementTree

from support import BINARY, ROOT, TESTDATA, CommandTest

FAULT = "slice-inverse-drops-step"
FAULTY = ("--viewsmith-target=functional", f"--viewsmith-fault={FAULT}")
REFUSING_WORKER = r"""
echo '{"protocol": 1}' >&3
while read -r _ <&3; do echo '{"status": "unsupported", "message": "not today"}' >&3; done
"""


class Plugin(CommandTest):
    def setUp(self):
        super().setUp()
        self.environment |= {
            "PYTHONPATH": str(ROOT / "python"),
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1",
            "PYTEST_PLUGINS": "viewsmith.pytest_plugin",
            "VIEWSMITH_BINARY": BINARY,
        }
        self.programs = self.folder / "programs"
        self.programs.mkdir()
        shutil.copy(TESTDATA / "write_row.py", self.programs / "row.py")
        shutil.copy(TESTDATA / "write_columns.py", self.programs / "it's odd.py")
        (self.programs / "helper.py").write_text("def forward(x):\n    raise SystemExit\n")

    def pytest(self, *words, exits):
        """Each test's name with its outcome, and all that pytest printed."""
        done = self.command("pytest", "--junitxml=results.xml", *words, exits=exits)
        outcomes = {}
        for case in ElementTree.parse(self.folder / "results.xml").iter("testcase"):
            result = next((child for child in case if child.tag != "properties"), None)
            outcome = "passed" if result is None else result.get("type", result.tag)
            outcomes[f"{case.get('classname')}:{case.get('name')}"] = outcome
        return outcomes, done.stdout

    def test_collects_nothing_without_a_target(self):
        self.assertEqual(self.pytest("programs", exits=5)[0], {})

    def test_makes_a_test_of_each_program_and_target_beside_ordinary_tests(self):
        (self.folder / "test_plain.py").write_text(
            "def inputs(): ...\ndef forward(): ...\ndef test_plain(): ...\n"
        )
        (self.folder / "pytest.ini").write_text("[pytest]\nviewsmith_target =\n cpu\n functional\n")
        outcomes, _ = self.pytest("programs/row.py", "test_plain.py", exits=0)
        names = ["programs.row:cpu", "programs.row:functional", "test_plain:test_plain"]
        self.assertEqual(outcomes, dict.fromkeys(names, "passed"))

    def test_a_mismatch_fails_with_its_explanation_and_a_command_that_replays_it(self):
        outcomes, printed = self.pytest(*FAULTY, exits=1)
        self.assertEqual(
            outcomes,
            {"programs.it's odd:functional": "failure", "programs.row:functional": "passed"},
        )
        self.assertIn("a view by", printed)
        replay = next(line for line in printed.splitlines() if line.startswith("replay: "))
        self.command(BINARY, *shlex.split(replay)[2:], exits=1)

    def test_a_known_finding_is_an_expected_failure_and_hides_no_other(self):
        self.fuzz("functional", "--fault", FAULT, "--runs=300", "--mechanisms=0", "-j1", exits=1)
        known = ("programs", "--viewsmith-known=out/known.toml")
        outcomes, _ = self.pytest(*FAULTY, *known, exits=0)
        self.assertEqual(outcomes["programs.it's odd:functional"], "pytest.xfail")
        outcomes, _ = self.pytest(
            *FAULTY, *known, "--viewsmith-fault=select-inverse-mirrors", exits=1
        )
        self.assertEqual(outcomes["programs.it's odd:functional"], "failure")

    def test_a_broken_program_or_target_fails_with_the_cause(self):
        (self.programs / "row.py").write_text("def inputs():\n    1 +\ndef forward():\n    pass\n")
        self.assertIn("row.py:2:", self.pytest("--viewsmith-target=cpu", exits=1)[1])
        self.assertIn("unknown target `gpu`", self.pytest("--viewsmith-target=gpu", exits=1)[1])

    def test_a_session_that_compares_nothing_does_not_pass(self):
        (self.folder / "worker.sh").write_text(REFUSING_WORKER)
        outcomes, printed = self.pytest("--viewsmith-target=exec:sh worker.sh", exits=5)
        self.assertEqual(set(outcomes.values()), {"pytest.skip"})
        self.assertIn("no program could be compared", printed)
