import contextlib
import os
import sys
import tempfile
from collections.abc import Iterator


@contextlib.contextmanager
def printed_lines() -> Iterator[list[str]]:
    """Fills the list with what aten._print wrote. That goes to descriptor 1, past sys.stdout."""
    lines: list[str] = []
    sys.stdout.flush()
    with tempfile.TemporaryFile() as file, contextlib.redirect_stdout(sys.stderr):
        saved = os.dup(1)
        os.dup2(file.fileno(), 1)
        try:
            yield lines
        finally:
            os.dup2(saved, 1)
            os.close(saved)
        file.seek(0)
        lines += file.read().decode(errors="replace").split("\n")[:-1]
