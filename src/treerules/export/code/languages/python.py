"""Python. A missing number is NaN, and any other missing value is None."""

import re
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from treerules.export.code.language import ARITHMETIC, Language, Spelling
from treerules.export.code.text import as_json_number, number_literal, quoted
from treerules.export.header import code_point

_PRAGMA = r"#(?= *(?i:noqa|ruff|fmt|type))"  # in a comment, a tool would obey it
_KEYWORDS = """False None True and as assert async await break class continue def del elif else except finally
for from global if import in is lambda nonlocal not or pass raise return try while with yield"""
_TAKEN = "row sums array date datetime inf isnan l I O"


def _text(text: str) -> str:
    return quoted(text, code_point, unsafe=_PRAGMA, quote="'" if text.count('"') > text.count("'") else '"')


def _moment(moment: Any) -> str:
    return repr(moment).removeprefix("datetime.")


def _labels(classes: Sequence[Any]) -> tuple[str, Callable[[Any], str]]:
    literals: dict[type, Callable[[Any], str]] = {str: _text, float: _NUMBER.literal}
    return type(classes[0]).__name__, literals.get(type(classes[0]), repr)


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
    reserved=_KEYWORDS.split(),
    taken=_TAKEN.split(),
    tree="_tree_{0}",
    in_tree="x.{0}",  # passing each as an argument would nearly double the time
    read=lambda reader, column, field: f"_{reader}(row, {column})",
    line_comment="#",
    comment=lambda line: re.sub(_PRAGMA, lambda found: code_point(found[0]), line),
    either=" or ",
    both=" and ",
    operations=ARITHMETIC
    | {
        "nonzero": "_nonzero({0})",
        "outside": "_outside({0}, {1}, {2})",
        "required": "_required({0})",
        "ratio": "_ratio({0}, {1})",
        "abs": "abs({0})",
        "min": "_least({0}, {1})",
        "max": "_greatest({0}, {1})",
        "logit": "_logit({0}, {1})",
        "knots": "({all})",
        "interpolate": "_interpolate({0}, {1})",
        "exp": "_exp({0})",
        "sigmoid": "1 / (1 + _exp(-{0}))",
        "signed_square": "{0} * abs({0})",
        "list": "({all}{comma})",
        "softmax": "_softmax({0})",
        "if_above": "{2} if {0} > {1} else {3}",
        "if_at_least": "{2} if {0} >= {1} else {3}",
        "first_largest": "CLASSES[{0}.index(max({0}))]",
    },
    shares="({all})",
    takes_ladders=lambda size: size.is_tree or size.in_file <= 35_000,
    encodings={
        "number": "{x}",
        "lookup": "_leaf(_NODES, _SETS, x, {x})",
        "text": "_code({x}, _CODES_{slot})",
        "level": "_code({x}, _CODES_{slot})",
        "boolean": "_flag({x})",
        "date": "_day({x})",
        "day": "_day({x})",
        "time": "_time_of_day({x})",
    },
    in_table=as_json_number,
    definition=r"^def (\w+)",
)
