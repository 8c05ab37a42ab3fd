"""repro.py and report.md for a program that the binary cannot read."""

from __future__ import annotations

import re
from collections.abc import Sequence

import torch

from viewsmith.capturing import spelling

_COMPARE_CALLS = """
def observe(function):
    arguments = inputs()
    return [*function(*arguments), *arguments]
"""
_COMPARE_MAINS = """
def observe(function):
    return main(function)
"""
_ENDING = """

compiled = torch.compile(forward, {keywords})
expected, actual = observe(forward), observe(compiled)
"""
_VALUES = "torch.testing.assert_close(actual, expected, equal_nan=True)\n"
_CHECKS = {
    "alias": """for way in (id, lambda tensor: tensor.untyped_storage().data_ptr()):
    pairs = [[[way(a) == way(b) for a in run] for b in run] for run in (actual, expected)]
    assert pairs[0] == pairs[1], pairs
""",
    "layout": """for a, b in zip(actual, expected):
    assert (a.stride(), a.storage_offset()) == (b.stride(), b.storage_offset()), (a, b)
""",
    "storage": """for a, b in zip(actual[::-1], expected[::-1]):
    assert a.untyped_storage().tolist() == b.untyped_storage().tolist(), (a, b)
""",
}


def write_reproducer(program: str, kind: str, backend: str | None, keywords: Sequence[str]) -> str:
    """`backend` is a registered name or MODULE:NAME. With None, the reader has to supply it."""
    module, _, name = (backend or "").partition(":")
    if backend is None:
        before, spelled = "\n\nbackend = None  # put yours here\nassert backend\n", "backend"
    elif name:
        before, spelled = f"\n\nimport {module}\n", f"{module}.{name}"
    else:
        before, spelled = "", spelling.constant(backend)
    observe = _COMPARE_MAINS if "\ndef main(" in program else _COMPARE_CALLS
    ending = _ENDING.format(keywords=", ".join([f"backend={spelled}", "fullgraph=True", *keywords]))
    return f"{program}{before}\n{observe}{ending}{_CHECKS.get(kind, _VALUES)}"


def write_report(explanation: str, reproducer: str) -> str:
    def fenced(text: str, language: str) -> str:
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
        return f"{fence}{language}\n{text.rstrip()}\n{fence}\n"

    return (
        f"# torch.compile differs from eager\n\n{fenced(explanation, 'text')}\n"
        f"## Reproducer\n\n{fenced(reproducer, 'python')}\n"
        f"## Versions\n\n{fenced(versions(), 'text')}"
    )


def versions() -> str:
    return f"torch {torch.__version__}"
