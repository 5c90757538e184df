"""Numbers with a decimal point or comma, and perhaps with marks between thousands."""

from collections.abc import Iterable

from treerules.files.types.shapes import GROUPING, NUMBERS, Profile, Shape

_NEEDS = {".": Shape.POINT, ",": Shape.COMMA}
_UNCLEAR = (Shape.POINT_OR_THOUSANDS, Shape.COMMA_OR_THOUSANDS)
_OTHER = {".": ",", ",": "."}


def as_numbers(profile: Profile, decimal: str | None, whole_file: Iterable[Profile]) -> str:
    """SQL for a column in which every value has the shape of a number."""
    mark = decimal or _decimal_mark(profile, whole_file)
    if wrong := profile.first([_NEEDS[_OTHER[mark]]]):
        raise profile.error(
            wrong, f"which is not a number if the decimal mark is {mark!r}. Write all its numbers one way."
        )
    grouped_only = Shape.COMMA_OR_THOUSANDS if mark == "." else Shape.POINT_OR_THOUSANDS
    sql_type = "BIGINT" if profile.shapes <= {Shape.WHOLE, Shape.CODE, grouped_only} else "DOUBLE"
    # translate drops the characters that have no counterpart.
    plain = f"translate({profile.value}, '{mark}\u2212{_OTHER[mark]}{GROUPING}', '.-')"
    if mark == ",":
        return f"{plain}::{sql_type}"
    return f"coalesce(try_cast({profile.value} AS {sql_type}), {plain}::{sql_type})"  # the first is quicker


def marks_in(profiles: Iterable[Profile]) -> set[str]:
    """The decimal marks that columns of numbers use beyond doubt."""
    shapes = {shape for profile in profiles if profile.shapes <= set(NUMBERS) for shape in profile.shapes}
    return {mark for mark, shape in _NEEDS.items() if shape in shapes}


def _decimal_mark(profile: Profile, whole_file: Iterable[Profile]) -> str:
    """The column's own, or else that of the other columns."""
    if marks_in([profile]):
        return max(_NEEDS, key=lambda mark: profile.count([_NEEDS[mark]]))
    unclear = profile.first(_UNCLEAR)
    if unclear is None:
        return "."
    marks = marks_in(whole_file)
    if len(marks) == 1:
        return marks.pop()
    if not marks and profile.raw.separator == "," and Shape.COMMA_OR_THOUSANDS not in profile.found:
        return "."
    raise profile.error(
        unclear,
        "where the mark could stand before decimals or between thousands. Read it with decimal='.' or "
        "decimal=','.",
    )
