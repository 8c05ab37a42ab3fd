"""The commands as functions.

A program is a path, or its text: any string with a line break. A target is its name or a `Target`.
Results are true when nothing is wrong, so `assert result, result` checks one and shows it.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import sys
import tempfile
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from pathlib import Path

from viewsmith import command
from viewsmith.command import BAD_INPUT, CLEAN, FINDING, UNKNOWN, InputError, PathLike
from viewsmith.results import Campaign, Proof, Verdict, Verdicts, Watched
from viewsmith.target import Backend, Target, as_target
from viewsmith.unchecked import warn_unchecked
from viewsmith.watching.report import Limits
from viewsmith.watching.session import Session

KnownFiles = PathLike | Iterable[PathLike]
Names = str | Iterable[object]


def fuzz(
    target: str | Target = "functional",
    *,
    seed: int = 0,
    runs: int | None = None,
    time: float | str | None = None,
    ops: int | None = None,
    mechanisms: int | None = None,
    gradients: int | None = None,
    calls: int | None = None,
    jobs: int | None = None,
    known: KnownFiles = (),
    shard: tuple[int, int] | None = None,
    out: PathLike | None = None,
    baseline: str | None = None,
    baseline_python: PathLike | None = None,
    pack: int | None = None,
    min_passed: float | None = None,
    only_ops: Names | None = None,
    skip_ops: Names = (),
    dtypes: Names | None = None,
    plain_inputs: bool = False,
    learning: bool = True,
) -> Campaign:
    """Checks random programs, minimizes those that fail, and groups them by cause.

    `time` is in seconds, or text such as "10m". `out` defaults to a new folder in viewsmith-out/.
    A campaign that compares no program raises InputError. One in which under `min_passed` percent
    passed, or that was interrupted, is false. `only_ops`, `skip_ops` and `dtypes` take names or
    patterns, or a list of PyTorch's own objects, such as `[torch.float32]`.
    """
    target = as_target(target, baseline, baseline_python)
    if out is None:
        out = _new_folder("campaign-")
    flags = command.options(
        seed=seed,
        runs=runs,
        time=time,
        ops=ops,
        mechanisms=mechanisms,
        gradients=gradients,
        calls=calls,
        jobs=jobs,
        known=command.path_list(known),
        shard=shard and f"{shard[0]}/{shard[1]}",
        out=command.operand(out),
        pack=pack,
        min_passed=min_passed,
        only_ops=_only("only_ops", only_ops),
        skip_ops=_names(skip_ops),
        dtypes=_only("dtypes", dtypes),
        plain_inputs=plain_inputs,
        no_learning=not learning,
    )
    ending = command.run(["fuzz", *target.flags(), *flags], target.environment())
    # After a bad option nothing is printed, and any summary in the folder is an earlier one's.
    ending.require(CLEAN, FINDING, *([BAD_INPUT, UNKNOWN] if ending.stdout else []))
    warn_unchecked(ending.warnings)
    campaign = Campaign.from_folder(Path(out).absolute(), ending.stdout)
    if ending.code in (CLEAN, FINDING):
        return campaign
    if campaign.compared == 0:
        ending.require()
    why = ending.stderr.strip() or f"viewsmith ended with status {ending.code}"
    return dataclasses.replace(campaign, shortfall=why)


def _new_folder(prefix: str) -> str:
    Path("viewsmith-out").mkdir(exist_ok=True)
    return tempfile.mkdtemp(prefix=prefix, dir="viewsmith-out")


def _names(names: Names) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _only(parameter: str, names: Names | None) -> list[str]:
    """Without a flag the command allows everything, which an empty list does not mean."""
    listed = [] if names is None else _names(names)
    if names is not None and not listed:
        raise InputError(f"{parameter} is empty, so no program fits; None allows all")
    return listed


def check(
    program: PathLike,
    target: str | Target = "functional",
    *,
    known: KnownFiles = (),
    baseline: str | None = None,
    baseline_python: PathLike | None = None,
) -> Verdict:
    """Compares the target with the reference on one program, and explains any mismatch."""
    if os.path.isdir(program):
        raise InputError(f"{program} is a folder, which check_all takes")
    return check_all([program], as_target(target, baseline, baseline_python), known=known)[0]


def check_all(
    programs: PathLike | Iterable[PathLike],
    target: str | Target = "functional",
    *,
    known: KnownFiles = (),
    baseline: str | None = None,
    baseline_python: PathLike | None = None,
) -> Verdicts:
    """The same for programs and folders of them, in order, with one start of the worker."""
    target = as_target(target, baseline, baseline_python)
    flags = [*target.flags(), *command.options(json=True, known=command.path_list(known))]
    with command.program_files(command.as_list(programs)) as paths:
        ending = command.run(["check", *flags, *paths], target.environment())
    # A bad program has a verdict like any other, but a bad option gives none.
    ending.require(CLEAN, FINDING, *([BAD_INPUT] if ending.stdout else []))
    verdicts = Verdicts(Verdict.from_json(line) for line in ending.stdout.split("\n") if line)
    stopped_early = ending.code == BAD_INPUT and verdicts  # nothing in them explains the status
    if stopped_early or len(verdicts) < len(paths):
        ending.require()
    warn_unchecked(ending.warnings)
    return verdicts


def minimize(
    program: PathLike | Callable[..., object],
    target: str | Target | Sequence[object] | None = None,
    *,
    test: str | None = None,
    baseline: str | None = None,
    baseline_python: PathLike | None = None,
    args: Sequence[object] | None = None,
    backend: Backend | None = None,
    dynamic: bool = False,
    time: float | None = None,
    out: PathLike | None = None,
) -> str:
    """The text of the plainest program that fails in the same way.

    In place of a target, `test` is a shell command. It gets a candidate's path, and exits 0 while
    that still fails. A program that does not fail raises InputError.

    `minimize(fn, args, backend=...)` takes a function or a module, and shrinks the first of its
    graphs that differs from eager under `torch.compile`. After `time` seconds, the best program so
    far is kept. `out` gets a campaign's folder, with a reproducer.
    """
    if callable(program):
        if (test, baseline, baseline_python) != (None, None, None) or isinstance(
            target, str | Target
        ):
            raise InputError("a function is minimized as minimize(fn, args, backend=...)")
        from viewsmith.watching.calls import Compiler, minimize_call

        given = next(each for each in (args, target, ()) if each is not None)
        compiler = Compiler(backend or "inductor", dynamic=dynamic)
        watched = minimize_call(program, given, compiler, Limits.of(seconds=time), out)
        warn_unchecked(watched.findings[0].notes)
        return watched.findings[0].program
    if args is not None or backend or dynamic or not isinstance(target, str | Target | None):
        raise InputError("`args`, `backend` and `dynamic` go with a function, and not a program")
    if test is not None and (target, baseline, baseline_python) != (None, None, None):
        raise InputError("give minimize a target or a test, but not both")
    target = as_target(target or Target(), baseline, baseline_python)
    flags = target.flags() if test is None else command.options(test=test)
    flags += command.options(time=time, out=out and command.operand(out))
    with command.program_files([program]) as paths:
        return command.run(["minimize", *flags, *paths], target.environment()).require(CLEAN).stdout


def prove(
    first: PathLike,
    second: PathLike,
    *,
    ignore: Collection[str] = (),
    same_attributes: bool = False,
) -> Proof:
    """Whether two programs agree for all input values, at the layouts of the first one's inputs.

    `ignore` names kinds of mismatch that may pass, such as "layout". With `same_attributes`, what
    a second FX graph reads from `self` is taken to be what the first does.
    """
    flags = command.options(ignore=command.as_list(ignore), same_attributes=same_attributes)
    with command.program_files([first, second]) as paths:
        ending = command.run(["prove", *flags, *paths]).require(CLEAN, FINDING, UNKNOWN)
    if ending.code == UNKNOWN:
        return Proof("unknown", ending.stdout)
    return Proof("proved" if ending.code == CLEAN else "refuted", ending.stdout)


def capture(fn: Callable[..., object], args: Sequence[object] = ()) -> str:
    """Runs `fn(*args)` once, restores the arguments, and gives a program that does the same.

    Gives an UncheckedWarning for whatever the program leaves out.
    """
    from viewsmith import capturing

    return capturing.capture(fn, args)


@contextlib.contextmanager
def watch(
    out: PathLike | None = None,
    *,
    max_bytes: int | None = None,
    max_checks: int | None = None,
    time: float | None = None,
) -> Iterator[Watched]:
    """Holds each graph that `torch.compile` makes in the block against eager.

    At the end it minimizes what differed into `out`, by default a new folder in viewsmith-out/,
    and raises AssertionError. If no graph was compared, it raises InputError. An exception of the
    block goes on its way, after the findings are saved and printed. The limits are those of
    `viewsmith watch`, in bytes and seconds. It resets `torch.compile`'s caches at the start.
    """
    __tracebackhide__ = True
    session, watched = Session(Limits.of(max_bytes, max_checks, time)), Watched()
    out = out and Path(out).absolute()

    def conclude() -> None:
        folder = out or (_new_folder("watch-") if session.report.failures else None)
        vars(watched).update(vars(session.conclude(folder)))

    try:
        with session:
            yield watched
    except BaseException:
        conclude()
        if watched.findings:
            print(watched, file=sys.stderr)
        raise
    conclude()
    if not watched:
        raise (AssertionError if watched.findings else InputError)(str(watched))
    warn_unchecked(watched.unchecked, stacklevel=4)


def assert_matches_eager(
    fn: Callable[..., object],
    args: Sequence[object] = (),
    *,
    backend: Backend = "inductor",
    dynamic: bool = False,
    fullgraph: bool = False,
    rtol: float | None = None,
    atol: float | None = None,
    ignore: Collection[str] = (),
) -> None:
    """Raises AssertionError if a caller could tell `torch.compile(fn, backend=backend)` from `fn`.

    Both run in this process, on copies of the arguments that keep their strides, offsets and
    aliasing. Tensors in objects, modules, closures and globals count as arguments. Gradients are
    compared too. `ignore` names kinds of mismatch, such as "layout". Rounding is no difference,
    unless `rtol` or `atol` is given. Gives an UncheckedWarning for whatever a pass leaves out.
    """
    __tracebackhide__ = True
    from viewsmith.in_process.compare import Tolerance
    from viewsmith.watching.calls import Compiler, compare_with_eager

    compiler = Compiler(backend, dynamic=dynamic, fullgraph=fullgraph)
    differences, omissions = compare_with_eager(fn, args, compiler, Tolerance(rtol, atol), ignore)
    if differences:
        name = getattr(backend, "__name__", backend)
        raise AssertionError("\n  ".join([f"backend {name} differs from eager:", *differences]))
    warn_unchecked(omissions)
