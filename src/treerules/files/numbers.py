"""Numbers with a decimal point or comma, and perhaps with marks between thousands."""

from collections.abc import Iterable

from treerules.files.shapes import GROUPING, NUMBERS, Shape, Survey

_NEEDS = {".": Shape.POINT, ",": Shape.COMMA}
_UNCLEAR = (Shape.POINT_OR_THOUSANDS, Shape.COMMA_OR_THOUSANDS)
_OTHER = {".": ",", ",": "."}


def as_numbers(survey: Survey, decimal: str | None, whole_file: Iterable[Survey]) -> str:
    """SQL for a column in which every value has the shape of a number."""
    mark = decimal or _decimal_mark(survey, whole_file)
    if wrong := survey.first([_NEEDS[_OTHER[mark]]]):
        raise survey.error(
            wrong, f"which is not a number if the decimal mark is {mark!r}. Write all its numbers one way."
        )
    grouped_only = Shape.COMMA_OR_THOUSANDS if mark == "." else Shape.POINT_OR_THOUSANDS
    sql_type = "BIGINT" if survey.shapes <= {Shape.WHOLE, Shape.CODE, grouped_only} else "DOUBLE"
    # translate drops the characters that have no counterpart.
    plain = f"translate({survey.value}, '{mark}\u2212{_OTHER[mark]}{GROUPING}', '.-')"
    if mark == ",":
        return f"{plain}::{sql_type}"
    return f"coalesce(try_cast({survey.value} AS {sql_type}), {plain}::{sql_type})"  # the first is quicker


def marks_in(surveys: Iterable[Survey]) -> set[str]:
    """The decimal marks that columns of numbers use beyond doubt."""
    shapes = {shape for survey in surveys if survey.shapes <= set(NUMBERS) for shape in survey.shapes}
    return {mark for mark, shape in _NEEDS.items() if shape in shapes}


def _decimal_mark(survey: Survey, whole_file: Iterable[Survey]) -> str:
    """The column's own, or else that of the other columns."""
    if marks_in([survey]):
        return max(_NEEDS, key=lambda mark: survey.count([_NEEDS[mark]]))
    unclear = survey.first(_UNCLEAR)
    if unclear is None:
        return "."
    marks = marks_in(whole_file)
    if len(marks) == 1:
        return marks.pop()
    if not marks and survey.cells.separator == "," and Shape.COMMA_OR_THOUSANDS not in survey.found:
        return "."
    raise survey.error(
        unclear,
        "where the mark could stand before decimals or between thousands. Read it with decimal='.' or "
        "decimal=','.",
    )
