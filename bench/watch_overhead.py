"""What `viewsmith watch` costs on the scripts in hub/. Run it in a Python that has transformers."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

SCRIPTS = sorted(Path(__file__).parent / "hub" / name for name in ("distilgpt2.py", "resnet18.py"))
FIRST_CHECKED_STEP = 2  # the ones before it compile


@dataclass
class Cost:
    seconds: float  # user and system, with the C++ compiler's
    step: float
    megabytes: float


def measure(command: list[str], cache: str) -> Cost:
    environment = os.environ | {
        "TORCHINDUCTOR_CACHE_DIR": cache,
        "TORCHINDUCTOR_COMPILE_THREADS": "1",
        "OMP_NUM_THREADS": "1",
    }
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen(command, stdout=output, env=environment)
        _, status, usage = os.wait4(process.pid, 0)
        if status != 0:
            sys.exit(f"{' '.join(command)} failed")
        output.seek(0)
        # The fastest step is the one that other processes disturbed least.
        step = min(json.load(output)["seconds"][FIRST_CHECKED_STEP:])
    return Cost(usage.ru_utime + usage.ru_stime, step, usage.ru_maxrss / 1024)


def row(name: str, alone: Cost, watched: Cost) -> str:
    def cell(before: float, after: float, digits: int) -> str:
        return f"{before:.{digits}f} to {after:.{digits}f} ({after / before - 1:+.0%})"

    cells = (
        cell(alone.seconds, watched.seconds, 1),
        cell(alone.step, watched.step, 3),
        cell(alone.megabytes, watched.megabytes, 0),
    )
    return f"| {name} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", default="build/release/viewsmith")
    parser.add_argument("--warm-cache", help="an Inductor cache that has both scripts' kernels")
    options = parser.parse_args()
    print("| Script | CPU seconds | A later step | Peak MB |\n|---|---|---|---|")
    for script in SCRIPTS:
        with tempfile.TemporaryDirectory() as folder:
            watch = [options.binary, "watch", "--python", sys.executable, "--out", f"{folder}/out"]
            for cache in ("warm",) if options.warm_cache else ("empty", "warm"):
                alone = measure([sys.executable, str(script)], options.warm_cache or f"{folder}/a")
                watched = measure([*watch, str(script)], options.warm_cache or f"{folder}/b")
                print(row(f"`{script.name}`, {cache} cache", alone, watched), flush=True)


if __name__ == "__main__":
    main()
