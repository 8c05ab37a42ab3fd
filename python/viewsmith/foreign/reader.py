"""Reads a program. Nothing of its text runs: only what is printed again from the parsed form."""

from __future__ import annotations

import ast
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from viewsmith.capturing import spelling
from viewsmith.capturing.errors import CaptureError
from viewsmith.capturing.givens import Parameters, parameters_of
from viewsmith.capturing.inputs import require_input
from viewsmith.capturing.writing import Parts, spell_function
from viewsmith.command import InputError
from viewsmith.foreign.program import Call, Definition, Program, Ref, leaves, spell, spell_calls
from viewsmith.foreign.statements import File, FunctionReader, dotted, is_docstring

_OPENINGS = re.compile(
    r"import (torch|pathlib)|aten = torch\.ops\.aten|from (__future__|typing|torch) import [\w, ]+"
)
_SAVED = re.compile(
    r"saved = torch\.load\(pathlib\.Path\(__file__\)\.with_name\((.*)\), weights_only=True\)"
)
_TENSORS = ("Tensor", "Tensor | None", "list[Tensor]")
_ANNOTATIONS = re.compile(
    "|".join([*map(re.escape, _TENSORS), r"int|float|bool|None|tuple\[Tensor(, Tensor)+\]"])
)
_LITERAL = {"torch.tensor"}
# What `main` may call once `forward` has returned, to ask for gradients.
_AFTER_THE_CALL = {"torch.tensor", "torch.autograd.grad", "aten.detach.default", "aten.add.Tensor"}


class NotSupported(Exception):
    """The program may be right, but eager alone cannot be the oracle for it."""


class EagerRaises(Exception):
    """The program is not ok."""


def read_program(text: str, name: str, folder: Path) -> Program:
    """Its large tensors are in `folder`. Raises InputError, NotSupported or EagerRaises."""
    reader = _Reader(text, name, folder)
    return reader.program(reader.arguments())


def read_parts(parts: Parts) -> Program:
    text = "\n\n".join([*parts.definitions, parts.forward()])
    return _Reader(text, "the recorded graph", Path()).program([it for _, it in parts.parameters])


class _Reader:
    def __init__(self, text: str, path: str, folder: Path) -> None:
        self._folder = folder
        self._file = File(path, text.split("\n"))
        self._definitions: dict[str, str] = {}
        self._functions: dict[str, FunctionReader] = {}
        try:
            self._module = ast.parse(text)
        except SyntaxError as error:
            raise InputError(f"{path}:{error.lineno}:{error.offset}: {error.msg}") from error
        except (ValueError, RecursionError, MemoryError) as error:
            raise InputError(f"{path}: Python cannot parse it: {error}") from error
        # A graph's subgraphs stand below it, the innermost last.
        functions = [each for each in self._module.body if isinstance(each, ast.FunctionDef)]
        self._file.functions = {each.name for each in functions if not each.decorator_list}
        self._file.functions -= {"forward", "inputs", "main"}
        for node in self._module.body:
            if not isinstance(node, ast.FunctionDef):
                self._opening(node)
        for node in sorted(functions, key=lambda each: not each.decorator_list):
            self._function(node)
        if "forward" not in self._functions:
            raise self._file.error(self._module, "there is no `def forward`")

    def _opening(self, node: ast.stmt) -> None:
        text = ast.unparse(node)
        if isinstance(node, ast.ClassDef):
            raise NotSupported("it has both a class and foreign calls")
        if saved := _SAVED.fullmatch(text):
            self._load_tensors(node, saved[1])
        elif not _OPENINGS.fullmatch(text) and not is_docstring(node):
            raise self._file.error(
                node,
                "outside its functions a program holds only `import torch` and `aten = "
                "torch.ops.aten`. If this is ordinary PyTorch code, `viewsmith capture` runs it",
            )

    def _load_tensors(self, node: ast.stmt, quoted_name: str) -> None:
        try:
            file = (self._folder / "program").with_name(ast.literal_eval(quoted_name))
            saved = torch.load(file, map_location="cpu", weights_only=True)
        except Exception as error:
            cause = str(error).partition("\n")[0]
            raise self._file.error(
                node, f"cannot read the tensors beside the program: {cause:.200}"
            ) from error
        if not isinstance(saved, dict) or any(
            type(it) is not torch.Tensor for it in saved.values()
        ):
            raise self._file.error(node, f"{file} holds no dict of tensors")
        self._file.saved = saved

    def _function(self, node: ast.FunctionDef) -> None:
        if node.decorator_list:
            self._operator(node)
            return
        if node.name in self._functions or node.name in ("aten", "torch", "float", "complex"):
            raise self._file.error(node, f"`{node.name}` is defined twice")
        callables = _LITERAL | (
            {"forward", "torch.autograd.grad"} if node.name == "main" else set()
        )
        function = self._functions[node.name] = FunctionReader(self._file, node, callables)
        if node.name in self._file.functions:
            self._definitions[node.name] = _spell(node.name, function.parameters, function)

    def _operator(self, node: ast.FunctionDef) -> None:
        """The body of a custom operator, or its fake."""
        function = FunctionReader(self._file, node, _LITERAL)
        decorator = node.decorator_list[0]
        call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
        name = dotted(call.func)
        target = function.value(call.args[0]) if call.args else name.removesuffix(".register_fake")
        spelled = "torch.ops." + str(target).replace("::", ".")
        defaults = [f"={spell(function.value(each))}" for each in node.args.defaults]
        defaults = [""] * (len(function.parameters) - len(defaults)) + defaults
        if name.endswith(".register_fake") and {target, spelled} & self._file.operators.keys():
            spelled = self._file.operators.get(spelled) or self._file.operators[target]
            spelled = spelled.removesuffix(".default")
            qualified = spelled.removeprefix("torch.ops.").replace(".", "::")
            heads = map("".join, zip(function.parameters, defaults, strict=True))
            self._definitions[spelled] += f'\n\n@torch.library.register_fake("{qualified}")\n'
            self._definitions[spelled] += _spell("_", list(heads), function)
            return
        is_named = re.fullmatch(r"(?!aten::)\w+::\w+", str(target), re.ASCII)
        keywords = [each.arg for each in call.keywords]
        if name != "torch.library.custom_op" or not is_named or keywords != ["mutates_args"]:
            raise self._file.error(
                decorator,
                'a decorator is `torch.library.custom_op("mylib::name", mutates_args=...)`, or the '
                "`register_fake` of an operator above",
            )
        typed = [
            f"{parameter}: {self._annotation(each, each.annotation)}{default}"
            for parameter, each, default in zip(
                function.parameters, node.args.args, defaults, strict=True
            )
        ]
        renamed = dict(zip((each.arg for each in node.args.args), function.parameters, strict=True))
        written = call.keywords[0].value
        written = ast.Tuple(written.elts) if isinstance(written, ast.Set) else written
        names = function.value(written)
        names = names if names == "unknown" else tuple(renamed.get(it, it) for it in leaves(names))
        self._definitions[spelled] = (
            f'@torch.library.custom_op("{target}", mutates_args={spell(names)})\n'
        ) + _spell(
            spelling.Names(self._file.functions).like(node.name),
            typed,
            function,
            f" -> {self._annotation(node, node.returns)}",
        )
        for each in (node.name, spelled, f"{spelled}.default"):
            self._file.operators[each] = f"{spelled}.default"

    def _annotation(self, owner: ast.AST, node: ast.expr | None) -> str:
        text = ast.unparse(node).replace("torch.", "") if node else ""
        text = re.sub(r"Optional\[Tensor\]|None \| Tensor", "Tensor | None", text)
        text = re.sub("List|Sequence", "list", text).replace("Tuple", "tuple")
        if not _ANNOTATIONS.fullmatch(text):
            raise self._file.error(owner, "annotate this with tensors, int, float, bool or None")
        return text.replace("Tensor", "torch.Tensor")

    def _all_definitions(self) -> tuple[Definition, ...]:
        """Each above its users."""
        pending = [Definition(*each) for each in self._definitions.items()]
        ordered: list[Definition] = []
        while pending:
            ready = [it for it in pending if not any(it.uses(other) for other in pending)]
            if not ready:
                raise self._file.error(self._module, f"`{pending[0].spelling}` calls itself")
            ordered += ready
            pending = [each for each in pending if each not in ready]
        return tuple(ordered)

    def arguments(self) -> list[Any]:
        if "main" in self._functions:
            calls, returned = _before_the_call(self._functions["main"].calls)
        elif "inputs" in self._functions:
            calls, returned = self._functions["inputs"].calls, self._functions["inputs"].returned
        else:
            raise self._file.error(self._module, "there is no `def inputs`")
        texts = [each.text for each in self._all_definitions()]
        outputs = [spell(each) for each in leaves(returned) if each is not None]
        try:
            with Parts(texts, [], spell_calls(calls, returned), outputs).loaded() as module:
                vars(module)["saved"] = self._file.saved
                with torch.random.fork_rng(devices=[]):
                    torch.manual_seed(0)
                    tensors = list(leaves(module.forward()))
            for tensor in tensors:
                require_input(tensor, "an argument")
        except CaptureError as error:
            raise NotSupported(str(error)) from error
        except Exception as error:
            raise EagerRaises(f"making the arguments raises {describe(error)}") from error
        named = zip(self._functions["forward"].parameters, tensors, strict=False)
        givens = [given for _, given in parameters_of(named)]
        return givens + tensors[len(givens) :]

    def program(self, arguments: Sequence[Any]) -> Program:
        forward = self._functions["forward"]
        if len(arguments) != len(forward.parameters):
            raise self._file.error(
                self._module,
                f"`forward` takes {len(forward.parameters)} arguments, and gets {len(arguments)}",
            )
        outputs = tuple(each for each in leaves(forward.returned) if each is not None)
        if not all(isinstance(each, Ref) for each in outputs):
            raise self._file.error(self._module, "`forward` may return only tensors")
        parameters: Parameters = list(zip(forward.parameters, arguments, strict=True))
        return Program(self._all_definitions(), parameters, tuple(forward.calls), outputs)


def _spell(name: str, parameters: Sequence[str], function: FunctionReader, end: str = "") -> str:
    body = [*spell_calls(function.calls, function.returned), f"return {spell(function.returned)}"]
    return spell_function(name, parameters, body, end)


def _before_the_call(calls: Sequence[Call]) -> tuple[Sequence[Call], Any]:
    """Of `main`: the statements that make the arguments, and those."""
    places = [position for position, call in enumerate(calls) if call.operator == "forward"]
    after = calls[places[0] + 1 :] if places else ()
    if (
        not places
        or calls[places[0]].mode
        or any(it.operator not in _AFTER_THE_CALL for it in after)
    ):
        raise NotSupported(
            "beside foreign calls, `main` may only call `forward` once and then ask for gradients"
        )
    return calls[: places[0]], calls[places[0]].args


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0][:300]
