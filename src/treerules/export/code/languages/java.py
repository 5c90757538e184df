"""Java 11, in ASCII so that it compiles in any locale. A missing number is NaN, and any other value null."""

import datetime as dt
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve
from toolz import partition_all

from treerules.export.code.language import ARITHMETIC, TERNARY, Language, Size, Spelling
from treerules.export.code.text import (
    as_json_number,
    camel_case,
    check_64_bits,
    lower,
    number_literal,
    quoted,
    utf16,
)

_KEYWORDS = """abstract assert boolean break byte case catch char class const continue default do double else
enum extends false final finally float for goto if implements import instanceof int interface long native new
null package permits private protected public record return sealed short static strictfp super switch
synchronized this throw throws transient true try var void volatile while yield"""
_TAKEN = """row Answer ArrayList Arrays Boolean ChronoUnit Double Float HashMap IllegalArgumentException
Instant Integer List LocalDate LocalDateTime Long Map Math Number Object OffsetDateTime Pattern String
ZoneOffset ZonedDateTime ANSWERS CLASSES LEAVES NODES SETS TARGET TREES"""
_LONGEST_STRING = 10_000  # characters of up to 6 bytes; a constant holds 65,535


def _text(text: str) -> str:
    if len(text) > _LONGEST_STRING:
        parts = (_text("".join(part)) for part in partition_all(_LONGEST_STRING, text))
        return f'String.join("", {", ".join(parts)})'
    return quoted(text, utf16, unsafe="[^ -~]")


def _comment(line: str) -> str:
    """The compiler reads a backslash and a `u` as an escape even in a comment."""
    return "".join(each if each.isascii() else utf16(each) for each in line.replace("\\", "\\\\"))


def _timestamp(moment: dt.datetime) -> str:
    return f"LocalDateTime.of({', '.join(map(str, [*moment.timetuple()[:6], moment.microsecond * 1000]))})"


def _labels(classes: Sequence[Any]) -> tuple[str, Callable[[Any], str]]:
    check_64_bits(classes, "Java")
    if type(classes[0]) is int:
        return ("long", "{}L".format) if max(map(abs, classes)) >= 2**31 else ("int", str)
    types: dict[type, tuple[str, Callable[[Any], str]]] = {str: ("String", _text), bool: ("boolean", lower)}
    return types.get(type(classes[0]), ("double", _NUMBER.literal))


def _takes_ladders(size: Size) -> bool:
    """A method has at most 65,535 bytes: up to 40 for a test, and 8 for a number in the answers.

    A class has at most 65,535 slots for constants: 4 for a test and its leaf, and 3 for a method.
    """
    return size.in_function <= 1_600 and size.in_answers <= 7_600 and size.in_file <= 8_000


_NUMBER = Spelling(
    type="double",
    literal=number_literal("Double.POSITIVE_INFINITY", "Double.NEGATIVE_INFINITY"),
    missing="Double.isNaN({x})",
    present="!Double.isNaN({x})",
)
_OBJECT = Spelling(
    type="String",
    literal=_text,
    missing="{x} == null",
    present="{x} != null",
    at_most="!{x}.isAfter({v})",
    above="{x}.isAfter({v})",
    equal="{v}.equals({x})",
    unequal="!{v}.equals({x})",
    one_of="Arrays.asList({v}).contains({x})",
    none_of="!Arrays.asList({v}).contains({x})",
    guarded=("at_most", "above", "true", "false"),
)

JAVA = Language(
    name="java",
    endings=(".java",),
    spellings={
        "number": _NUMBER,
        "text": _OBJECT,
        "boolean": evolve(_OBJECT, type="Boolean", literal=lower),
        "date": evolve(
            _OBJECT, type="LocalDate", literal="LocalDate.of({0.year}, {0.month}, {0.day})".format
        ),
        "timestamp": evolve(_OBJECT, type="LocalDateTime", literal=_timestamp),
    },
    labels=_labels,
    case=camel_case,
    reserved={*_KEYWORDS.split(), *_TAKEN.split()},
    taken=("sums",),
    has_unicode_names=False,
    read=lambda reader, column, field: f"read{reader.capitalize()}(row, {column})",
    any_type="Object",
    comment=_comment,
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
        "knots": "{{{all}}}",
        "interpolate": "interpolate({0}, {1})",
        "exp": "Math.exp({0})",
        "sigmoid": "1 / (1 + Math.exp(-{0}))",
        "signed_square": "{0} * Math.abs({0})",
        "list": "{{{all}}}",
        "softmax": "softmax({0})",
        "first_largest": "CLASSES.get(firstLargest({0}))",
    },
    label="CLASSES.get({0})",
    widened="(double) {0}",
    shares="new double[] {{{all}}}",
    encodings={
        "number": "{x}",
        "lookup": "leaf(NODES, WAYS, SETS, x, {x})",
        "text": "textCode({x}, LEVELS_{slot})",
        "level": "numberCode({x}, LEVELS_{slot})",
        "boolean": "flag({x})",
        "date": "dateNumber({x})",
        "day": "dayNumber({x})",
        "time": "timeOfDay({x})",
    },
    in_table=as_json_number,
    definition=r"^    private static .*?(\w+)\(",
    takes_ladders=_takes_ladders,
    default_name="Model",
    has_packages=True,
    name_pattern=r"(?a)[A-Za-z]\w*",
)
