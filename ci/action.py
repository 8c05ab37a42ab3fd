"""The campaign of the GitHub Action. action.yml puts its inputs in the environment."""

from __future__ import annotations

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

BAD_INPUT, FAILURE = 2, 3

# A person would read this warning. In CI it must fail, as such a baseline excuses every bug.
USELESS_BASELINE = "viewsmith: warning: the baseline"


class Refusal(Exception):
    """Why the step must not be green, whatever the campaign says."""


def given(name: str) -> str:
    return os.environ.get("INPUT_" + name.upper().replace("-", "_"), "").strip()


def append(variable: str, text: str) -> None:
    with open(os.environ[variable], "a", encoding="utf-8") as file:
        file.write(text)


def environment_of(python: str) -> bytes:
    """Where it finds packages, which two names of one interpreter share."""
    command = [python, "-c", "import os, sys; print(list(map(os.path.realpath, sys.path)))"]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout


def baseline_flags() -> list[str]:
    target, python = given("baseline"), given("baseline-python")
    if target == "none":
        if python:
            raise Refusal("`baseline-python` does not go with `baseline: none`")
        return []
    if not python:
        return [f"--baseline={target or 'torch-aot-eager'}"]
    is_same_target = target in ("", given("target"))
    if is_same_target and environment_of(python) == environment_of(given("python") or "python3"):
        raise Refusal("`baseline-python` is the environment under test, so nothing can regress")
    return [f"--baseline-python={python}", *([f"--baseline={target}"] if target else [])]


def fuzz_command(out: str) -> list[str]:
    # GitHub does not enforce `required`, and viewsmith's default target would pass.
    if not given("target"):
        raise Refusal("the input `target` is empty")
    binary = given("binary") or f"{os.environ['RUNNER_TEMP']}/viewsmith-binary/viewsmith"
    words = [binary, "fuzz", f"--out={out}", *baseline_flags()]
    for name in ("target", "python", "seed", "runs", "time"):
        if given(name):
            words.append(f"--{name}={given(name)}")
    if not (given("runs") or given("time")):
        words.append("--runs=1000")
    words += [f"--known={line.strip()}" for line in given("known").splitlines() if line.strip()]
    try:
        return words + shlex.split(given("options"))
    except ValueError as error:
        raise Refusal(f"cannot split the input `options`: {error}") from None


def run(command: list[str]) -> int:
    print(shlex.join(command), flush=True)
    warning = None
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, errors="replace") as process:
        for line in process.stderr or ():
            sys.stderr.write(line)
            if warning is None and USELESS_BASELINE in line:
                warning = line.partition("warning: ")[2].strip()
                process.terminate()
    if warning:
        raise Refusal(warning)
    return process.returncode if process.returncode >= 0 else FAILURE


def require_evidence(folder: Path) -> None:
    """Exit code 0 is also that of --help, and of --min-passed 0 with every program excused."""
    if not (folder / "summary.json").exists():
        raise Refusal("no campaign ran")
    summary = json.loads((folder / "summary.json").read_text(encoding="utf-8"))
    if summary["state"] != "finished":
        raise Refusal("the campaign did not finish")
    if not summary["passed"]:
        raise Refusal("no program passed")


def run_campaign() -> int:
    out = given("out") or "viewsmith-out"
    folder = Path(out).absolute()
    if folder.exists():
        raise Refusal(f"{out} exists, and old results must not pass for new; choose another `out`")
    code = run(fuzz_command(out))
    if folder.exists():
        append("GITHUB_OUTPUT", f"folder={folder}\n")
    if (folder / "summary.md").exists():
        append("GITHUB_STEP_SUMMARY", (folder / "summary.md").read_text("utf-8", "replace"))
    if code == 0:
        require_evidence(folder)
    return code


def main() -> int:
    try:
        code = run_campaign()
        cause = "a new finding" if code == 1 else f"exit code {code}; the log has the cause"
    except Refusal as error:
        code, cause = BAD_INPUT, str(error)
    except (OSError, subprocess.CalledProcessError) as error:
        code, cause = FAILURE, str(error)
    if code != 0:
        cause = " ".join(cause.split())
        append("GITHUB_STEP_SUMMARY", f"\n**viewsmith failed:** {cause}\n")
        print(f"::error title=viewsmith::{cause.replace('%', '%25')}")
    return code


if __name__ == "__main__":
    sys.exit(main())
