"""What is left when viewsmith is killed, its worker hangs or its reader goes away."""

import os
import select
import signal
import subprocess
import sys
from pathlib import Path

from campaigns_test import BINARY, UNFOLD, CampaignTest

PROGRAM = Path("python/tests/testdata/write_row.py").absolute()
HANGING_WORKER = "exec:echo '{\"protocol\": 1}' >&3; sleep 100000"


class Killed(CampaignTest):
    def setUp(self):
        super().setUp()
        self.temporary = self.folder / "tmp"
        self.temporary.mkdir()
        self.environment = os.environ | {
            "TMPDIR": str(self.temporary),
            "PYTHONPATH": str(Path("python").absolute()),
        }
        os.mkfifo(self.folder / "alive")
        self.alive = os.open(self.folder / "alive", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, self.alive)

    def after_a_run(self):
        self.expect(0, "list", "targets", env=self.environment)
        return set(self.temporary.iterdir())

    def next_from_child(self):
        """What it writes to `alive`, or nothing once all that hold that open are gone."""
        self.assertTrue(select.select([self.alive], [], [], 300)[0], "a child still runs")
        return os.read(self.alive, 100)

    def kill_and_clear(self, running):
        self.assertEqual(self.next_from_child(), b"\n")
        held = set(self.temporary.iterdir())
        self.assertTrue(held)
        self.assertEqual(self.after_a_run(), held)
        running.kill()
        running.wait()
        self.assertEqual(self.next_from_child(), b"")
        self.assertEqual(self.after_a_run(), set())

    def test_a_test_command_ends_and_its_folder_is_cleared(self):
        test = "(echo; sleep 100000) > alive; true"
        words = ("minimize", PROGRAM, "--test", test, "--timeout", "1h")
        self.kill_and_clear(self.start(*words, env=self.environment))

    def test_a_python_child_ends_and_its_folder_is_cleared(self):
        python = self.folder / "python"
        python.write_text("#!/bin/sh\nexec > alive\necho\nexec sleep 100000\n")
        python.chmod(0o755)
        self.kill_and_clear(self.start("watch", "--python", python, PROGRAM, env=self.environment))

    def test_the_python_packages_folder_is_cleared(self):
        script = (
            "import time\nfrom viewsmith.scratch import scratch_folder\n"
            "with scratch_folder(), open('alive', 'w') as alive:\n"
            "    print(file=alive, flush=True)\n    time.sleep(100000)"
        )
        command = [sys.executable, "-B", "-c", script]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment) as running:
            try:
                self.kill_and_clear(running)
            finally:
                running.kill()

    def test_only_what_is_marked_is_cleared(self):
        boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        marks = {
            "tmp/viewsmith-killed": boot,
            "tmp/viewsmith-out": None,
            "tmp/viewsmith-remote": "another-machine",
            "linked": boot,
            "viewsmith-cache": None,
        }
        for name, mark in marks.items():
            (self.folder / name).mkdir()
            (self.folder / name / (f".viewsmith-{mark}" if mark else "file")).touch()
        killed = self.temporary / "viewsmith-killed"
        (self.temporary / "viewsmith-link").symlink_to(self.folder / "linked")
        (killed / "viewsmith-other").symlink_to(self.folder / "linked")
        (killed / "viewsmith-cache").symlink_to(self.folder / "viewsmith-cache")
        self.after_a_run()
        kept = {name for name in marks if list((self.folder / name).glob("*"))}
        self.assertEqual(kept, {"tmp/viewsmith-out", "tmp/viewsmith-remote", "linked"})
        self.assertFalse(killed.exists())


class CutShort(CampaignTest):
    def test_time_is_kept_when_the_worker_never_answers(self):
        limits = ("--time", "1ms", "--timeout", "10h")
        printed = self.fuzz(2, "out", "--target", HANGING_WORKER, *limits)
        self.assertIn("No program was compared", printed)
        self.assertEqual(self.summary("out")["state"], "finished")

    def test_a_closed_pipe_ends_a_campaign_with_its_folder_whole(self):
        temporary = self.folder / "tmp"
        temporary.mkdir()
        for out, words in {"found": UNFOLD, "clean": []}.items():
            reader, writer = os.pipe()
            os.close(reader)
            done = subprocess.run(
                [BINARY, "fuzz", "-j1", "--out", out, "--time", "10h", *words],
                cwd=self.folder,
                env=os.environ | {"TMPDIR": str(temporary)},
                stdout=writer,
                stderr=writer,
                timeout=300,
                check=False,
            )
            os.close(writer)
            self.assertEqual(done.returncode, -signal.SIGPIPE)
            self.assertEqual(self.summary(out)["state"], "interrupted")
            self.assertIn("was interrupted", (self.folder / out / "report.html").read_text())
            self.assert_whole(out)
            self.assertEqual(list(temporary.iterdir()), [])
