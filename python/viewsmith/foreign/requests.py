"""What `check` and `minimize` do with one file."""

from __future__ import annotations

import contextlib
import importlib
import json
import os
import sys
import time
from argparse import Namespace
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from viewsmith import command
from viewsmith.capturing.files import run_file, users_traceback
from viewsmith.capturing.writing import FOREIGN_MARK
from viewsmith.command import InputError, ToolError
from viewsmith.foreign.cutting import cut
from viewsmith.foreign.forks import Died, Hung, in_fork
from viewsmith.foreign.handover import Failure, run_to_its_end, write_campaign
from viewsmith.foreign.program import Program, tensors_file
from viewsmith.foreign.reader import EagerRaises, NotSupported, read_program
from viewsmith.foreign.reduction import DEFAULT_SECONDS, reduce, settle_compilers
from viewsmith.foreign.search import Best
from viewsmith.foreign.tracing import shows_unset_memory, trace
from viewsmith.foreign.trials import WRONG_DATA, CommandJudge, Judge, Outcome, TargetJudge
from viewsmith.worker.layers import Layer
from viewsmith.worker.loading import load_target
from viewsmith.worker.resources import MachineError
from viewsmith.worker.settings import Settings, UsageError, read_options

_MOST_EXPLAINED = 3  # of each kind
_SECONDS_FOR_EAGER = 600
_SECONDS_FOR_A_COMMAND = 60


def _say(line: str) -> None:
    print("".join(it if it.isprintable() or it == "\n" else "?" for it in line), file=sys.stderr)


def _open(options: Namespace) -> tuple[Program | None, Outcome]:
    """The program if it is ok, and otherwise the verdict."""
    for name in options.module:
        try:
            with contextlib.redirect_stdout(sys.stderr):
                sys.path.insert(0, os.getcwd())
                run_file(name) if name.endswith(".py") else importlib.import_module(name)
        except (Exception, SystemExit) as error:
            raise InputError(f"--import {name} raised:\n{users_traceback(error)}") from error

    def read(send: Callable[[tuple[Program | None, Outcome]], None]) -> None:
        try:
            send(_read(Path(options.text).read_text(encoding="utf-8"), options))
        except InputError as error:
            send((None, Outcome("invalid", message=str(error))))
        except NotSupported as error:
            send((None, Outcome("unsupported", message=str(error))))
        except EagerRaises as error:
            send((None, Outcome("error", message=f"{options.path}: {error}")))

    try:
        (opened,) = in_fork(read, _SECONDS_FOR_EAGER, with_group=False)
    except (Died, Hung) as error:
        return None, Outcome("error", message=f"{options.path}: eager does not run it: {error}")
    return opened


def _read(text: str, options: Namespace) -> tuple[Program | None, Outcome]:
    path = options.path
    program = read_program(text, path, Path(options.beside).parent)
    traced = trace(program)
    omissions = []
    if drawing := [position for position, step in enumerate(traced.steps) if step.is_random]:
        operator = program.calls[drawing[0]].operator
        omissions.append(f"each random call, such as `{operator}`, is replaced by what it drew")
        program = cut(traced, drawing, "read")
    if any(call.operator.startswith("aten._print") for call in program.calls):
        omissions.append("beside foreign calls, what a program prints is not compared")
    if shows_unset_memory(program):
        return None, Outcome("undefined", message=f"{path}: its results show uninitialised memory")
    return program, Outcome("pass", omissions=tuple(omissions))


def _layer(settings: Settings) -> Layer:
    try:
        with contextlib.redirect_stdout(sys.stderr):
            layer = load_target(settings)
    except UsageError as error:
        raise InputError(str(error)) from error
    except MachineError as error:
        raise ToolError(str(error)) from error
    return layer


def _target_judge(options: Namespace) -> TargetJudge:
    settings = Settings(
        options.target, dynamic=options.dynamic, options=read_options(options.option)
    )
    baseline = options.baseline and _layer(replace(settings, target=options.baseline, options={}))
    return TargetJudge(_layer(settings), baseline or None, options.timeout, options.strict)


def check(options: Namespace) -> None:
    """Prints the verdict, and leaves its name in the file `answer`."""
    judge = _target_judge(options)
    program, outcome = _open(options)
    if program is not None and judge.layer.profile.runs:
        outcome = Outcome("unsupported", message=f"{options.target} takes no foreign calls")
    elif program is not None:
        settle_compilers()
        judged = judge(program)
        outcome = replace(judged, omissions=outcome.omissions + judged.omissions)
    if options.undefined and {it.kind for it in outcome.mismatches} & set(WRONG_DATA):
        program, outcome = None, Outcome("undefined", message=options.undefined)
    kinds = list(dict.fromkeys(each.kind for each in outcome.mismatches))
    shown = [
        each
        for kind in kinds
        for each in [it for it in outcome.mismatches if it.kind == kind][:_MOST_EXPLAINED]
    ]
    for omission in outcome.omissions:
        _say(f"viewsmith: warning: {options.path}: {omission}")
    if program is None and outcome.verdict != "unsupported":
        _say(outcome.message)
    if options.json:
        record = {"file": options.path, "verdict": outcome.verdict, "kinds": kinds, "foreign": True}
        record |= {"message": outcome.message} if outcome.message else {}
        record |= {"handed_back": True} if outcome.handed_back else {}
        record |= {"with_tolerance": True} if outcome.verdict in ("pass", "mismatch") else {}
        mismatches = [
            {"kind": it.kind, "expected": "", "actual": "", "explanation": it.text}
            | ({"frame": it.frame} if it.frame else {})
            for it in shown
        ]
        print(json.dumps(record | ({"mismatches": mismatches} if shown else {})))
    elif program is not None or outcome.verdict == "unsupported":
        detail = f" ({', '.join(kinds)})" if kinds else outcome.message and f": {outcome.message}"
        oracle = (
            " (it has foreign calls, so eager is the oracle)" if outcome.verdict == "pass" else ""
        )
        lines = [f"{options.path}: {outcome.verdict}{detail}{oracle}"]
        with contextlib.redirect_stderr(sys.stdout):
            _say("\n".join(lines + [f"  {each.kind}: {each.text}" for each in shown]))
    Path(options.answer).write_text(outcome.verdict)


def minimize(options: Namespace) -> None:
    start = time.monotonic()
    judge: Judge = (
        CommandJudge(
            options.test, Path(options.path).name, options.timeout or _SECONDS_FOR_A_COMMAND
        )
        if options.test
        else _target_judge(options)
    )
    program, outcome = _open(options)
    if program is None:
        raise InputError(outcome.message)
    output = Path(options.output) if options.output else None

    def keep(best: Best) -> None:
        if output and (output.is_file() or not output.exists()):
            _save(best.program, output)

    reduction = reduce(program, lambda: judge, None, options.seconds or DEFAULT_SECONDS, keep)
    if reduction.best is None:
        raise InputError(
            f"{options.path} was not seen to fail, so nothing is minimized: {reduction.why_not}"
        )
    failure = Failure(program, reduction, "", (), options.flag, *_compile_call(options))
    best = reduction.best
    _say(f"Cut from {len(program.calls)} to {len(best.program.calls)} calls in {best.tests} tests")
    if options.out:
        totals = {"seconds": time.monotonic() - start}
        (finding,), printed = write_campaign(
            [failure], Path(options.out), options.flag, totals, options.scope
        )
        _say(printed.rstrip())
        text = None if "foreign" in finding else finding["program"]
    else:
        text = _go_on_natively(failure, options)
        lines = [
            *(() if text else failure.differences),
            *(f"source: {it}" for it in failure.source_lines),
        ]
        _say("\n".join([*lines, *(f"note: {each}" for each in failure.notes)]))
    if output and text is None:
        _save(best.program, output)
    elif output and text:
        _write(output, text)
    else:
        print(text or FOREIGN_MARK + best.program.text(), end="")


def _compile_call(options: Namespace) -> tuple[str | None, list[str] | None]:
    """The backend and the other keywords, if the target is torch.compile."""
    names = {"torch-inductor": "inductor", "torch-aot-eager": "aot_eager", "torch-dynamo": "eager"}
    backend = names.get(options.target) or Settings(options.target or "").backend
    given = [f"options={read_options(options.option)!r}"] if options.option else []
    return backend, [f"dynamic={options.dynamic}", *given] if backend else None


def _go_on_natively(failure: Failure, options: Namespace) -> str | None:
    if (text := failure.native_text()) is None:
        return None
    limit = f"--time={failure.reduction.seconds_left:.3f}"
    with command.program_files([text]) as paths:
        ending = run_to_its_end(["minimize", limit, *options.flag, *options.scope, *paths])
    if ending.code != command.CLEAN:
        return None  # as when the target's contract excuses the failure
    _say(ending.stderr.rstrip())
    return ending.stdout


def _save(program: Program, output: Path) -> None:
    try:
        program.save(output)
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error


def _write(output: Path, text: str) -> None:
    try:
        tensors_file(output).unlink(missing_ok=True)
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        raise InputError(f"cannot write {output}: {error.strerror}") from error
