"""Checks which folder includes which. The arguments are C++ files, named from the root."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

_BELOW_TARGETS = {"core", "reference", "kernels", "dispatch", "functional", "oracle"}
_LIBRARIES = _BELOW_TARGETS | {"targets", "reports", "fuzz"}

# Besides itself. Above all, the reference and the system under test share only core.
MAY_INCLUDE: dict[str, set[str]] = {
    "core": set(),
    "reference": {"core"},
    "kernels": {"core"},
    "dispatch": {"core", "kernels"},
    "functional": {"core", "dispatch"},
    "oracle": {"core", "reference"},
    "targets": _BELOW_TARGETS,
    "reports": {"core", "oracle"},
    "fuzz": {"core", "reference", "oracle", "targets", "reports"},
    "cli": _LIBRARIES,
    "examples": _LIBRARIES,
    "bench": _LIBRARIES,
}

_INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)[">]')


def is_test(path: PurePosixPath) -> bool:
    """A test, or a header that only tests include."""
    return path.stem.endswith("_test") or path.stem.startswith("test_")


def objection(folder: str, header: PurePosixPath, quoted: bool) -> str | None:
    """Why the folder may not include the header, if it may not."""
    owner = header.parts[0] if len(header.parts) > 1 else ""  # <functional> is not our folder
    if ".." in header.parts or (quoted and owner not in MAY_INCLUDE):
        return f"name {header} by its path from the root"
    if owner not in MAY_INCLUDE:
        return None
    if is_test(header):
        return f"only tests may include {header}"
    if owner != folder and owner not in MAY_INCLUDE[folder]:
        return f"{folder}/ may not include {header}"
    return None


def violations(path: PurePosixPath, source: str) -> Iterator[str]:
    folder = path.parts[0]
    if is_test(path):
        return
    if folder not in MAY_INCLUDE:
        yield f"{path}: {folder}/ has no row in ci/check_includes.py"
        return
    for number, line in enumerate(source.splitlines(), 1):
        match = _INCLUDE.match(line)
        if match and (reason := objection(folder, PurePosixPath(match[2]), match[1] == '"')):
            yield f"{path}:{number}: {reason}"


def main(names: list[str]) -> int:
    found = [
        violation
        for name in names
        for violation in violations(PurePosixPath(name), Path(name).read_text(encoding="utf-8"))
    ]
    for violation in found:
        print(violation)
    return 1 if found else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
