"""The GitHub Action's steps, run as a runner would, on built-in targets and scripted workers."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BINARY = os.path.abspath(os.environ["VIEWSMITH_BINARY"])
ACTION = (ROOT / "action.yml").read_text()
SCRIPTS = re.findall(r"^ +run: '(.*)'$", ACTION, re.MULTILINE)
VARIABLES = {name: key for key, name in re.findall(r"(INPUT_\w+): \${{ inputs\.(\S+) }}", ACTION)}
FAULT = "--fault slice-inverse-drops-step"


def worker(name):
    return f"exec:sh {shlex.quote(str(ROOT / 'python/tests/testdata' / name))}"


class StepTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def step(self, word, exits, variables):
        """Runs the step whose script has that word, and gives its outputs and its summary."""
        (script,) = (each for each in SCRIPTS if word in each)
        files = {name: self.folder / name for name in ("GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY")}
        for file in files.values():
            file.write_text("")
        places = {"GITHUB_ACTION_PATH": ROOT, "RUNNER_TEMP": self.folder, **files}
        done = subprocess.run(
            ["bash", "-eo", "pipefail", "-c", script],
            cwd=self.folder,
            env=os.environ | places | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        self.assertEqual(done.returncode, exits, done.stdout + done.stderr)
        return [file.read_text() for file in files.values()]


class CampaignTest(StepTest):
    def campaign(self, exits, options="", **inputs):
        usual = {"target": "functional", "baseline": "cpu", "runs": "200", "binary": BINARY}
        inputs = usual | inputs | {"options": f"-j1 {options}"}
        variables = {VARIABLES[name.replace("_", "-")]: value for name, value in inputs.items()}
        return self.step("action.py", exits, variables)

    def assert_refused(self, cause, **inputs):
        self.assertIn(cause, self.campaign(2, **inputs)[1].partition("viewsmith failed:")[2])
        shutil.rmtree(self.folder / "viewsmith-out", ignore_errors=True)

    def test_a_correct_target_passes_with_the_cached_binary(self):
        (self.folder / "viewsmith-binary").mkdir()
        (self.folder / "viewsmith-binary/viewsmith").symlink_to(BINARY)
        outputs, page = self.campaign(0, binary="", runs="", seed="7")
        self.assertEqual(outputs, f"folder={self.folder}/viewsmith-out\n")
        self.assertEqual(page, (self.folder / "viewsmith-out/summary.md").read_text())
        summary = json.loads((self.folder / "viewsmith-out/summary.json").read_text())
        self.assertEqual((summary["programs"], summary["seed"]), (1000, 7))
        self.assertIn("cpu", summary["target_flags"])

    def test_a_regression_fails_and_is_uploaded_until_it_is_known(self):
        outputs, page = self.campaign(1, FAULT, runs="500", out="the first")
        self.assertEqual(outputs, f"folder={self.folder}/the first\n")
        self.assertIn("def forward", page)
        (self.folder / "none.toml").write_text("format = 1\n")
        self.campaign(0, FAULT, runs="500", known="none.toml\n\n the first/known.toml\n")

    def test_an_empty_target_does_not_become_the_default_one(self):
        self.assert_refused("`target` is empty", target=" ")

    def test_a_baseline_that_excuses_everything_is_refused(self):
        self.assert_refused("the target itself", baseline="functional")
        self.assert_refused("the target itself", target="torch-aot-eager", baseline="")
        (self.folder / "other").symlink_to(Path(sys.executable).parents[1])
        other = f"other/bin/{Path(sys.executable).name}"
        self.assert_refused("under test", baseline="", python=sys.executable, baseline_python=other)

    def test_a_baseline_that_loads_the_code_under_test_is_refused(self):
        (self.folder / "mine.py").write_text("def backend(graph, inputs): return graph\n")
        python = os.environ["VIEWSMITH_PYTHON"]
        (self.folder / "before").write_text(f'#!/bin/sh\nexec {shlex.quote(python)} "$@"\n')
        (self.folder / "before").chmod(0o755)
        self.assert_refused(
            "no `mine` of its own",
            target="torch-eager",
            python=python,
            baseline="torch-compile:mine:backend",
            baseline_python="./before",
        )

    def test_a_campaign_that_shows_nothing_is_not_green(self):
        self.assert_refused("no campaign ran", options="--help")
        self.assert_refused("exit code 2", target=worker("refusing_worker.sh"), baseline="none")
        raising = worker("raising_worker.sh")
        excused = {"target": raising, "baseline": f"{raising} again", "runs": "20"}
        self.assert_refused("no program passed", options="--min-passed 0", **excused)

    def test_old_results_are_neither_resumed_nor_uploaded(self):
        self.campaign(0)
        outputs, page = self.campaign(2, "--resume")
        self.assertEqual(outputs, "")
        self.assertNotIn("0 new findings", page)
        self.assert_refused("exit code 2", options="--out elsewhere", out="new")

    def test_a_missing_binary_fails(self):
        self.assertIn("no-such-binary", self.campaign(3, binary="no-such-binary")[1])

    def test_no_input_is_read_as_code(self):
        self.assertEqual(len(SCRIPTS), ACTION.count(" run:"))
        self.assertNotIn("${{", "".join(SCRIPTS))
        self.campaign(0, out="$(touch ran); `touch ran`")
        self.campaign(2, "; touch ran")
        self.assert_refused("cannot split", options="'")
        self.assertFalse((self.folder / "ran").exists())


class KeyTest(StepTest):
    def test_the_key_follows_the_sources(self):
        shutil.copytree(ROOT / "ci", self.folder / "action/ci")
        keys = []
        for source in ("int a;", "int a;", "int b;"):
            (self.folder / "action/a.cc").write_text(source)
            keys.append(self.step(" key ", 0, {"GITHUB_ACTION_PATH": self.folder / "action"})[0])
        self.assertRegex(keys[0], r"^key=viewsmith-\w+-[0-9a-f]{64}\n$")
        self.assertEqual(keys[0], keys[1])
        self.assertNotEqual(keys[1], keys[2])
