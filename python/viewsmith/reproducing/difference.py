"""What eager gives and what the target does, and why, in the terms of repro.py."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from viewsmith.reproducing.probes import Probe
from viewsmith.reproducing.spelling.program import Spelled
from viewsmith.reproducing.subject import Evidence


def show_difference(probe: Probe, evidence: Evidence) -> str:
    words = probe.words.partition(", and a view")[0]
    expected, actual = evidence["expected"], evidence["actual"]
    if values := evidence["values"]:
        words += f": {values['dtype']}{values['size']}"
        count, size = len(values["expected"]), values["size"]
        if count < math.prod(size):
            words += f", flattened, elements {values['first']} to {values['first'] + count - 1}"
            size = [count]
        expected, actual = _aligned(values, size)
    return f"{words}\nexpected: {expected}\nactual:   {actual}"


def _aligned(values: Mapping[str, Any], size: Sequence[int]) -> list[str]:
    """So that each element stands above its counterpart."""
    pairs = list(zip(values["expected"], values["actual"], strict=True))
    sides = [[pair[side].rjust(max(map(len, pair))) for pair in pairs] for side in (0, 1)]
    return [_nested(side, size) for side in sides]


def _nested(elements: Sequence[str], size: Sequence[int]) -> str:
    if not size:
        return elements[0]
    step = len(elements) // size[0]
    rows = [_nested(elements[i : i + step], size[1:]) for i in range(0, len(elements), step)]
    return f"[{', '.join(rows)}]"


def explain_script(explanation: str, spelled: Spelled, script: str) -> tuple[str, str]:
    """The sentence, and the lines that it rests on. The explanation cites the printed program."""
    sentence, _, rest = explanation.partition("\n")
    cited = {int(line): code for line, code in re.findall(r"^  line (\d+): (.*)", rest, re.M)}
    lines = spelled.text.split("\n")
    above = script[: script.index(spelled.text)].count("\n")
    for line, (name, code) in spelled.dropped.items():
        # `inputs` may bind the same name.
        if [each for each in cited if cited[each].startswith(f"{name} = ")] == [line]:
            sentence = sentence.replace(f"`{name}`", f"`{code}`")
            operand = f"({code})" if re.search(r"^[-~]| [-+*/%&|^<>=!]+ ", code) else code
            sentence = sentence.replace(f"`{name}[", f"`{operand}[")

    def renumber(match: re.Match[str]) -> str:
        return re.sub(r"\d+", lambda it: str(spelled.lines.get(int(it[0]), 0) + above), match[0])

    # The values have a block of their own.
    sentence = re.sub(r"[;:] expected .*", "", sentence)
    sentence = re.sub(r"(?<!printed )\blines? \d+( and \d+)?", renumber, sentence)
    shown = sorted({spelled.lines[line] for line in cited})
    listing = [f"line {line + above}: {lines[line - 1].strip()[:160]}" for line in shown]
    return f"{_as_prose(sentence)}.", "\n".join(listing)


def _as_prose(sentence: str) -> str:
    """The terminal's wording is terse, and leaves unsaid that it tells of eager."""
    opening = "The first wrong element is"
    if found := re.fullmatch(r"(.+? \(\w+put \d+\))(?::| (is [^;]+);) (.+)", sentence):
        element, within, history = found.groups()
        return f"{opening} {element}{f', which {within}' if within else ''}. In eager, {history}"
    if found := re.fullmatch(r"(.+) (lies outside every input); (.+)", sentence):
        return "{} {}, which {}. In eager, {}".format(opening, *found.groups())
    return sentence
