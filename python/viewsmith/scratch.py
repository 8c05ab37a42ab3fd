"""Temporary folders that the executable's next run clears, if this process is killed."""

from __future__ import annotations

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def scratch_folder() -> Iterator[str]:
    """It is locked and marked as in targets/worker/temporary_folder.cc."""
    folder = tempfile.TemporaryDirectory(prefix="viewsmith-")
    with contextlib.ExitStack() as stack:
        lock = os.open(folder.name, os.O_RDONLY)
        stack.callback(os.close, lock)
        stack.callback(folder.cleanup)
        with contextlib.suppress(OSError):  # it is then never taken for abandoned
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            boot = Path("/proc/sys/kernel/random/boot_id").read_text().strip()
            Path(folder.name, f".viewsmith-{boot}").touch()
        yield folder.name
