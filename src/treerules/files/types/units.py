"""Amounts with a unit, such as "$12" or "3.5 kg", which would otherwise become a category each."""

import re

from attrs import frozen

from treerules.files.types.profile import Example, Profile
from treerules.files.types.shapes import Shape

_AMOUNT = r"[-+]?\.?\d[\d.,]*"
_BEFORE = r"\p{Sc}[ \xa0]?"
_AFTER = r"[ \xa0]?[\p{L}\p{Sc}%°][^\d]{0,7}"
_MEASURED = r"\p{Sc}|%|\d[.,]\d"
_MAY_BE_AMOUNT = re.compile(r"(?![a-zA-Z])\D{0,4}\d[\d.,]*\D{0,9}")  # spares most columns the query
_MOST_CATEGORIES = 10  # such as "36 months" and "60 months"


@frozen
class Unit:
    """The one unit of a column's amounts."""

    symbol: str
    is_quantity: bool  # and not a few categories
    stray: Example | None  # the first value without it


def is_amount(text: str) -> str:
    return f"regexp_full_match({text}, '-?{_BEFORE}{_AMOUNT}|{_AMOUNT}{_AFTER}')"


def unit_in(text: str) -> str:
    return rf"regexp_replace({text}, '[-+0-9., \xa0]', '', 'g')"


def without_unit(text: str) -> str:
    bare = rf"regexp_replace(regexp_replace({text}, '^(-?){_BEFORE}', '\1'), '{_AFTER}$', '')"
    return f"CASE WHEN {is_amount(text)} THEN {bare} ELSE {text} END"


def unit_of(profile: Profile) -> Unit | None:
    """None unless most values are amounts, all with the same unit."""
    if not any(_MAY_BE_AMOUNT.fullmatch(word.value) for word in profile.words):
        return None
    [(amounts, distinct, symbols, is_measured)] = profile.raw.workspace.run(
        f"""SELECT coalesce(sum(n), 0), count(*), list(DISTINCT {unit_in("value")}),
        bool_or(regexp_matches(value, '{_MEASURED}'))
        FROM (SELECT {profile.value} AS value, count(*) AS n FROM cells GROUP BY value)
        WHERE {is_amount("value")}"""
    )
    n_values = profile.count(profile.shapes)
    if 2 * amounts <= n_values or len(symbols) > 1:
        return None
    stray = None if amounts == n_values else profile.first_where(f"NOT {is_amount(profile.value)}")
    starts_with_a_word = stray is not None and not any(map(str.isdigit, profile.example([Shape.WORD]).value))
    return Unit(symbols[0], (is_measured or distinct > _MOST_CATEGORIES) and not starts_with_a_word, stray)
