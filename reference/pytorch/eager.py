"""Runs cases in PyTorch eager, in a child process that PyTorch may crash."""

from __future__ import annotations

import math
import multiprocessing
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from traceback import walk_tb
from typing import Any

import torch
from cases import Case, write_program

Record = dict[str, Any]
RunCase = Callable[[Case, Path], Record]
PATIENCE_SECONDS = 60


def describe(tensor: torch.Tensor, storages: dict[int, torch.UntypedStorage]) -> Record:
    if any(number < 0 for number in (*tensor.shape, *tensor.stride())):
        raise RuntimeError("a size or a stride is negative")
    storage = tensor.untyped_storage()
    storages.setdefault(storage._cdata, storage)
    return {
        "dtype": str(tensor.dtype).removeprefix("torch."),
        "size": list(tensor.shape),
        "stride": list(tensor.stride()),
        "offset": tensor.storage_offset(),
        "storage": list(storages).index(storage._cdata),
        "values": [
            value if math.isfinite(value) else str(value) for value in tensor.flatten().tolist()
        ],
    }


def observe(source: str) -> Record:
    """What `viewsmith run --json` should print."""
    program: dict[str, Any] = {}
    exec(source, program)
    try:
        arguments = program["inputs"]()
        storages = {storage._cdata: storage for storage in (x.untyped_storage() for x in arguments)}
        before = [(storage, storage.nbytes()) for storage in storages.values()]
        result = program["forward"](*arguments)
    except Exception as error:
        lines = [
            source.splitlines()[line - 1]
            for frame, line in walk_tb(error.__traceback__)
            if frame.f_globals is program
        ]
        return {
            "status": "error",
            "message": str(error).partition("\n")[0],
            "in_probe": "(r, " in lines[-1],
        }
    result = () if result is None else result
    outputs = result if isinstance(result, tuple | list) else [result]
    try:
        return {
            "status": "ok",
            "inputs": [describe(tensor, storages) for tensor in arguments],
            "outputs": [describe(tensor, storages) for tensor in outputs],
            "storages": [
                torch.empty(0, dtype=torch.uint8).set_(storage)[:length].numpy().tobytes().hex()
                for storage, length in before
            ],
        }
    except (RuntimeError, AttributeError) as error:
        return {"status": "crash", "message": f"left a malformed tensor: {error}"}


def silence_warnings() -> None:
    """Those of PyTorch's C++ go straight to descriptor 2. Tracebacks still show."""
    warnings.simplefilter("ignore")
    sys.stderr = os.fdopen(os.dup(2), "w")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)


def run_case(case: Case, folder: Path) -> Record:
    source = write_program(case)
    (folder / case.file_name).write_text(source, encoding="utf-8")
    return observe(source)


def serve(cases: Sequence[Case], folder: Path, run: RunCase, parent: Connection) -> None:
    silence_warnings()
    torch.set_num_threads(1)
    for case in cases:
        parent.send(run(case, folder))


def run_until_death(cases: Sequence[Case], folder: Path, run: RunCase) -> Iterator[Record]:
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=serve, args=(cases, folder, run, sender))
    child.start()
    sender.close()
    try:
        while receiver.poll(PATIENCE_SECONDS):
            yield receiver.recv()
    except EOFError:
        child.join()
        if child.exitcode == 1:
            raise RuntimeError("making a case failed; its traceback is above") from None
    finally:
        child.kill()
        child.join()


def run_cases(cases: Sequence[Case], folder: Path, run: RunCase = run_case) -> list[Record]:
    """Writes each case's program into the folder, unless PyTorch crashes while it is being made."""
    records: list[Record] = []
    while len(records) < len(cases):
        records += run_until_death(cases[len(records) :], folder, run)
        if len(records) < len(cases):
            records.append({"status": "crash", "message": "PyTorch crashed or hung"})
    return records
