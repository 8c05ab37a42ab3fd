"""A regression test in the style of PyTorch's own."""

from __future__ import annotations

import re
import textwrap

from viewsmith.reproducing.probes import Probe, choose_probe
from viewsmith.reproducing.subject import Evidence, Subject

_IMPORT = "from torch.testing._internal.common_utils import run_tests, TestCase"
_LOCAL = re.compile(r"def (inputs|fresh_inputs|forward|on_copies)\(|class Model\(")
_SAME_NAMES = re.compile(r"(?<![.\w])(args|outputs|memory|storage|view|lines)\b")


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
    lines = [f"compiled = {made}"]
    if evidence["second_call"]:
        lines.append("compiled(*inputs())  # only the second call goes wrong")
    make = "fresh_inputs()" if evidence["second_call"] else "inputs()"
    lines.append(f"args, ref_args = {make}, {make}")
    if probe.holding:
        lines += [probe.holding, _in_eager(probe.holding)]
    for function, rename in (("forward", _in_eager), ("compiled", str)):
        call = f"outputs = {function}(*args)"
        lines.append(rename(f"with {listener}() as lines:\n    {call}" if listener else call))

    tolerance = "" if evidence["inexact"] else ", atol=0, rtol=0"
    values = ["outputs", *["args"] * ("inputs" in subject.shows)]
    if kind == "input":
        values.reverse()
    # The bug's own check comes first, so that the test fails for that reason.
    if probe.expression and (probe.holding or kind not in ("value", "input")):
        lines.append(_check(probe, tolerance))
    return lines + [f"self.assertEqual({each}, ref_{each}{tolerance})" for each in values]


def _check(probe: Probe, tolerance: str) -> str:
    sides = [probe.expression, _in_eager(probe.expression)]
    sides = [f"({side})" if side.endswith("view") else side for side in sides]  # a pair
    arguments = ", ".join(sides) + (tolerance if probe.as_lists else "")
    if len(arguments) > 60:
        arguments = f"\n    {sides[0]},\n    {arguments[len(sides[0]) + 2 :]},\n"
    return f"self.assertEqual({arguments})"


def _in_eager(code: str) -> str:
    return _SAME_NAMES.sub(r"ref_\1", code)
