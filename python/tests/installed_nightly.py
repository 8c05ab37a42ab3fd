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

    def test_pytest_finds_the_plugin(self) -> None:
        printed = output(SCRIPTS / "pytest", "--viewsmith-target=functional", "write_row.py")
        self.assertIn("1 passed", printed)
