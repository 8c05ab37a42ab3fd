"""Writes FX graphs as programs: what a layer makes of one, and the stages of a compiler."""

from __future__ import annotations

import functools
import json
import math
import operator
import re
import textwrap
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.fx import GraphModule, Node
from torch.fx.experimental.proxy_tensor import make_fx

from viewsmith.capturing.givens import without_grad
from viewsmith.capturing.input_text import InputText
from viewsmith.capturing.inputs import Inputs
from viewsmith.capturing.spelling import Names
from viewsmith.worker.layers import Function, MakeInputs
from viewsmith.worker.source import with_given_namespaces

aten = torch.ops.aten

_SYMBOLIC = (torch.SymInt, torch.SymFloat, torch.SymBool)
_CHECKS = ("aten._assert_scalar.", "aten.sym_constrain_range")  # of numbers, which are left out

# Inductor's patterns put these functions in a graph, to be called when it is lowered.
_PASS_ON = ("splitwithsizes_cat_replace", "cat_splitwithsizes_replace")

# Decompositions leave these, whose values the reference lacks. `step` makes a call on the way.
_EXPANSIONS: dict[str, Callable[..., tuple[object, ...]]] = {
    "prims.fma": lambda step, a, b, c: (aten.add, step(aten.mul, a, b), c),
    "aten.isnan": lambda step, a: (aten.ne, a, a),
    "aten.fmod": lambda step, a, b: (
        aten.sub,
        a,
        step(aten.mul, step(aten.div, a, b, rounding_mode="trunc"), b),
    ),
}


def trace_to_program(source: str, function: Function, make_inputs: MakeInputs) -> str:
    """The source, with the graph of `function` as its `forward`."""
    writer = _Writer()
    module = make_fx(lambda *arguments: function(*arguments))(*make_inputs())
    forward = writer.function("forward", module)
    head, inputs = _parts(source)[:2]
    return "".join([head, *writer.branches, inputs, forward])


def stage_to_program(module: GraphModule, inputs: Sequence[object], source: str = "") -> str:
    """A compiler's graph on its arguments as they are now, with the names of its nodes.

    Symbolic numbers become those of this call. Custom operators are defined as in `source`.
    Raises, or gives a text that the parser refuses, if a program cannot say what the graph does.
    """
    placeholders = [node for node in module.graph.nodes if node.op == "placeholder"]
    writer, names = _StageWriter(), Names()
    tensors = Inputs(names)
    arguments = []
    for node, value in zip(placeholders, inputs, strict=True):
        if isinstance(value, torch.Tensor):
            arguments.append(tensors.add(value, "argument"))
        else:
            writer.numbers[node] = value
    statements = InputText(without_grad(tensors.before_the_run())).lines
    made = _definition("inputs", [], [*statements, f"return [{', '.join(arguments)}]"])
    text = _parts(source)[0] + made + writer.function("forward", module)
    if "aten." not in text:  # the parser then takes it for a program, and not for a graph
        text = re.sub(r"(?<=def forward\()self,? ?", "", text)
    return with_given_namespaces(text)


def _parts(source: str) -> list[str]:
    return re.split(r"^(?=def (?:inputs|forward)\()", source, flags=re.MULTILINE)


def _definition(name: str, parameters: Sequence[str], lines: Sequence[str]) -> str:
    body = "".join(f"    {line}\n" for line in lines)
    return f"def {name}({', '.join(parameters)}):\n{body}\n\n"


class _Writer:
    """Writes Python that PyTorch can run."""

    def __init__(self) -> None:
        self.branches: list[str] = []
        self._names: dict[Node, str] = {}

    def function(self, name: str, module: GraphModule) -> str:
        return _definition(name, *self._parameters_and_body(module))

    def _parameters_and_body(self, module: GraphModule) -> tuple[list[str], list[str]]:
        parameters, lines = [], []
        constants: dict[int, str] = {}  # names, by the id of their tensor
        for node in self._nodes(module):
            self._names[node] = self._name(node)
            if node.op == "placeholder":
                parameters.append(self._names[node])
            elif node.op == "output":
                results = torch.utils._pytree.tree_leaves(node.args)
                lines.append(f"return {self._spell([r for r in results if self._is_tensor(r)])}")
            elif node.op == "get_attr":
                value = operator.attrgetter(str(node.target))(module)
                lines += self._bind(node, self._attribute(node, value, constants))
            else:
                lines += self._lines(node)
        return parameters, lines

    def _nodes(self, module: GraphModule) -> Iterator[Node]:
        return iter(module.graph.nodes)

    def _name(self, node: Node) -> str:
        return f"{node.name}_"  # never that of a function of the source

    def _is_tensor(self, value: object) -> bool:
        return value is not None

    def _bind(self, node: Node, value: str | None) -> list[str]:
        if value is None:
            return []
        return [f"{self._names[node]} = {value}" if node.users else value]

    def _lines(self, node: Node) -> list[str]:
        if node.target is operator.getitem:
            whole, index = map(self._spell, node.args)
            return self._bind(node, f"{whole}[{index}]" if node.users else None)
        keywords = dict(node.kwargs)
        if str(node.target).startswith("aten._assert_tensor_metadata."):
            keywords.pop("device", None)  # tracing has tested it, and a program has no other
        return self._bind(node, self._call(node.target, *node.args, **keywords))

    def _call(self, target: object, /, *positional: object, **keywords: object) -> str:
        arguments = [self._spell(argument) for argument in positional]
        arguments += [f"{key}={self._spell(value)}" for key, value in keywords.items()]
        return f"{self._spell(target)}({', '.join(arguments)})"

    def _branch(self, node: Node, module: GraphModule) -> str | None:
        self._names[node] = name = f"traced_branch_{len(self._names)}"
        self.branches.append(self.function(name, module))
        return None

    def _attribute(self, node: Node, value: Any, constants: dict[int, str]) -> str | None:
        if isinstance(value, GraphModule):
            return self._branch(node, value)
        if id(value) in constants:
            self._names[node] = constants[id(value)]  # one tensor, which a call may write
            return None
        if not value.is_contiguous() or value.storage_offset() != 0:
            raise NotImplementedError(f"a program cannot hold the layout of `{node.target}`")
        if node.users:
            constants[id(value)] = self._names[node]
        if value.numel() == 0:
            return f"aten.zeros.default({list(value.shape)}, dtype={value.dtype})"
        return f"torch.tensor({self._spell(value.tolist())}, dtype={value.dtype})"

    def _spell(self, value: object) -> str:
        if isinstance(value, Node):
            return self._names[value]
        if isinstance(value, list | tuple):
            return f"[{', '.join(self._spell(item) for item in value)}]"
        if isinstance(value, float) and not math.isfinite(value):
            return "torch.nan" if math.isnan(value) else "torch.inf" if value > 0 else "-torch.inf"
        if isinstance(value, str | torch.device):
            return json.dumps(str(value))
        if isinstance(value, torch._ops.HigherOrderOperator):
            name = value.name()
            return "torch.cond" if name == "cond" else f"torch.ops.higher_order.{name}"
        if isinstance(value, torch._ops.OpOverload | torch._ops.OpOverloadPacket):
            return f"torch.ops.{value}"
        return repr(value)


class _Code(str):
    """An argument that is already spelled."""

    __slots__ = ()


class _StageWriter(_Writer):
    """Writes as FX prints, since the parser then knows the operators of compilers."""

    def __init__(self) -> None:
        super().__init__()
        self.numbers: dict[Node, object] = {}  # None for one that depends on values
        self._items: dict[Node, Sequence[object]] = {}  # of the tuples that the text does not have
        self._steps: list[str] = []  # the statements that the current node needs before its own

    def function(self, name: str, module: GraphModule) -> str:
        outer, self.branches = self.branches, []
        parameters, lines = self._parameters_and_body(module)
        nested = textwrap.indent("".join(self.branches), "    ")
        self.branches = outer
        if nested:
            lines.insert(0, "torch._C._set_grad_enabled(False)")  # only then may a branch write
        return _definition("forward", ["self", *parameters], lines) + nested

    def _nodes(self, module: GraphModule) -> Iterator[Node]:
        for node in module.graph.nodes:
            value = node.meta.get("val")
            if node in self.numbers or str(node.target).startswith(_CHECKS):
                continue
            if node.op != "output" and isinstance(value, (*_SYMBOLIC, int, float)):
                self.numbers[node] = value.node.hint if isinstance(value, _SYMBOLIC) else value
            else:
                yield node

    def _name(self, node: Node) -> str:
        return f"{node.name}_" if node.name in ("aten", "inputs", "forward") else node.name

    def _is_tensor(self, value: object) -> bool:
        return isinstance(value, Node | _Code) and value not in self.numbers

    def _bind(self, node: Node, value: str | None) -> list[str]:
        steps, self._steps = self._steps, []
        return [] if value is None else [*steps, f"{self._names[node]} = {value}"]

    def _step(
        self, node: Node, target: object, /, *positional: object, **keywords: object
    ) -> _Code:
        name = _Code(f"{node.name}_step{len(self._steps)}")
        self._steps.append(f"{name} = {self._call(target, *positional, **keywords)}")
        return name

    def _branch(self, node: Node, module: GraphModule) -> str | None:
        name = self._names[node]
        body = textwrap.indent(self.function(name, module), "    ")
        self.branches.append(f"class {name}(torch.nn.Module):\n{body}")
        return f"self.{name}"

    def _attribute(self, node: Node, value: Any, constants: dict[int, str]) -> str | None:
        if not isinstance(value, GraphModule | torch.Tensor):
            return None  # the schema of a `cond` that writes
        return super()._attribute(node, value, constants)

    def _lines(self, node: Node) -> list[str]:
        arguments: Any = node.args
        name = str(node.target)
        if node.target is operator.getitem and arguments[0] in self._items:
            return self._bind(node, self._spell(self._items[arguments[0]][arguments[1]]))
        if name == "auto_functionalized_v2":
            return self._bind(node, self._copy_and_write(node))
        if name == "cond":
            return self._bind(node, self._cond(*arguments))
        if expand := _EXPANSIONS.get(name.rpartition(".")[0]):
            call = expand(functools.partial(self._step, node), *arguments)
            return self._bind(node, self._call(*call))
        if getattr(getattr(node.target, "func", None), "__name__", "") in _PASS_ON:
            given: Any = node.kwargs["input_"]
            if isinstance(given, Node):
                return self._bind(node, self._spell(given))
            self._items[node] = given
            return []
        if re.match(r"aten\._foreach_\w+_\.", name):
            self._items[node] = arguments[0]  # made in-place, it still has the users of its results
        return super()._lines(node)

    def _cond(self, pred: object, true_fn: object, false_fn: object, operands: Any) -> str:
        tensors = [each for each in operands if self._is_tensor(each)]
        return self._call(torch.ops.higher_order.cond, pred, true_fn, false_fn, tensors)

    def _copy_and_write(self, node: Node) -> str:
        """Inductor notes which bases need no copy, and acts on that only some passes later."""
        keywords: dict[str, Any] = dict(node.kwargs)
        given = keywords.pop("_all_bases")
        copied = node.meta.get("only_clone_these_tensors", range(len(given)))
        bases = []
        for i, base in enumerate(given):
            # Unlike a clone, this keeps strides and offset.
            copy = self._call(aten.copy.default, base, base) if i in copied else self._spell(base)
            bases.append(_Code(f"{node.name}_base{i}"))
            self._steps.append(f"{bases[-1]} = {copy}")

        def view(prefix: str) -> object:
            def take(*parts: str) -> list[Any]:
                return [keywords.pop(prefix + part, None) for part in parts]

            if f"{prefix}length" in keywords:
                (length,) = take("length")
                return None if length is None else [view(f"{prefix}{i}_") for i in range(length)]
            index, _ = take("base_index", "alias")
            if f"{prefix}size" in keywords:
                layout = take("size", "stride", "storage_offset")
                return self._step(node, aten.as_strided.default, bases[index], *layout)
            if f"{prefix}slice_dim" in keywords:
                part = take("slice_dim", "slice_start", "slice_end")
                return self._step(node, aten.slice.Tensor, bases[index], *part)
            return None if index is None else bases[index]

        # A list's length stands before the keywords of its items.
        for key in list(keywords):
            if key in keywords and (written := re.fullmatch(r"_(\w+)_(length|base_index)", key)):
                keywords[written[1]] = view(f"_{written[1]}_")

        name, is_cond = self._names[node], str(node.args[0]) == "cond"
        count = len(node.meta["val"]) - len(bases)
        results = [f"{name}[{i}]" for i in range(count)] if is_cond or count > 1 else [name]
        self._items[node] = [*map(_Code, results), *bases]
        if not is_cond:
            return self._call(node.args[0], **keywords)
        count = sum(key.startswith("operand") for key in keywords)
        operands = [keywords[f"operand{i}"] for i in range(count)]
        return self._cond(keywords["pred"], keywords["true_fn"], keywords["false_fn"], operands)

    def _spell(self, value: object) -> str:
        if isinstance(value, _Code):
            return value
        if isinstance(value, Node) and value in self.numbers:
            if self.numbers[value] is None:
                raise NotImplementedError(f"`{value.name}` depends on the values of a tensor")
            value = self.numbers[value]
        return super()._spell(value)
