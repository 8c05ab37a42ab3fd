"""What the worker needs to know of a program's text, which is always in the printer's form."""

from __future__ import annotations

import re

import torch

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_OPERATOR = re.compile(r"\b(aten\.\w+\.\w+|higher_order\.\w+)\b")
_DEFINITION = re.compile(r'^@torch\.library\.custom_op\("(\w+)::', re.MULTILINE)
# The last choice consumes a string, so that nothing in it is taken for a name.
_NAMESPACE = re.compile(
    rf'^@torch\.library\.\w+\("(\w+)(::\w+")|\btorch\.ops\.(\w+)(\.)|{_STRING}', re.MULTILINE
)
_MARK = "_viewsmith"
_ONE_ADDITION = """
import torch
def inputs(): return (torch.ones(2, 16, device="{}"),)
def forward(x): return (torch.ops.aten.add_.Tensor(torch.ops.aten.select.int(x, 0, 1), 1),)
"""


class Source:
    def __init__(self, text: str) -> None:
        self.text = text
        self._namespaces = set(_DEFINITION.findall(text))
        self._code = re.sub(_STRING, '""', text)
        self.defines_operators = bool(self._namespaces)
        self.prints = "aten._print." in self._code
        self.has_main = "\ndef main(forward)" in self._code
        self.has_control_flow = ".cond(" in self._code or ".while_loop(" in self._code

    def find_missing_operator(self) -> str | None:
        for name in _OPERATOR.findall(self._code):
            found = torch.ops
            for part in name.split("."):
                found = getattr(found, part, None)
            if found is None:
                return str(name)
        return None

    def with_own_namespaces(self, number: int) -> str:
        """PyTorch silently replaces an operator of the same name, and its caches go by name."""

        def rename(match: re.Match[str]) -> str:
            namespace, rest = match[1] or match[3], match[2] or match[4]
            if namespace not in self._namespaces:
                return match[0]
            return f"{match[0].removesuffix(rest)}{_MARK}{number}{rest}"

        return _NAMESPACE.sub(rename, self.text)


def one_addition(device: str) -> Source:
    return Source(_ONE_ADDITION.format(device))


def with_given_namespaces(message: str) -> str:
    return re.sub(rf"{_MARK}\d+", "", message)
