"""The standard-library scalars that a model holds: labels, categories, thresholds and names."""

import datetime as dt
import math
import unicodedata
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from treerules.errors import TreeRulesError, listing

Label = str | bool | int | float
Cut = float | dt.date
"""A threshold: a number, a date, or a datetime without a time zone."""

LARGEST_WHOLE = 2**53
"""Above this, float64 no longer tells neighbouring whole numbers apart."""

MISSING_MARKERS = ("na", "n/a", "n.a.", "#n/a", "<na>", "null", "none", "nan", "nat", "?", "\\n")
"""What files write for a missing value, in any letter case."""


def as_name(value: object) -> str:
    if not isinstance(value, str):
        raise TreeRulesError(f"A name or a note must be text, not {value!r}.")
    if not value.isascii():
        try:
            value.encode()
        except UnicodeEncodeError:
            raise TreeRulesError(f"{value!r} is not valid Unicode. Check its file's encoding.") from None
    return str.__str__(value)


def as_finite(value: Any) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except OverflowError:
        raise TreeRulesError("A number is too large for float64. Scale it down.") from None
    except TypeError:
        pass
    raise TreeRulesError(f"Expected a finite number, not {value!r}.")


def as_label(value: Any) -> Label:
    """A label or category as a plain Python value."""
    if type(value) is float and math.isfinite(value):
        return value
    if isinstance(value, str):
        return as_name(value)
    if isinstance(value, bool | np.bool_):
        return bool(value)
    if isinstance(value, int | np.integer):
        as_finite(value)
        return int(value)
    if isinstance(value, float | np.floating | Decimal) and math.isfinite(value):
        return float(value)
    raise TreeRulesError(f"A label or category must be text, a boolean or a finite number, not {value!r}.")


def as_cut(value: Any) -> Cut:
    if isinstance(value, float | int | np.floating | np.integer | Decimal):
        if not isinstance(value, bool) and value == value:
            return as_finite(value) if isinstance(value, int) else float(value) + 0.0  # turns -0.0 into 0.0
    elif isinstance(value, dt.date) and value == value:
        return as_moment(value) if isinstance(value, dt.datetime) else value
    raise TreeRulesError(f"A threshold must be a number, a date or a datetime, not {value!r}.")


def as_moment(value: dt.datetime) -> dt.datetime:
    """A plain datetime, to the microsecond: in UTC if it had a time zone."""
    if value.utcoffset() is not None:
        value = value.astimezone(dt.UTC)
    return dt.datetime.combine(value.date(), value.time()).replace(fold=0)


def as_tuple(values: Any, what: str) -> tuple[Any, ...]:
    if isinstance(values, tuple | list):
        return tuple(values)
    if isinstance(values, set | frozenset):
        return tuple(sorted(values, key=repr))
    if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
        raise TreeRulesError(f"{what} must be a tuple or a list, not {values!r}.")
    return tuple(values)


def folded(text: str) -> str:
    """The text apart from case, Unicode form, invisible characters, padding, a full stop and leading 0s."""
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", text)))
    bare = visible.casefold().rstrip(". ").lstrip()
    return (bare.lstrip("0") or "0") if bare.isdigit() else bare


def typed(values: Iterable[object]) -> tuple[tuple[type, object], ...]:
    """A comparison key under which 1, 1.0 and True differ."""
    return tuple((type(value), value) for value in values)


def check_distinct_and_alike(values: Iterable[Label], what: str) -> None:
    """One SQL column has one type, so a set of labels or categories must too."""
    values = list(values)
    examples = {type(value): value for value in values}
    if len(examples) > 1:
        raise TreeRulesError(f"{what} mix types: {listing(examples.values())}. Give them all one type.")
    if len(set(values)) < len(values):
        seen: set[Label] = set()
        for value in values:
            if value in seen:
                raise TreeRulesError(f"{what} list {value!r} twice. List each once.")
            seen.add(value)


def previous(value: Any) -> Cut | None:
    """The greatest value below this one, if there is any."""
    if isinstance(value, float):
        return None if value == -math.inf else math.nextafter(value, -math.inf)
    step = dt.timedelta(microseconds=1) if isinstance(value, dt.datetime) else dt.timedelta(days=1)
    return None if value == type(value).min else value - step


def following(value: Any) -> Cut | None:
    """The least value above this one, if there is any."""
    if isinstance(value, float):
        return None if value == math.inf else math.nextafter(value, math.inf) + 0.0
    step = dt.timedelta(microseconds=1) if isinstance(value, dt.datetime) else dt.timedelta(days=1)
    return None if value == type(value).max else value + step


Span = tuple[Any, Any]
"""`low < value <= high`, where None is no bound. So even -inf lies in a span whose `low` is None."""
