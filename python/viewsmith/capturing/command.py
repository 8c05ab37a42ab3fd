"""The Python half of `viewsmith capture`: runs a file, and leaves its program in a folder."""

from __future__ import annotations

import os
import sys
from pathlib import Path

from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.files import load_call, users_traceback
from viewsmith.capturing.program import Captured, record

_ANSWER = 3  # the descriptor on which viewsmith waits for one line


def main() -> None:
    """Takes FOLDER, FILE, where large tensors may go, "gradients" or "values", and "run" or "keep".

    Writes FOLDER/result: a program, or why there is none.
    FOLDER/omissions gets a line for each thing that the program leaves out.
    """
    folder, (path, tensors, wanted, purpose) = Path(sys.argv[1]), sys.argv[2:]
    os.set_inheritable(_ANSWER, False)
    sys.argv = [path]
    try:
        captured = _capture_file(path, wanted == "gradients")
        result = _write(captured, Path(tensors) if tensors else None, purpose == "run")
        lines = "".join(" ".join(each.splitlines()) + "\n" for each in captured.omissions)
        (folder / "omissions").write_text(lines, encoding="utf-8", errors="backslashreplace")
        verdict = "captured"
    except CaptureError as error:
        verdict, result = "refused", str(error)
    except (Exception, SystemExit) as error:
        verdict, result = "refused", "running the file raised:\n" + users_traceback(error)
    (folder / "result").write_text(result, encoding="utf-8", errors="backslashreplace")
    os.write(_ANSWER, f"{verdict}\n".encode())


def _write(captured: Captured, tensors: Path | None, only_to_run: bool) -> str:
    try:
        return captured.write(tensors, only_to_run=only_to_run)
    except OSError as error:
        raise CaptureError(f"cannot write {tensors}: {error.strerror}") from error


def _capture_file(path: str, gradients: bool) -> Captured:
    return record(*load_call(path), gradients)
