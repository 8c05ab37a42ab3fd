"""Finds the `viewsmith` executable."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

_PACKAGE = Path(__file__).resolve().parent


def find_binary() -> Path:
    """The executable's absolute path. Raises FileNotFoundError, saying how to get one.

    It is VIEWSMITH_BINARY if that is set, else the one installed with this package, else a
    checkout's release build, else the first on PATH.
    """
    if named := os.environ.get("VIEWSMITH_BINARY"):
        if found := shutil.which(named):
            return Path(found).absolute()
        raise FileNotFoundError(f"VIEWSMITH_BINARY is {named!r}, which is not an executable")
    in_checkout = _PACKAGE.parents[1] / "build/release/viewsmith"
    for place in (*_installed(), in_checkout, Path("viewsmith")):
        if found := shutil.which(place):
            return Path(found).absolute()
    raise FileNotFoundError(
        "cannot find the viewsmith executable: run `pip install .` in its source folder, "
        "or set VIEWSMITH_BINARY to one that you have built"
    )


def _installed() -> list[Path]:
    """The wheel's record knows where its scripts went, whether or not that is on PATH."""
    from importlib import metadata  # slow to import, and often not needed

    places = []
    for distribution in metadata.distributions(name="viewsmith"):
        for file in distribution.files or ():
            if file.parts[-2:] == ("bin", "viewsmith"):
                places.append(Path(os.path.normpath(str(file.locate()))))
    # `pip install --target` puts them beside the package, and records another place.
    return [_PACKAGE.parent / "bin/viewsmith", *places]
