"""`python -m viewsmith.cluster` on real Dask clusters. ci/cluster installs Dask and runs this."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import unittest
from pathlib import Path

import psutil
from distributed import Client, LocalCluster

BINARY = os.environ["VIEWSMITH_BINARY"]
COMMAND = [sys.executable, "-m", "viewsmith.cluster"]
FAULTS = ["--fault", "unfold-inverse-zeroes-gaps", "--fault", "eval-dropout-copies"]


def wait_for(find):
    deadline = time.monotonic() + 300
    while not (found := find()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return found


def is_running(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Cluster(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def expect(self, code, *words):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, timeout=600)
        self.assertEqual(done.returncode, code, done.stderr)
        return done

    def outcome(self, name):
        summary = json.loads((self.folder / name / "summary.json").read_text())
        causes = {each["id"]: (each["count"], each["index"]) for each in summary["findings"]}
        return summary["state"], summary["programs"], summary["failed"], causes

    def test_a_killed_worker_changes_nothing(self):
        options = [*FAULTS, "--seed", "3", "--runs", "12000"]
        self.expect(1, BINARY, "fuzz", *options, "--out", "alone")
        shards = [f"shard-{i}" for i in range(8)]
        for i, shard in enumerate(shards):
            self.expect(1, BINARY, "fuzz", *options, "--shard", f"{i}/8", "--out", shard)
        self.expect(1, BINARY, "merge", *shards, "--out", "merged")
        cluster = LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0"
        )
        with cluster, Client(cluster) as client:
            victim = psutil.Process(min(client.run(os.getpid).values()))
            words = [*options, "--scheduler", cluster.scheduler_address, "--shards", "8"]
            with subprocess.Popen([*COMMAND, *words, "--out", "spread"], cwd=self.folder) as run:
                wait_for(lambda: list(self.folder.glob("spread/shards/[0-9]")))
                campaign = self.freeze_campaign_of(victim)
                victim.kill()
                campaign.resume()
                self.assertEqual(run.wait(600), 1)
            wait_for(lambda: not is_running(campaign))
        # A program that shows both bugs counts for either, by what its shard has found before.
        self.assertEqual(self.outcome("spread"), self.outcome("merged"))
        self.assertEqual(self.outcome("spread")[:3], self.outcome("alone")[:3])
        self.assertEqual(self.outcome("spread")[3].keys(), self.outcome("alone")[3].keys())
        self.assertEqual(self.outcome("spread")[1], 12000)
        self.assertEqual(len(self.outcome("spread")[3]), 2)

    def freeze_campaign_of(self, worker):
        """So that the worker is sure to die in the middle of a shard."""

        def freeze():
            for child in worker.children():
                try:
                    if child.children():
                        child.send_signal(signal.SIGSTOP)
                        return child
                except psutil.NoSuchProcess:
                    pass
            return None

        return wait_for(freeze)

    def test_a_local_cluster_takes_known_files_and_resumes(self):
        options = [*FAULTS, "--runs", "2000"]
        self.expect(1, BINARY, "fuzz", *options, "--out", "alone")
        words = [
            *COMMAND,
            *options,
            "--known",
            "alone/known.toml",
            "--workers",
            "2",
            "--out",
            "out",
        ]
        self.assertIn(
            "merged from 8 campaigns: 0 new findings, 2 known", self.expect(0, *words).stdout
        )
        whole = self.outcome("out")
        self.assertIn("not empty", self.expect(2, *words).stderr)

        (self.folder / "out/summary.json").unlink()
        (self.folder / "out/shards/5").rename(self.folder / "lost")
        self.assertIn("other options", self.expect(2, *words, "--resume", "--seed", "9").stderr)
        (self.folder / "none.toml").write_text("format = 1\n")
        changed = self.expect(2, *words, "--resume", "--known", "none.toml")
        self.assertIn("other known files", changed.stderr)
        resumed = self.expect(0, *words, "--resume").stderr
        self.assertEqual(resumed.count("Finished shard"), 1)
        self.assertIn("Finished shard 5/8", resumed)
        self.assertEqual(self.outcome("out")[0], whole[0])
        self.assertEqual(self.outcome("out")[3].keys(), whole[3].keys())

    def test_a_merger_below_its_floor_or_with_an_unfinished_shard_does_not_pass(self):
        options = [*FAULTS, "--runs", "600"]
        self.expect(1, BINARY, "fuzz", *options, "--out", "alone")
        words = [*COMMAND, *options, "--known=alone/known.toml", "--workers=1", "--shards=2"]
        self.expect(2, *words, "--min-passed", "100", "--out", "short")
        self.assertEqual(self.outcome("short")[0], "finished")

        self.expect(0, *words, "--out", "out")
        (self.folder / "out/summary.json").unlink()
        shard = self.folder / "out/shards/1/summary.json"
        shard.write_text(json.dumps(json.loads(shard.read_text()) | {"state": "interrupted"}))
        self.expect(2, *words, "--resume", "--out", "out")

    def test_a_mistyped_option_is_named_and_leaves_the_folder_free(self):
        done = self.expect(2, *COMMAND, "--workers", "1", "--fault", "nope", "--out", "out")
        self.assertIn("unknown fault `nope`", done.stderr)
        self.assertEqual(list((self.folder / "out").iterdir()), [])

    def start_dask(self, *words, has_package):
        environment = {k: v for k, v in os.environ.items() if has_package or k != "PYTHONPATH"}
        local = ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
        process = subprocess.Popen(
            [sys.executable, "-m", "dask", *words, *local, "--scheduler-file=scheduler.json"],
            cwd=self.folder,
            env=environment,
            stderr=subprocess.DEVNULL,
        )
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)

    def run_on_dask_commands(self, code, on_scheduler, on_worker):
        """A cluster as the manual starts it. The two say who has the package."""
        self.start_dask("scheduler", "--port=0", has_package=on_scheduler)
        self.start_dask("worker", "--nthreads=1", "--no-nanny", has_package=on_worker)
        with Client(scheduler_file=str(self.folder / "scheduler.json"), timeout=300) as client:
            client.wait_for_workers(1, timeout=300)
            address = client.scheduler.address
        return self.expect(code, *COMMAND, "--scheduler", address, "--runs=200", "--out=out")

    def test_runs_on_a_scheduler_and_a_worker_that_were_started_apart(self):
        self.run_on_dask_commands(0, on_scheduler=True, on_worker=True)
        self.assertEqual(self.outcome("out")[:2], ("finished", 200))

    def test_names_a_scheduler_that_lacks_the_package(self):
        said = self.run_on_dask_commands(3, on_scheduler=False, on_worker=True).stderr
        self.assertRegex(said, r"the scheduler \S+ cannot load viewsmith \(No module named")
        self.assertNotIn("worker", said)

    def test_names_a_worker_that_lacks_the_package(self):
        said = self.run_on_dask_commands(3, on_scheduler=True, on_worker=False).stderr
        self.assertRegex(said, r"the worker \S+ cannot load viewsmith \(No module named")
