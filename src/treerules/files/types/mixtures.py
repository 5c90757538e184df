"""Columns with both numbers and words: numbers with a stray word among them, or text."""

from treerules.errors import Option, TreeRulesError, warn
from treerules.files.types.profile import Profile
from treerules.files.types.shapes import NUMBERS, Shape, matches
from treerules.files.types.units import is_amount, unit_in

_FRACTIONS = {Shape.POINT, Shape.COMMA}


def has_numbers(profile: Profile) -> bool:
    """Whether the column is mostly numbers, even if some of its cells are not."""
    numbers = profile.shapes & set(NUMBERS)
    if not numbers or (Shape.CODE in numbers and not numbers & _FRACTIONS):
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
