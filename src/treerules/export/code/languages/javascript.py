"""JavaScript. A missing number is NaN, and any other missing value null. Moments compare as ISO text."""

from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from treerules.export.code.language import ARITHMETIC, TERNARY, Language, Spelling
from treerules.export.code.text import camel_case, lower, number_literal, quoted, utf16

_KEYWORDS = """arguments await break case catch class const continue debugger default delete do else enum eval
export extends false finally for function if implements import in instanceof interface let new null package
private protected public return static super switch this throw true try typeof undefined var void while with
yield"""


def _text(text: str) -> str:
    """With no `<`, the module can stand inside a page's script element."""
    return quoted(text, utf16, unsafe="<")


def _labels(classes: Sequence[Any]) -> tuple[str, Callable[[Any], str]]:
    if isinstance(classes[0], str):
        return "string", _text
    if isinstance(classes[0], bool):
        return "boolean", lower
    if isinstance(classes[0], float):
        return "number", _NUMBER.literal
    return ("bigint", 'BigInt("{}")'.format) if max(map(abs, classes)) >= 2**53 else ("number", str)


_OBJECT = Spelling(
    literal=_text,
    missing="{x} === null",
    present="{x} !== null",
    equal="{x} === {v}",
    unequal="{x} !== {v}",
    one_of="[{v}].includes({x})",
    none_of="![{v}].includes({x})",
    true="{x} === true",
    false="{x} === false",
    guarded=("at_most", "above"),
)
_NUMBER = evolve(
    _OBJECT,
    literal=number_literal("Infinity", "-Infinity"),
    missing="Number.isNaN({x})",
    present="!Number.isNaN({x})",
    guarded=(),
)

JAVASCRIPT = Language(
    name="javascript",
    endings=(".js", ".mjs"),
    spellings={
        "number": _NUMBER,
        "text": _OBJECT,
        "boolean": evolve(_OBJECT, literal=lower),
        "date": evolve(_OBJECT, literal=lambda day: _text(day.isoformat())),
        "timestamp": evolve(_OBJECT, literal=lambda moment: _text(moment.isoformat("T", "microseconds"))),
    },
    labels=_labels,
    case=camel_case,
    reserved=_KEYWORDS.split(),
    taken=("row", "sums", "sumTrees"),
    read=lambda reader, column, field: f"read{reader.capitalize()}(row, {column})",
    comment=lambda line: line.replace("<", utf16("<")),
    operations=ARITHMETIC
    | TERNARY
    | {
        "nonzero": "nonzero({0})",
        "outside": "outside({0}, {1}, {2})",
        "required": "required({0})",
        "abs": "Math.abs({0})",
        "min": "Math.min({0}, {1})",
        "max": "Math.max({0}, {1})",
        "logit": "logit({0}, {1})",
        "knots": "[{all}]",
        "interpolate": "interpolate({0}, {1})",
        "exp": "Math.exp({0})",
        "sigmoid": "1 / (1 + Math.exp(-{0}))",
        "signed_square": "{0} * Math.abs({0})",
        "list": "[{all}]",
        "softmax": "softmax({0})",
        "first_largest": "CLASSES[{0}.indexOf(Math.max(...{0}))]",
    },
    shares="[{all}]",
    takes_ladders=lambda size: size.in_file <= (5_000 if size.is_tree else 1_000),  # then tables are faster
    encodings={
        "number": "{x}",
        "lookup": "leaf(NODES, WAYS, SETS, x, {x})",
        "text": "code({x}, CODES_{slot})",
        "level": "code({x}, CODES_{slot})",
        "boolean": "Number({x} ?? NaN)",
        "date": "dayNumber({x})",
        "day": "dayNumber({x})",
        "time": "timeOfDay({x})",
    },
    definition=r"^(?:function|const) (\w+)",
)
