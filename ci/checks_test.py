"""The checks that CI relies on must be able to fail."""

import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

HERE = Path(__file__).resolve().parent


def run_on(script, name, source):
    with tempfile.TemporaryDirectory() as root:
        path = Path(root, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(source)
        command = [sys.executable, HERE / script, name]
        return subprocess.run(command, cwd=root, capture_output=True, text=True, check=False)


class CheckIncludesTest(unittest.TestCase):
    def test_accepts(self):
        for name, source in [
            ("kernels/cpu/a.cc", '#include "kernels/a.h"\n#include "core/a.h"'),
            ("core/a.h", "#include <functional>"),
            ("kernels/a_test.cc", '#include "reference/a.h"'),
            ("core/a.h", '// #include "cli/a.h"'),
        ]:
            with self.subTest(source):
                self.assertEqual(run_on("check_includes.py", name, source).returncode, 0)

    def test_refuses(self):
        for name, source, message in [
            ("kernels/a.cc", '\n#include "reference/a.h"', "kernels/a.cc:2: kernels/ may not"),
            ("reference/a.h", " # include <kernels/a.h>", "may not include kernels/a.h"),
            ("core/a.h", '#include "core/../cli/a.h"', "by its path from the root"),
            ("core/a.h", '#include "b.h"', "by its path from the root"),
            ("core/a.h", '#include "core/test_support.h"', "only tests may include"),
            ("util/a.h", "", "util/ has no row"),
        ]:
            with self.subTest(source):
                result = run_on("check_includes.py", name, source)
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stdout)


class NightlyTest(unittest.TestCase):
    def run_jobs(self, *jobs, **scripts):
        with tempfile.TemporaryDirectory() as root:
            ci = Path(root, "ci")
            ci.mkdir()
            shutil.copy(HERE / "nightly", ci)
            Path(root, "build/release").mkdir(parents=True)
            shutil.copy("/bin/false", Path(root, "build/release/viewsmith"))
            (ci / "common.sh").write_text((HERE / "common.sh").read_text() + "build() { :; }\n")
            for name, body in scripts.items():
                (ci / name).write_text(f"#!/bin/sh\n{body}\n")
                (ci / name).chmod(0o755)
            # A suite that was started in the background inherits an ignored SIGINT.
            command = ["env", "--default-signal=INT", ci / "nightly", "1", *jobs]
            return subprocess.run(command, capture_output=True, text=True, check=False)

    def test_passes_if_all_jobs_do(self):
        done = self.run_jobs("hub", "cluster", "browser", hub=":", cluster=":", browser=":")
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertIn(": hub cluster browser\n", done.stderr)

    def test_a_failing_job_fails_it_and_stops_no_other(self):
        for body in (
            "echo broken; exit 1",
            "echo broken; kill -INT $$",
            "echo broken; kill -9 $PPID",
        ):
            with self.subTest(body):
                done = self.run_jobs(
                    "hub", "cluster", "browser", hub=body, cluster=":", browser=":"
                )
                self.assertEqual(done.returncode, 1)
                self.assertIn("browser passed", done.stderr)
                self.assertRegex(done.stderr, r"broken\n(.*\n)*.*ci/nightly 1 hub\n")

    def test_a_campaign_with_a_finding_fails_it(self):
        done = self.run_jobs("campaigns", "proofs")
        self.assertEqual(done.returncode, 1)
        self.assertIn("ci/nightly 1 campaigns proofs\n", done.stderr)

    def test_refuses_an_unknown_job(self):
        self.assertIn("no job 'hup'", self.run_jobs("hup").stderr)


class RunUnittestTest(unittest.TestCase):
    def test_passes_only_a_file_whose_tests_all_run_and_pass(self):
        for member, status in [
            ("def test(self): pass", 0),
            ("def test(self): self.fail()", 1),
            ("def test(self): self.skipTest('later')", 1),
            ("pass", 1),
        ]:
            with self.subTest(member):
                source = f"import unittest\nclass Case(unittest.TestCase):\n    {member}\n"
                self.assertEqual(run_on("run_unittest.py", "a_test.py", source).returncode, status)


class RunDocsTest(unittest.TestCase):
    def test_accepts_a_true_page(self):
        page = "```python\n# a.py\nprint('one', 2)\n```\n```console\n$ python a.py\none ...\n```\n"
        self.assertEqual(run_on("run_docs.py", "a.md", page).returncode, 0)

    def test_accepts_links_to_headings(self):
        page = "## A `main`, plug-in\n[here](#a-main-plug-in) [too](a.md#a-main-plug-in)"
        self.assertEqual(run_on("run_docs.py", "a.md", page).returncode, 0)

    def test_refuses(self):
        for page, message in [
            ("```console\n$ echo a; echo b\nb\na\n```\n", "did not print 'a'"),
            ("```console\n$ viewsmith run missing.py\n```\n", "exited with 2"),
            ("```sh\nviewsmith fuzz --run 5\n```\n", "no `viewsmith fuzz --run`"),
            ("```console\n$ false\n...\n```\n", "exited with 1"),
            ("```console\n$ echo a; exit 139\na\n```\n", "exited with 139"),
            ("```sh\nviewsmith fuss\n```\n", "no `viewsmith fuss`"),
            ("[more](b.md)", "leads nowhere"),
            ("# One\n[more](#two)", "no heading for #two"),
            ("```\n# two\n```\n[more](a.md#two)", "no heading for #two"),
        ]:
            with self.subTest(page):
                result = run_on("run_docs.py", "a.md", page)
                self.assertEqual(result.returncode, 1)
                self.assertIn(message, result.stdout)


if __name__ == "__main__":
    unittest.main()
