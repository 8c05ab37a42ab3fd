"""The manual's Slurm recipe, with a stand-in for sbatch and a built-in target."""

import json
import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

PAGE = (Path(__file__).resolve().parents[1] / "docs/clusters.md").read_text()
SECTION = PAGE.partition("## Slurm\n")[2].partition("\n## ")[0]
TASK, SUBMISSION = re.findall(r"```sh\n(.*?)```", SECTION, re.DOTALL)

# Runs at once what it is given. The task LOST never starts.
SBATCH = """#!/bin/bash
[[ $2 == --wrap ]] && exec sh -c "$3"
range=$(grep -oh -m1 -e '--array=[0-9-]*' - "${@: -1}" <<<"$*" | head -n1 | cut -d= -f2)
tasks=($(seq "${range%-*}" "${range#*-}"))
for task in "${tasks[@]}"; do
  [[ $task == "$LOST" ]] || SLURM_ARRAY_TASK_ID=$task SLURM_ARRAY_TASK_COUNT=${#tasks[@]} \\
    SLURM_CPUS_PER_TASK=1 bash "${@: -1}" >&2
done
echo "$JOB"
"""


class SlurmTest(unittest.TestCase):
    def test_a_lost_task_can_be_submitted_again(self):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "shard.sh").write_text(re.sub(r"--target .* --time 8h", "--runs 64", TASK))
            (folder / "sbatch").write_text(SBATCH)
            (folder / "sbatch").chmod(0o755)
            (folder / "viewsmith").symlink_to(os.path.abspath(os.environ["VIEWSMITH_BINARY"]))
            again = re.search(r"`(sbatch .*--array=7.*?)`", SECTION)[1]
            for script, job, lost, code in (
                (SUBMISSION, "1", "7", 2),
                (SUBMISSION.replace("sbatch --parsable shard.sh", again), "2", "", 0),
            ):
                variables = {"PATH": f"{folder}:{os.environ['PATH']}", "JOB": job, "LOST": lost}
                done = subprocess.run(
                    ["bash", "-c", script],
                    cwd=folder,
                    env=os.environ | variables,
                    capture_output=True,
                    text=True,
                    check=False,
                )
                self.assertEqual(done.returncode, code, done.stdout + done.stderr)
            summary = json.loads((folder / "merged-2/summary.json").read_text())
            self.assertEqual((summary["state"], summary["programs"]), ("finished", 64))
