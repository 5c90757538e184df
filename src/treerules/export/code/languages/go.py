"""Go, laid out as gofmt would. Each value is a pointer, so one that is left out is missing."""

import datetime as dt
import math
import re
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from treerules.export.code.language import ARITHMETIC, Language, Spelling
from treerules.export.code.text import camel_case, check_64_bits, lower, number_literal, quoted
from treerules.export.header import code_point

_KEYWORDS = """break case chan const continue default defer else fallthrough for func go goto if import
interface map package range return select struct switch type var"""
_TAKEN = "row sums math time nil true false bool string float32 float64 perClass"
_digits = number_literal("math.Inf(1)", "math.Inf(-1)")


def _number(value: float) -> str:
    """Go's constants have no negative zero."""
    return "math.Copysign(0, -1)" if value == 0 and math.copysign(1, value) < 0 else _digits(value)


def _text(text: str) -> str:
    return quoted(text, code_point)


def _timestamp(moment: dt.datetime) -> str:
    return f"utc({', '.join(map(str, [*moment.timetuple()[:6], moment.microsecond]))})"


def _labels(classes: Sequence[Any]) -> tuple[str, Callable[[Any], str]]:
    check_64_bits(classes, "Go")
    types: dict[type, tuple[str, Callable[[Any], str]]] = {
        str: ("string", _text),
        bool: ("bool", lower),
        int: ("int64", str),
    }
    return types.get(type(classes[0]), ("float64", _number))


def _exported(words: list[str]) -> str:
    """Only a name that begins with a capital can be used outside its package."""
    name = "".join(word[:1].upper() + word[1:] for word in words)
    return name if name[0].isascii() else f"X{name}"


def is_json_tag(name: str) -> bool:
    """encoding/json passes over any other name in a tag, and would leave the field missing."""
    return name != "-" and re.fullmatch(r"(?a)[\w !#$%&()*+\-./:;<=>?@\[\]^{|}~]+", name) is not None


def _read(reader: str, column: str, field: str) -> str:
    return f"number(row.{field})" if reader == "number" else f"row.{field}"


_POINTER = Spelling(
    type="*string",
    literal=_text,
    missing="{x} == nil",
    present="{x} != nil",
    at_most="!instant({x}).After({v})",
    above="instant({x}).After({v})",
    equal="oneOf({x}, {v})",
    unequal="!oneOf({x}, {v})",
    one_of="oneOf({x}, {v})",
    none_of="!oneOf({x}, {v})",
    true="*{x}",
    false="!*{x}",
    guarded=("at_most", "above", "true", "false"),
)

GO = Language(
    name="go",
    endings=(".go",),
    spellings={
        "number": Spelling(
            type="float64", literal=_number, missing="math.IsNaN({x})", present="!math.IsNaN({x})"
        ),
        "text": _POINTER,
        "boolean": evolve(_POINTER, type="*bool", literal=lower),
        "date": evolve(
            _POINTER,
            type="*time.Time",
            literal="date({0.year}, {0.month}, {0.day})".format,
            at_most="!day({x}).After({v})",
            above="day({x}).After({v})",
        ),
        "timestamp": evolve(_POINTER, type="*time.Time", literal=_timestamp),
    },
    labels=_labels,
    case=camel_case,
    field_case=_exported,
    reserved=set(_KEYWORDS.split()),
    taken=_TAKEN.split(),
    read=_read,
    comment=lambda line: re.sub(r"[+:](?=build)", lambda found: code_point(found[0]), line),  # for go vet
    operations=ARITHMETIC
    | {
        "nonzero": "nonzero({0})",
        "outside": "outside({0}, {1}, {2})",
        "required": "required({0})",
        "plus": "plus({0}, {1})",
        "minus": "minus({0}, {1})",
        "times": "times({0}, {1})",
        "ratio": "ratio({0}, {1})",
        "abs": "math.Abs({0})",
        "min": "least({0}, {1})",
        "max": "greatest({0}, {1})",
        "logit": "logit({0}, {1})",
        "knots": "[]float64{{{all}}}",
        "interpolate": "interpolate({0}, {1})",
        "multiply": "float64({0} * {1})",  # the conversion rounds, so that no addition can fuse with it
        "exp": "math.Exp({0})",
        "sigmoid": "1 / (1 + math.Exp(-{0}))",
        "signed_square": "{0} * math.Abs({0})",
        "list": "perClass{{{all}}}",
        "softmax": "softmax({0})",
        "if_above": "choose({0} > {1}, {2}, {3})",
        "if_at_least": "choose({0} >= {1}, {2}, {3})",
        "first_largest": "Classes[firstLargest({0})]",
    },
    label="Classes[{0}]",
    widened="float64({0})",
    shares="perClass{{{all}}}",
    encodings={
        "number": "{x}",
        "lookup": "float64(leaf(nodes[:], sets[:], x[:], {x}))",
        "text": "textCode({x}, codes{slot})",
        "level": "numberCode({x}, codes{slot})",
        "boolean": "flagCode({x})",
        "date": "dayNumber({x})",
        "day": "dayNumber({x})",
        "time": "timeOfDay({x})",
    },
    definition=r"^(?:func|type) (\w+)",
    takes_ladders=lambda size: size.in_function <= 5_000 and size.in_file <= 12_000,
    name_pattern=r"(?a)[A-Za-z]\w*",
)
