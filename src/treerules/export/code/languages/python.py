"""Python, laid out as `ruff format` would. A missing number is NaN, and any other missing value is None."""

import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from treerules.export.code.language import Language, Spelling
from treerules.export.code.text import code_point, number_literal, quoted

_WIDTH = 88
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|  \#|[][(){},]""")
_PRAGMA = r"#(?= *(?i:noqa|ruff|fmt|type))"  # in a comment, a tool would obey it
_KEYWORDS = """False None True and as assert async await break class continue def del elif else except finally
for from global if import in is lambda nonlocal not or pass raise return try while with yield"""
_TAKEN = "row date datetime inf isnan l I O"


def _text(text: str) -> str:
    return quoted(text, code_point, unsafe=_PRAGMA, quote="'" if text.count('"') > text.count("'") else '"')


def _moment(moment: Any) -> str:
    return repr(moment).removeprefix("datetime.")


def _labels(classes: Sequence[Any]) -> tuple[str, Callable[[Any], str]]:
    literals: dict[type, Callable[[Any], str]] = {str: _text, float: _NUMBER.literal}
    return type(classes[0]).__name__, literals.get(type(classes[0]), repr)


def _formatted(source: str) -> str:
    code, *tables = source.partition("\n_TABLES = ")
    return "\n".join(map(_fitted, code.split("\n"))) + "".join(tables)


def _fitted(line: str) -> str:
    """Breaks a long line at its last brackets, an item to a line. The comma after each keeps it that way."""
    if _fits(line) or (code := line.lstrip()).startswith("#"):
        return line
    marks, end = _last_brackets(line)
    head, tail = line[: marks[0] + 1], line[marks[-1] :]
    items = [item for start, stop in itertools.pairwise(marks) if (item := line[start + 1 : stop].strip())]
    margin = line.removesuffix(code)
    is_list = len(items) > 1 or (items and head.endswith("= ["))
    is_last = line[marks[-1] + 1 : end] in ("", ":", ",") and code.startswith("if ") == head.endswith("{")
    if is_list and is_last and _fits(head):
        return "\n".join([head, *(_fitted(f"{margin}    {item},") for item in items), margin + tail])
    is_literal = line.endswith(",") or (end < len(line) and code.startswith("return "))
    return line if is_literal else f"{line}  # fmt: skip"


def _last_brackets(line: str) -> tuple[list[int], int]:
    """The positions of the last pair of brackets and of the commas between them; and where the code ends."""
    opened: list[list[int]] = []
    marks = [0, 0]
    for token in _TOKEN.finditer(line):
        if (mark := token[0]) == "," and opened:
            opened[-1].append(token.start())
        elif mark in "([{":
            opened.append([token.start()])
        elif mark in ")]}":
            marks = [*opened.pop(), token.start()]
        elif mark == "  #":
            return marks, token.start()
    return marks, len(line)


def _fits(line: str) -> bool:
    """A character beyond ASCII may be two columns wide."""
    return len(line) <= _WIDTH // 2 or 2 * len(line) - len(line.encode("ascii", "ignore")) <= _WIDTH


_OBJECT = Spelling(
    literal=_text,
    missing="{x} is None",
    present="{x} is not None",
    one_of="{x} in {{{v}}}",
    none_of="{x} not in {{{v}}}",
    true="{x} is True",
    false="{x} is False",
    guarded=("at_most", "above"),
)
_NUMBER = evolve(
    _OBJECT, literal=number_literal("inf", "-inf"), missing="isnan({x})", present="not isnan({x})", guarded=()
)
_MOMENT = evolve(_OBJECT, literal=_moment)

PYTHON = Language(
    name="python",
    endings=(".py",),
    spellings={
        "number": _NUMBER,
        "text": _OBJECT,
        "boolean": evolve(_OBJECT, literal=repr),
        "date": _MOMENT,
        "timestamp": _MOMENT,
    },
    labels=_labels,
    case="_".join,
    reserved={*_KEYWORDS.split(), *_TAKEN.split()},
    comment=lambda line: re.sub(_PRAGMA, lambda found: code_point(found[0]), line),
    either=" or ",
    both=" and ",
    exp="_exp",
    abs="abs",
    takes_ladders=lambda size: size.is_tree or size.in_file <= 35_000,
    finish=_formatted,
)
