"""Rows and answers as lines of ASCII, which a driver in any language can read and write without loss.

The driver first writes a line of the code's classes. Spaces part the values, and bars the outputs. A value's
first letter is its type:

    -  missing     n  float64     i  integer     b  0 or 1     x  UTF-8, in hex     !  an error's text, in hex
    d  a date, as days since 1970, a slash, and ISO 8601       t  a timestamp: the same, with microseconds
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from treerules.errors import TreeRulesError
from treerules.export.code.text import day_number, microseconds
from treerules.model.schema import Feature
from treerules.scoring.rows import Row
from treerules.verification.runner import Raised


def written_rows(rows: Sequence[Row], features: Sequence[Feature], encode: Callable[[str], bytes]) -> str:
    writers: dict[str, Callable[[Any], str]] = {
        "number": _number,
        "text": lambda text: f"x{encode(str(text)).hex()}",
        "boolean": "b{:d}".format,
        "date": lambda day: f"d{day_number(day)}/{day.isoformat()}",
        "timestamp": lambda moment: f"t{microseconds(moment)}/{moment.isoformat()}",
    }
    columns = [(each.name, writers[each.value_type]) for each in features]
    return "".join(
        " ".join("-" if row[name] is None else write(row[name]) for name, write in columns) + "\n"
        for row in rows
    )


def _number(value: float) -> str:
    return (
        f"n{value!r}"
        if math.isfinite(value)
        else f"n{value}".replace("inf", "Infinity").replace("nan", "NaN")
    )


def _text(digits: str) -> str:
    return bytes.fromhex(digits).replace(b"\xc0\x80", b"\0").decode(errors="replace")


_READERS: dict[str, Callable[[str], Any]] = {
    "n": float,
    "i": int,
    "b": "1".__eq__,
    "x": _text,
    "!": lambda digits: Raised(_text(digits)),
}


def read_answers(printed: str, n_rows: int, are_lists: Sequence[bool]) -> tuple[list[Any], list[list[Any]]]:
    """The classes, and a column for each output."""

    def answer(part: str, is_list: bool) -> Any:
        values = [_READERS[token[0]](token[1:]) for token in part.split()]
        return values[0] if len(values) == 1 and (not is_list or part[0] == "!") else values

    try:
        [first], *lines = (line.split("|") for line in printed.splitlines())
        classes = answer(first, is_list=True)
        columns = [[answer(parts[at], is_list) for parts in lines] for at, is_list in enumerate(are_lists)]
        if len(lines) == n_rows:
            return classes, columns
    except (LookupError, ValueError):
        pass
    raise TreeRulesError("The code prints something of its own, or stops early. Take that out to check it.")
