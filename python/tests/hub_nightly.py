"""Real models under `watch`. ci/hub provides transformers."""

import json

from support import BINARY, PYTHON, ROOT, CommandTest

HUB = ROOT / "bench/hub"


class HubModels(CommandTest):
    def watch(self, script, *words, exits):
        command = BINARY, "watch", "--python", PYTHON, "--out", "out", "--time", "10m"
        done = self.command(*command, HUB / script, "--steps", 2, *words, exits=exits)
        return done, json.loads((self.folder / "out/summary.json").read_text())

    def assert_no_false_alarm(self, script):
        watched, summary = self.watch(script, exits=0)
        self.assertEqual(summary["findings"], [])
        self.assertEqual(summary["passed"], summary["programs"])
        alone = self.command(PYTHON, HUB / script, "--steps", 2, exits=0)
        self.assertEqual(json.loads(watched.stdout)["digest"], json.loads(alone.stdout)["digest"])

    def assert_shrinks(self, script, backend, call):
        _, summary = self.watch(script, "--backend", f"planted:{backend}", exits=1)
        self.assertTrue(summary["findings"])
        for each in summary["findings"]:
            folder = self.folder / "out/findings" / each["id"]
            self.assertTrue(each["minimized"])
            self.assertLessEqual(each["statements"], 6)
            self.assertIn(call, (folder / "program.py").read_text())
            self.assertTrue(json.loads((folder / "finding.json").read_text())["source_lines"])

    def test_distilgpt2_generates(self):
        self.assert_no_false_alarm("distilgpt2.py")

    def test_resnet18_trains(self):
        self.assert_no_false_alarm("resnet18.py")

    def test_a_misplaced_cache_write_in_distilgpt2(self):
        self.assert_shrinks("distilgpt2.py", "shifts_cache_writes", "index_copy")

    def test_a_wrong_gradient_in_resnet18(self):
        self.assert_shrinks("resnet18.py", "leaks_relu_gradients", "relu")
