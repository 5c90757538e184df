"""C99 that is also C++. Missing is NaN, a null pointer, a negative flag or the least 64-bit integer."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from typing import Any

from attrs import evolve

from treerules.export.code.language import ARITHMETIC, TERNARY, Language, Spelling
from treerules.export.code.text import (
    c_bytes,
    check_64_bits,
    day_number,
    lower,
    microseconds,
    number_literal,
    quoted,
    snake_case,
)
from treerules.export.header import code_point

_KEYWORDS = """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr constinit
continue decltype default delete do double dynamic_cast else enum explicit export extern false float for
friend goto if inline int long mutable namespace new noexcept not not_eq nullptr operator or or_eq private
protected public register reinterpret_cast requires restrict return short signed sizeof static static_assert
static_cast struct switch template this thread_local throw true try typedef typeid typename typeof
typeof_unqual union unsigned using virtual void volatile wchar_t while xor xor_eq"""
_MACROS = "complex errno i386 imaginary int64_t linux math_errhandling noreturn stderr stdin stdout sun unix"


def _text(text: str) -> str:
    """In ASCII, as MSVC reads other bytes in its code page. Two question marks could begin a trigraph."""
    return quoted(
        text, lambda each: "".join(f"\\{byte:03o}" for byte in c_bytes(each)), unsafe=r"(?<=\?)\?|[^ -~]"
    )


def _timestamp(moment: dt.datetime) -> str:
    return f"{microseconds(moment)} /* {moment} */"


def _labels(classes: Sequence[Any]) -> tuple[str, Callable[[Any], str]]:
    check_64_bits(classes, "C")
    types: dict[type, tuple[str, Callable[[Any], str]]] = {
        str: ("const char *", _text),
        bool: ("bool ", lower),
        int: ("int64_t ", str),
    }
    return types.get(type(classes[0]), ("double ", _NUMBER.literal))


_NUMBER = Spelling(
    type="double ",
    literal=number_literal("INFINITY", "-INFINITY"),
    missing="isnan({x})",
    present="!isnan({x})",
)
_TIMESTAMP = Spelling(
    type="int64_t ",
    literal=_timestamp,
    missing="{x} == INT64_MIN",
    present="{x} != INT64_MIN",
    guarded=("at_most", "above"),
)

C = Language(
    name="c",
    endings=(".c", ".h"),
    spellings={
        "number": _NUMBER,
        "text": Spelling(
            type="const char *",
            literal=_text,
            missing="{x} == NULL",
            present="{x} != NULL",
            equal="{name}_equals({x}, {v})",
            unequal="!{name}_equals({x}, {v})",
        ),
        "boolean": Spelling(
            type="int ",
            literal=lower,
            missing="{x} < 0",
            present="{x} >= 0",
            true="{x} > 0",
            false="{x} == 0",
        ),
        "date": evolve(_TIMESTAMP, literal=lambda day: f"{day_number(day)} /* {day} */"),
        "timestamp": _TIMESTAMP,
    },
    labels=_labels,
    case=snake_case,
    reserved={*_KEYWORDS.split(), *_MACROS.split()},
    has_unicode_names=False,
    taken=("row", "sums", "isnan", "fabs"),
    tree="{name}_tree_{0}",
    read=lambda reader, column, field: f"row->{field}",
    comment=lambda line: re.sub(r"(?<=\?)\?|[^ -~]", lambda found: code_point(found[0]), line),
    operations=ARITHMETIC
    | TERNARY
    | {
        "nonzero": "{name}_nonzero({0})",
        "outside": "{name}_outside({0}, {1}, {2})",
        "required": "{0}",
        "times": "{name}_product({0}, {1})",
        "abs": "fabs({0})",
        "min": "{name}_least({0}, {1})",
        "max": "{name}_greatest({0}, {1})",
        "logit": "{name}_logit({0}, {1})",
        "knots": "{{{all}}}",
        "interpolate": "{name}_interpolate({0}, {1}, sizeof {1} / sizeof *{1})",
        "multiply": "{name}_product({0}, {1})",
        "exp": "exp({0})",
        "sigmoid": "1 / (1 + exp(-{0}))",
        "signed_square": "{0} * fabs({0})",
        "list": "{{{all}}}",
        "softmax": "{name}_softmax({0}, {n})",
        "first_largest": "{name}_classes[{name}_first_largest({0}, {n})]",
    },
    label="{name}_classes[{0}]",
    widened="(double){0}",
    shares="TREERULES_LIST({name}_shares, {all})",
    encodings={
        "number": "{x}",
        "lookup": "{name}_leaf({name}_nodes, {name}_sets, x, {x})",
        "text": "{name}_text_code({x}, {name}_levels_{slot}, {n})",
        "level": "{name}_number_code({x}, {name}_levels_{slot}, {n})",
        "boolean": "{name}_flag({x})",
        "date": "{name}_date_number({x})",
        "day": "{name}_day_number({x})",
        "time": "{name}_time_of_day({x})",
    },
    definition=r"^(?:static .*?|struct )(\w+) ?[({]",
    takes_ladders=lambda size: size.in_file <= 12_000,  # `gcc -O2` takes about a second for each thousand
    name_pattern=r"(?a)[A-Za-z]\w*",
)
