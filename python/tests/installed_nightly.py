"""An installed viewsmith. ci/wheel runs this outside the checkout, beside write_row.py."""

import re
import subprocess
import sys
import unittest
from importlib import metadata, resources, util
from pathlib import Path

import viewsmith
from viewsmith.binary import find_binary

SCRIPTS = Path(sys.prefix, "bin")


def output(*words: str | Path) -> str:
    return subprocess.run(words, stdout=subprocess.PIPE, text=True, check=True).stdout


class Installed(unittest.TestCase):
    def test_the_command_and_the_package_are_the_environments_own(self) -> None:
        self.assertEqual(find_binary(), SCRIPTS / "viewsmith")
        self.assertTrue(Path(viewsmith.__file__).is_relative_to(sys.prefix))
        self.assertTrue(resources.files("viewsmith").joinpath("py.typed").is_file())
        version = f"viewsmith {metadata.version('viewsmith')}\n"
        self.assertEqual(output(SCRIPTS / "viewsmith", "--version"), version)
        self.assertEqual(output(sys.executable, "-m", "viewsmith", "--version"), version)

    def test_it_needs_no_torch_and_no_library_of_the_build(self) -> None:
        self.assertIsNone(util.find_spec("torch"))
        self.assertTrue(all("extra ==" in each for each in metadata.requires("viewsmith") or ()))
        libraries = set(re.findall(r"^\s*lib([\w+]+)\.so", output("ldd", find_binary()), re.M))
        self.assertLessEqual(
            libraries, {"c", "dl", "gcc_s", "gomp", "m", "pthread", "rt", "stdc++"}
        )

    def test_it_finds_a_planted_fault_and_reports_it(self) -> None:
        self.assertTrue(viewsmith.fuzz(runs=500, jobs=1))
        faulty = viewsmith.Target(faults=["slice-inverse-drops-step"])
        campaign = viewsmith.fuzz(faulty, runs=500, jobs=1)
        self.assertIn(campaign.new_findings[0].id, campaign.report.read_text(encoding="utf-8"))

    def test_pytest_runs_other_tests_beside_the_plugin(self) -> None:
        Path("test_plain.py").write_text("def test_plain(): ...\n")
        printed = output(SCRIPTS / "pytest", "test_plain.py")
        self.assertRegex(printed, r"(?s)plugins: viewsmith.*1 passed")

    def test_pytest_checks_a_program_or_says_that_it_is_too_old(self) -> None:
        words = [SCRIPTS / "pytest", "--viewsmith-target=functional", "write_row.py"]
        done = subprocess.run(words, capture_output=True, text=True, check=False)
        is_old = metadata.version("pytest").startswith("6.")
        self.assertIn("needs pytest 7" if is_old else "1 passed", done.stdout + done.stderr)
        self.assertEqual(done.returncode, 4 if is_old else 0)
