"""Python, laid out as `ruff format` would. A missing number is NaN, and any other missing value is None."""

import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attrs import evolve

from treerules.export.code.language import Language, Spelling
from treerules.export.code.text import code_point, number_literal, quoted

_WIDTH = 88
_TOKEN = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|  \# .*|[][(){},]""")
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
    return "".join(f"{part}\n" for line in source.split("\n")[:-1] for part in _fitted(line))


def _fitted(line: str) -> Iterator[str]:
    """Breaks a long line at its last brackets, an item to a line. The comma after each keeps it that way."""
    if _fits(line) or line.lstrip().startswith("#"):
        yield line
        return
    opened: list[list[int]] = []  # for each open bracket, its position and those of its commas
    marks, end = [0, 0], len(line)
    for token in _TOKEN.finditer(line):
        if token[0] in "([{":
            opened.append([token.start()])
        elif token[0] == "," and opened:
            opened[-1].append(token.start())
        elif token[0] in ")]}":
            marks = [*opened.pop(), token.start()]
        elif token[0].startswith("  #"):
            end = token.start()
    head, tail = line[: marks[0] + 1], line[marks[-1] :]
    items = [item for start, stop in itertools.pairwise(marks) if (item := line[start + 1 : stop].strip())]
    margin = line[: len(line) - len(line.lstrip())]
    is_list = len(items) > 1 or (items and head.endswith(("= [", "([")))
    is_test = line.lstrip().startswith("if ")
    if (
        is_list
        and _fits(head)
        and line[marks[-1] + 1 : end] in ("", ":", ",")
        and is_test == head.endswith("{")
    ):
        yield head
        yield from (part for item in items for part in _fitted(f"{margin}    {item},"))
        yield margin + tail
    elif line.endswith(",") or (end < len(line) and line.lstrip().startswith("return ")):
        yield line  # a literal, which nothing can break
    else:
        yield f"{line}  # fmt: skip"


def _fits(line: str) -> bool:
    """A character beyond ASCII may be two columns wide."""
    return 2 * len(line) - len(line.encode("ascii", "ignore")) <= _WIDTH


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
