"""A printed program, and its text under a choice of edits."""

from __future__ import annotations

import ast
import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field

from viewsmith.reproducing.quoting import with_double_quotes
from viewsmith.reproducing.spelling.aten import AtenCall, read_call
from viewsmith.reproducing.spelling.calls import spell_call, spell_subscript
from viewsmith.reproducing.spelling.literals import spell_literal

# An edit is one of these, or the line of a call that gets its ordinary spelling.
Edit = int | str
SHORT_LITERALS = "short literals"
NO_TEMPORARIES = "no temporaries"
ASSIGNMENTS = "assignments"  # x[0] += y, which reads x[0] and also assigns it
CHAINED = "chained"  # x.fill_(0).t_(), where Dynamo does not see that `t_` is called on an input

_WIDTH = 88
_ATEN = "aten = torch.ops.aten"
_SIGNS = {"add_": "+=", "sub_": "-=", "mul_": "*=", "div_": "/=", "copy_": "=", "fill_": "="}


@dataclass(frozen=True)
class Statement:
    line: int
    function: str
    block: int  # the line that opens the function, or the `with`
    indent: str
    result: str  # empty if it binds none
    value: ast.expr
    call: AtenCall | None
    ordinary: str | None  # the spelling of `call`

    @property
    def is_pure(self) -> bool:
        if self.call:
            return not self.call.writes and self.call.name != "_print"
        return (
            not isinstance(self.value, ast.Call) or ast.unparse(self.value.func) == "torch.tensor"
        )


@dataclass
class Spelled:
    text: str = ""
    lines: dict[int, int] = field(default_factory=dict)  # where each line's work is now done
    # By line: the name that it no longer binds, and what stands for that.
    dropped: dict[int, tuple[str, str]] = field(default_factory=dict)


class PrintedProgram:
    """In the printer's form, each statement has one line, and binds a new name."""

    def __init__(self, text: str) -> None:
        self._lines = text.strip("\n").split("\n")
        self.statements: list[Statement] = []
        self._uses: Counter[str] = Counter()  # in `forward`
        for node in ast.parse("\n".join(self._lines)).body:
            if isinstance(node, ast.FunctionDef):
                self.statements += self._read(node, node.name)
                self._uses.update(_names(node) if node.name == "forward" else ())

    def _read(self, block: ast.FunctionDef | ast.With, function: str) -> Iterator[Statement]:
        for node in block.body:
            if isinstance(node, ast.With):
                yield from self._read(node, function)
            elif isinstance(node, ast.Assign | ast.Expr):
                result = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else ""
                call = read_call(node.value)
                ordinary = (spell_call(call) or _as_indexed_write(call, result)) if call else None
                place = (node.lineno, function, block.lineno, " " * node.col_offset)
                yield Statement(*place, result, node.value, call, ordinary)

    @property
    def may_be_fixed_by_a_graph_break(self) -> bool:
        """That is Dynamo's answer to a change of layout. But it captures sizes that depend on
        values only under fullgraph=True, so a program that may have those must keep that."""
        calls = [each.call for each in self.statements if each.call]
        depends = any(re.match("masked_s|index$|index_put", each.name) for each in calls)
        return any(each.changes_layout for each in calls) and not depends

    def spell(self, edits: Collection[Edit], remarks: Mapping[int, str] | None = None) -> Spelled:
        """`remarks` become comments at the ends of their lines."""
        remarks = remarks or {}
        spelled = Spelled()
        texts = dict(enumerate(self._lines, 1))
        moved: dict[int, int] = {}
        waiting: dict[str, tuple[Statement, str]] = {}  # what no write or block has come after
        last: tuple[Statement, str] | None = None
        for statement in self.statements:
            code = self._code(statement, edits)
            waiting = {name: it for name, it in waiting.items() if it[0].block == statement.block}
            taken = {}
            for name in _names(ast.parse(code)):
                if name in waiting:
                    longer = _substitute(code, name, waiting[name][1])
                    if len(f"{statement.indent}{statement.result} = {longer}") <= _WIDTH:
                        code, taken[name] = longer, waiting.pop(name)
            for name, (source, its_code) in taken.items():
                del texts[source.line]
                moved[source.line] = statement.line
                spelled.dropped[source.line] = (name, _unparse(its_code))
            if CHAINED in edits and last and (chain := _as_chain(*last, statement, code)):
                del texts[last[0].line]
                moved[last[0].line], code = statement.line, chain
            if ASSIGNMENTS in edits and statement.line in edits:
                code = _as_assignment(statement, code, taken) or code
            last = (statement, code)
            if code != ast.unparse(statement.value):
                bound = f"{statement.result} = " if statement.result else ""
                texts[statement.line] = statement.indent + bound + _unparse(code)
            if statement.line in remarks:
                texts[statement.line] += f"  # {remarks[statement.line]}"
            if not statement.is_pure:
                waiting.clear()
            elif NO_TEMPORARIES in edits and statement.function == "forward":
                # What stays an `aten.` call keeps its line, which may get a remark.
                is_aten = statement.call is not None and statement.line not in edits
                if self._uses[statement.result] == 1 and not is_aten:
                    waiting[statement.result] = (statement, code)

        if _ATEN in self._lines and not any(
            re.search(r"(?<!\.)\baten\.", t) for t in texts.values()
        ):
            line = self._lines.index(_ATEN) + 1
            del texts[line - 1], texts[line]
        spelled.lines = {old: new for new, old in enumerate(texts, 1)}
        for line in sorted(moved, reverse=True):
            spelled.lines[line] = spelled.lines[moved[line]]
        spelled.text = "\n".join(texts.values()) + "\n"
        return spelled

    def _code(self, statement: Statement, edits: Collection[Edit]) -> str:
        code = statement.ordinary if statement.line in edits else None
        if SHORT_LITERALS in edits:
            may_compute = statement.function in ("inputs", "main")
            code = code or spell_literal(statement.value, may_compute)
        return code or ast.unparse(statement.value)


def _names(node: ast.AST) -> list[str]:
    names = [each for each in ast.walk(node) if isinstance(each, ast.Name)]
    return [each.id for each in names if isinstance(each.ctx, ast.Load)]


def _substitute(code: str, name: str, value: str) -> str:
    class Substitution(ast.NodeTransformer):
        def visit_Name(self, node: ast.Name) -> ast.expr:
            return ast.parse(value, mode="eval").body if node.id == name else node

    return ast.unparse(Substitution().visit(ast.parse(code)))


def _unparse(code: str) -> str:
    return with_double_quotes(ast.parse(code))


def _as_indexed_write(call: AtenCall, result: str) -> str | None:
    if call.name != "index_put_" or result or "accumulate" in call.given:
        return None
    target, values = (ast.unparse(call.given[name]) for name in ("self", "values"))
    subscript = spell_subscript(call.given["indices"])
    return subscript and f"{target}[{subscript}] = {values}"


def _as_chain(first: Statement, first_code: str, then: Statement, code: str) -> str | None:
    if not (first.call and first.call.writes and then.call and then.call.changes_layout):
        return None
    method_of = f"{ast.unparse(then.call.given['self'])}."
    are_methods = first_code.startswith(method_of) and code.startswith(method_of)
    if not are_methods or first.result or first.block != then.block:
        return None
    return f"{first_code}.{code.removeprefix(method_of)}"


def _as_assignment(
    statement: Statement, code: str, taken: Mapping[str, tuple[Statement, str]]
) -> str | None:
    match ast.parse(code).body[0]:
        case ast.Expr(ast.Call(ast.Attribute(target, method), arguments, [])):
            if statement.result or statement.call is None or statement.call.subject is None:
                return None
        case _:
            return None
    if method == "index_put_" and (subscript := spell_subscript(arguments[0])):
        return f"({ast.unparse(target)})[{subscript}] = {ast.unparse(arguments[1])}"
    # Any other subscript gives a copy, or an item of a list.
    source = taken.get(ast.unparse(statement.call.subject))
    view = source[0].call if source else None
    if not isinstance(target, ast.Subscript) or not view or not view.is_view:
        return None
    if method == "zero_":
        return f"{ast.unparse(target)} = 0"
    sign = _SIGNS.get(method)
    return sign and f"{ast.unparse(target)} {sign} {ast.unparse(arguments[0])}"
