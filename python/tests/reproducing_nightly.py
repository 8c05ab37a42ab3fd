"""Scripts that are slow to run: those of crashes and hangs, and a real regression test."""

import os
import unittest

from reproducing_test import ScriptTest, place


class Watched(ScriptTest):
    def test_a_crash_is_watched_from_outside(self):
        self.plant("os._exit(0)", kind="crash")
        self.assertEqual(self.run_alone(bug=True), 1, self.output)
        self.assertIn("actual:   exit code 0", self.output)
        self.assertEqual(self.run_alone(bug=False), 0, self.output)

    def test_a_hang_is_ended(self):
        self.plant("time.sleep(600)", kind="hang")
        self.assertEqual(self.run_alone(bug=True), 1, self.output)
        self.assertIn("actual:   hangs", self.output)

    def test_an_error_is_not_the_crash(self):
        self.plant("import absent_package", kind="crash")
        self.assertEqual(self.run_alone(bug=True), 2, self.output)


class RegressionTest(ScriptTest):
    def test_it_runs_on_pytorchs_own_test_case(self):
        self.plant(
            "return f(y, x)[0], x.clone()",
            kind="alias",
            place=place("output", 1),
            other=place("input", 1),
        )
        path = f"import sys; sys.path.append({os.environ.get('VIEWSMITH_EXPECTTEST', '')!r})\n"
        (self.folder / "repro.py").write_text(path + self.regression_test())
        self.assertEqual(self.run_alone(bug=True), 1, self.output)
        self.assertIn("Booleans mismatch", self.output)
        self.assertEqual(self.run_alone(bug=False), 0, self.output)
        self.assertIn("Ran 1 test", self.output)


if __name__ == "__main__":
    unittest.main()
