"""Runs the commands that Markdown pages show. docs/ci.md has the rules that a page follows."""

import argparse
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FENCE = re.compile(r"^ *```(\w*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)
FILE_NAME = re.compile(r"# ([\w-]+\.\w+)\n")
LINK = re.compile(r"\]\(([^)#:]*)(?:#([^)]*))?\)")
HEADING = re.compile(r"^#+ (.*)", re.MULTILINE)
NEEDS_A_COMPILER = re.compile(r"\btorch-[a-z]|--target (python:|torchscript)|viewsmith watch")


@dataclass
class Block:
    line: int
    language: str
    text: str


def blocks_of(page: str) -> Iterator[Block]:
    for found in FENCE.finditer(page):
        yield Block(page.count("\n", 0, found.start()) + 1, found[1], found[2])


def anchors_of(page: str) -> set[str]:
    """As GitHub makes them of the headings."""
    headings = HEADING.findall(FENCE.sub("", page))
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def sessions_of(block: Block) -> Iterator[tuple[str, list[str]]]:
    """Each command of a console block, with the lines shown below it."""
    for entry in re.split(r"^\$ ", block.text.replace("\\\n", " "), flags=re.MULTILINE)[1:]:
        command, *shown = entry.splitlines()
        yield command, shown


def first_missing(shown: list[str], output: str) -> str | None:
    lines = iter(output.splitlines())
    for line in shown:
        if line.strip() not in ("", "..."):
            pattern = re.compile(".*".join(map(re.escape, line.strip().split("..."))))
            if not any(pattern.fullmatch(actual.strip()) for actual in lines):
                return line
    return None


def allowed_exit_codes(shown: list[str]) -> range:
    """A finding or a refusal must be shown, and a crash is never expected."""
    return range(5 if any(line.strip(" .") for line in shown) else 1)


@cache
def help_of(binary: str, command: str) -> str:
    done = subprocess.run([binary, command, "--help"], capture_output=True, text=True, check=False)
    return done.stdout if f"Usage: viewsmith {command}" in done.stdout else ""


def unknown_words(block: Block, binary: str) -> Iterator[str]:
    calls = r"(?:^|[ /])viewsmith ([a-z]+)([^|;&#\n]*)"
    for command, rest in re.findall(calls, block.text.replace("\\\n", " "), re.MULTILINE):
        usage = help_of(binary, command)
        if not usage:
            yield command
            continue
        unquoted = re.sub(r"'[^']*'|\"[^\"]*\"", "", rest)
        for flag in re.findall(r"(?<= )--?[a-z][\w-]*", unquoted):
            if not re.search(rf"[ ,]{flag}[ ,\n]", usage):
                yield f"{command} {flag}"


class Page:
    """A page's commands, run in order in one folder."""

    def __init__(self, path: Path, folder: Path, binary: str, with_torch_targets: bool) -> None:
        self.path, self.binary, self.with_torch_targets = path, binary, with_torch_targets
        self.folder = folder / "page"
        for name in ("examples", "known"):
            if (ROOT / name).is_dir():
                shutil.copytree(ROOT / name, self.folder / name)
        for name, program in ("viewsmith", binary), ("python", sys.executable):
            self.add_to_path(folder, name, program)
        self.add_to_path(folder, "python3", sys.executable)
        self.environment = os.environ | {
            "PATH": f"{folder}{os.pathsep}{os.environ['PATH']}",
            "PYTHONPATH": str(ROOT / "python"),
        }

    @staticmethod
    def add_to_path(folder: Path, name: str, program: str) -> None:
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.quote(program)} "$@"\n')
        (folder / name).chmod(0o755)

    def problems(self) -> Iterator[str]:
        page = self.path.read_text()
        for link, anchor in LINK.findall(FENCE.sub("", page)):
            linked = self.path.parent / link if link else self.path
            if not linked.exists():
                yield f"{self.path}: the link to {link} leads nowhere"
            elif anchor and linked.suffix == ".md" and anchor not in anchors_of(linked.read_text()):
                yield f"{self.path}: {linked.name} has no heading for #{anchor}"
        for block in blocks_of(page):
            for problem in self.problems_of(block):
                yield f"{self.path}:{block.line}: {problem}"

    def problems_of(self, block: Block) -> Iterator[str]:
        if name := FILE_NAME.match(block.text):
            (self.folder / name[1]).write_text(block.text)
        if block.language in ("sh", "console", "yaml"):
            for words in unknown_words(block, self.binary):
                yield f"there is no `viewsmith {words}`"
        if block.language == "console" and (
            self.with_torch_targets or not NEEDS_A_COMPILER.search(block.text)
        ):
            for command, shown in sessions_of(block):
                yield from self.run(command, shown)

    def run(self, command: str, shown: list[str]) -> Iterator[str]:
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=self.folder,
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=1800,
            check=False,
        )
        if missing := first_missing(shown, done.stdout):
            yield f"`{command}` did not print {missing!r}, but:\n{done.stdout}"
        elif done.returncode not in allowed_exit_codes(shown):
            yield f"`{command}` exited with {done.returncode}:\n{done.stdout}"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--torch-targets", action="store_true", help="run their blocks too")
    parser.add_argument("pages", nargs="+", type=Path)
    options = parser.parse_args()
    failed = False
    for path in options.pages:
        with tempfile.TemporaryDirectory() as folder:
            page = Page(path, Path(folder), os.environ["VIEWSMITH_BINARY"], options.torch_targets)
            for problem in page.problems():
                print(problem, flush=True)
                failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
