"""Numbers with a decimal point or comma, and perhaps with marks between thousands."""

from collections.abc import Iterable

from treerules.errors import Option
from treerules.files.types.forms import GROUPING, NUMBERS, Form, matches
from treerules.files.types.profile import Example, Profile

_NEEDS = {".": Form.POINT, ",": Form.COMMA}
_UNCLEAR = (Form.POINT_OR_THOUSANDS, Form.COMMA_OR_THOUSANDS)
_WHOLE = {Form.WHOLE, Form.CODE, Form.LONG}
_OTHER = {".": ",", ",": "."}


def as_numbers(profile: Profile, decimal: str | None, whole_file: Iterable[Profile]) -> str:
    """SQL for a column in which every value has the shape of a number."""
    mark = decimal or _decimal_mark(profile, whole_file)
    if wrong := profile.first([_NEEDS[_OTHER[mark]]]):
        raise profile.error(
            wrong, f"which is not a number if the decimal mark is {mark!r}. Write all its numbers one way."
        )
    grouped_only = Form.COMMA_OR_THOUSANDS if mark == "." else Form.POINT_OR_THOUSANDS
    is_whole = profile.shapes <= {*_WHOLE, grouped_only} and not first_too_long(profile)
    sql_type = "BIGINT" if is_whole else "DOUBLE"
    if profile.is_plain and mark == ".":
        return f"{profile.value}::{sql_type}"
    # translate drops the characters that have no counterpart.
    plain = f"translate({profile.value}, '{mark}\u2212{_OTHER[mark]}{GROUPING}', '.-')"
    if mark == ",":
        return f"{plain}::{sql_type}"
    return f"coalesce(try_cast({profile.value} AS {sql_type}), {plain}::{sql_type})"  # the first is quicker


def first_too_long(profile: Profile, unless: str = "false") -> Example | None:
    """A whole number that is beyond 64 bits."""
    if Form.LONG not in profile.found:
        return None
    is_long = matches(profile.text, [Form.LONG])
    return profile.first_where(f"{is_long} AND try_cast({profile.text} AS BIGINT) IS NULL AND NOT {unless}")


def are_long_ids(profile: Profile) -> bool:
    """Whole numbers whose digits only text can keep. A round one, such as 10**30, is an amount."""
    is_round = f"length(rtrim({profile.text}, '0')) <= 15"
    return profile.shapes <= _WHOLE and first_too_long(profile, unless=is_round) is not None


def marks_in(profiles: Iterable[Profile]) -> set[str]:
    """The decimal marks that columns of numbers use beyond doubt."""
    shapes = {shape for profile in profiles if profile.shapes <= set(NUMBERS) for shape in profile.shapes}
    return {mark for mark, shape in _NEEDS.items() if shape in shapes}


def _decimal_mark(profile: Profile, whole_file: Iterable[Profile]) -> str:
    """The column's own, or else that of the other columns."""
    if marks_in([profile]):
        return max(_NEEDS, key=lambda mark: profile.count([_NEEDS[mark]]))
    has_comma, lone_point = Form.COMMA_OR_THOUSANDS in profile.found, profile.raw.lone_point
    if not profile.count(_UNCLEAR) or (lone_point == "decimal" and not has_comma):
        return "."
    marks = set() if lone_point else marks_in(whole_file)
    if len(marks) == 1:
        return marks.pop()
    if not marks and not lone_point and profile.raw.separator == "," and not has_comma:
        return "."
    raise profile.error(
        profile.example(_UNCLEAR),
        "where the mark could stand before decimals or between thousands. Read it with ",
        *(Option("decimal", "."), " or ", Option("decimal", ","), "."),
    )
