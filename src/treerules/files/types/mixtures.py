"""Columns with both numbers and words: numbers with a stray word among them, or text."""

import re

from attrs import frozen

from treerules.errors import Option, TreeRulesError, warn
from treerules.files.types.forms import NUMBERS, Form, matches
from treerules.files.types.profile import Example, Profile

_FRACTIONS = {Form.POINT, Form.COMMA}
_AMOUNT = r"[-+]?\.?\d[\d.,]*"
_BEFORE = r"\p{Sc}[ \xa0]?"
_AFTER = r"[ \xa0]?[\p{L}\p{Sc}%°][^\d]{0,7}"
_MEASURED = r"\p{Sc}|%|\d[.,]\d"
_MAY_BE_AMOUNT = re.compile(r"(?![a-zA-Z])\D{0,4}\d[\d.,]*\D{0,9}")  # spares most columns the query
_MOST_CATEGORIES = 10  # such as "36 months" and "60 months"


def has_numbers(profile: Profile) -> bool:
    """Whether the column is mostly numbers, even if some of its cells are not."""
    numbers = profile.shapes & set(NUMBERS)
    if not numbers or (Form.CODE in numbers and not numbers & _FRACTIONS):
        return False
    if profile.count(numbers) >= profile.count(profile.shapes - numbers):
        return True
    # A word such as "unknown" may fill most of a column of numbers.
    [(distinct_numbers, distinct_values)] = profile.raw.workspace.run(
        f"""SELECT count(*) FILTER ({matches("value", NUMBERS)}), count(value)
        FROM (SELECT DISTINCT {profile.value} AS value FROM cells)"""
    )
    return bool(2 * distinct_numbers > distinct_values)


def check_words_are_no_strays(profile: Profile) -> None:
    """Several different words make a column text: surely so if they are codes, as ticket numbers are."""
    word = f"lower(CASE WHEN {is_amount('value')} THEN {unit_in('value')} ELSE value END)"
    [(words, codes)] = profile.raw.workspace.run(
        rf"""SELECT count(*), count(*) FILTER (has_digit) FROM (
            SELECT {word} AS word, bool_or(regexp_matches(value, '\d')) AS has_digit
            FROM (SELECT DISTINCT {profile.value} AS value FROM cells)
            WHERE regexp_matches(value, '\p{{L}}') AND NOT {matches("value", NUMBERS)} GROUP BY word
        )"""
    )
    if words < 2 or (codes < 2 and profile.shapes & _FRACTIONS):
        raise stray_error(profile)
    if codes < 2 or profile.shapes & _FRACTIONS:
        first = profile.example(profile.shapes - set(NUMBERS))
        warn(
            f"{profile.describe(first)} and other words among its numbers, so it is read as text. If they "
            "mean missing, list them, as in ",
            Option("na", [first.value]),
            ". If it is text, say so with ",
            Option("text", [profile.name]),
            ".",
        )


def stray_error(profile: Profile) -> TreeRulesError:
    stray = profile.example(profile.shapes - set(NUMBERS))
    return profile.error(
        stray,
        *("among numbers. Correct it, or read the file with ", Option("na", [stray.value])),
        *(" if it means missing, or with ", Option("text", [profile.name]), " for categories."),
    )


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
    starts_with_a_word = stray is not None and not any(map(str.isdigit, profile.example([Form.WORD]).value))
    return Unit(symbols[0], (is_measured or distinct > _MOST_CATEGORIES) and not starts_with_a_word, stray)
