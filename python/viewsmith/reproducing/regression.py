"""A regression test in the style of PyTorch's own."""

from __future__ import annotations

import re
import textwrap

from viewsmith.reproducing.callers import OVERWRITTEN, SAVING_COPIES, main_definitions, run_main
from viewsmith.reproducing.probes import Probe, choose_probe
from viewsmith.reproducing.subject import Evidence, Subject

_IMPORT = "from torch.testing._internal.common_utils import run_tests, TestCase"
_LOCAL = re.compile(r"def (inputs|main|forward|on_copies)\(|class Model\(")
_SAME_NAMES = re.compile(r"(?<![.\w])(args|passed|outputs|memory|storage|view|lines)\b")


def write_test(
    subject: Subject,
    evidence: Evidence,
    name: str,
    program: str,
    compiler: str,
    made: str,
    listener: str,
) -> str:
    """`made` is the function under test, for which `compiler` has the definitions. `listener` is
    what the script calls printed_lines."""
    head, *definitions = program.strip("\n").split("\n\n\n")
    head = head.replace("import torch\n", f"import torch\n{_IMPORT}\n", 1)
    if _IMPORT not in head:
        head += f"\n{_IMPORT}"
    # Another compiler may read the function's source, and Dynamo treats closures in its own way.
    local = [each for each in definitions if _LOCAL.match(each) and not subject.foreign]
    shared = [each for each in definitions if each not in local]
    steps = _steps(subject, evidence, made, listener)
    body = textwrap.indent("\n\n".join([*local, "\n".join(steps)]), " " * 8)
    case = f"class TestViewsAndMutation(TestCase):\n    def {name}(self):\n{body}"
    parts = [
        head,
        *shared,
        compiler.strip("\n"),
        case,
        'if __name__ == "__main__":\n    run_tests()',
    ]
    return "\n\n\n".join(filter(None, parts))


def _steps(subject: Subject, evidence: Evidence, made: str, listener: str) -> list[str]:
    probe, kind = choose_probe(subject, evidence), evidence["kind"]
    if evidence["calls"]:
        definitions = [f"{each}\n" for each in main_definitions(probe)]
        has_arguments = bool(definitions)
        runs = _runs_of_main(probe, listener, evidence["overwritten"])
    else:
        definitions, has_arguments, runs = [], True, _runs_of_forward(probe, listener)
    lines = [*definitions, f"compiled = {made}", *runs]

    tolerance = "" if evidence["inexact"] else ", atol=0, rtol=0"
    values = ["outputs", *["args"] * (has_arguments and "inputs" in subject.shows)]
    if kind == "input":
        values.reverse()
    # The bug's own check comes first, so that the test fails for that reason.
    if probe.expression and (probe.holding or not probe.as_lists):
        lines.append(_check(probe, tolerance))
    return lines + [f"self.assertEqual({each}, ref_{each}{tolerance})" for each in values]


def _runs_of_forward(probe: Probe, listener: str) -> list[str]:
    lines = ["args, ref_args = inputs(), inputs()"]
    if probe.holding:
        lines += [probe.holding, _in_eager(probe.holding)]
    eager = _listening("outputs = forward(*args)", listener)
    return [*lines, _in_eager(eager), _listening("outputs = compiled(*args)", listener)]


def _runs_of_main(probe: Probe, listener: str, overwritten: bool) -> list[str]:
    eager = _in_eager(_listening("\n".join(run_main(probe, "forward")), listener))
    compiled = _listening("\n".join(run_main(probe, "compiled")), listener)
    if not overwritten:
        return [eager, compiled]
    return [
        _within(SAVING_COPIES, eager),
        _within("try:", compiled),
        _within("except RuntimeError as error:", f'self.assertIn("{OVERWRITTEN}", str(error))'),
        "    return",
    ]


def _listening(code: str, listener: str) -> str:
    return _within(f"with {listener}() as lines:", code) if listener else code


def _within(heading: str, code: str) -> str:
    return f"{heading}\n{textwrap.indent(code, '    ')}"


def _check(probe: Probe, tolerance: str) -> str:
    sides = [probe.expression, _in_eager(probe.expression)]
    sides = [f"({side})" if side.endswith("view") else side for side in sides]  # a pair
    arguments = ", ".join(sides) + (tolerance if probe.as_lists else "")
    if len(arguments) > 60:
        arguments = f"\n    {sides[0]},\n    {arguments[len(sides[0]) + 2 :]},\n"
    return f"self.assertEqual({arguments})"


def _in_eager(code: str) -> str:
    return _SAME_NAMES.sub(r"ref_\1", code)
