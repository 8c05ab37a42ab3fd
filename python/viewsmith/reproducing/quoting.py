"""Keeps a user's text from becoming code or markup."""

from __future__ import annotations

import ast
import json
import re


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return re.sub("[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda m: f"\\x{ord(m[0]):02x}", text)


def comment(text: str) -> str:
    # In a file's first lines, "coding:" would name its encoding.
    return "# " + re.sub("coding(?=[:=])", "coding ", printable(text))


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


def with_double_quotes(node: ast.AST) -> str:
    """Its code, with strings as the printer has them. The node is spoiled."""

    class Quotes(ast.NodeTransformer):
        def visit_Constant(self, node: ast.Constant) -> ast.expr:
            return ast.Name(literal(node.value)) if isinstance(node.value, str) else node

    return ast.unparse(Quotes().visit(node))


def code_span(text: str) -> str:
    mark, space = _backquotes(text, 1), " " if "`" in text else ""
    return f"{mark}{space}{printable(text)}{space}{mark}"


def fenced(content: str, language: str = "text") -> str:
    fence = _backquotes(content, 3)
    shown = re.sub("[^\n\t]+", lambda run: printable(run[0]), content.strip("\n"))
    return f"{fence}{language}\n{shown}\n{fence}"


def prose(text: str) -> str:
    """A sentence for Markdown. Of all its marks, only a pair of backquotes has a meaning."""
    parts = re.split(r"(?<!`)`([^`]+)`(?!`)", printable(text))
    # A word with a mention, an issue's number or an address would become a link, escaped or not.
    words = r"([^\s`]*(?:[@#]|://|www\.)[^\s`]*)|[\\`*_<>\[\]&~$|]"
    for i, part in enumerate(parts):
        if i % 2:
            parts[i] = f"`{part}`"
        else:
            parts[i] = re.sub(words, lambda it: f" `{it[1]}` " if it[1] else f"\\{it[0]}", part)
    return "".join(parts)


def _backquotes(content: str, least: int) -> str:
    """Longer than any run of them in the content, which so cannot end the block."""
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", content))])
