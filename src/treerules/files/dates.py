"""Dates and timestamps, in the one spelling that reads a whole column."""

from treerules.errors import TreeRulesError
from treerules.files.shapes import DATES, Shape, Survey, matches

_ISO = r"\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?"  # the usual spelling, which is ten times quicker to read
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ", %H:%M", ", %H:%M:%S")
_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y")
_UNMISTAKABLE = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%d%b%Y", "%a, %d %b %Y", "%A, %d %B %Y", "%A, %B %d, %Y"),
)


def in_stated_format(survey: Survey, date_format: str) -> str:
    """SQL for the cells that `date_format` reads, alone or before a time of day, and NULL for the others."""
    patterns = [date_format + time for time in (_TIMES if "%M" not in date_format else [""])]
    formats = survey.cells.workspace.constant("date_formats", patterns, "VARCHAR[]")
    try:
        survey.cells.workspace.run(f"SELECT try_strptime('', {formats})")
    except TreeRulesError as error:
        raise TreeRulesError(
            f"date_format cannot be {date_format!r}. Use the codes of strptime, as in '%d/%m/%Y'."
        ) from error
    return f"try_strptime({survey.value}, {formats})::TIMESTAMP"


def as_dates(survey: Survey, date_format: str | None) -> str:
    """SQL for a column of dates or, if any has a time of day, of timestamps in UTC."""
    if date_format is None and not survey.cells.count(f"NOT regexp_full_match({survey.value}, '{_ISO}')"):
        moment = f"try_cast({survey.value} AS TIMESTAMP)"
    elif date_format is not None:
        moment = f"coalesce({in_stated_format(survey, date_format)}, {_in_known_format(survey)})"
    elif short := survey.first([Shape.SHORT_DATE]):
        raise survey.error(
            short,
            "a date that does not say which part is the year. Read it with its format, such as "
            f"date_format='%d/%m/%y', or with text={[survey.name]}.",
        )
    else:
        moment = _in_the_order_that_fits(survey)
    if unread := survey.first_where(f"{survey.value} IS NOT NULL AND {moment} IS NULL"):
        raise survey.error(
            unread,
            "which is not a date in a known spelling. Correct it, or read the file with its format, such as "
            f"date_format='%d/%m/%Y', with na={[unread.value]} if it means missing, or with "
            f"text={[survey.name]} for categories.",
        )
    has_times = survey.cells.count(f"{moment}::TIME <> TIME '00:00'")
    return moment if has_times else f"{moment}::DATE"


def _in_known_format(survey: Survey, also: tuple[str, ...] = ()) -> str:
    formats = [day + time for day in (*also, *_UNMISTAKABLE) for time in _TIMES]
    year_first = f"regexp_matches({survey.text}, '^[0-9]{{4}}')"
    iso = f"CASE WHEN {year_first} THEN try_cast({survey.text} AS TIMESTAMPTZ) END"
    return (
        f"CASE WHEN {matches(survey.text, [Shape.DATE])} "
        f"THEN coalesce({iso}::TIMESTAMP, try_strptime({survey.text}, {formats})) END"
    )


def _in_the_order_that_fits(survey: Survey) -> str:
    day_first, month_first = _in_known_format(survey, _DAY_FIRST), _in_known_format(survey, _MONTH_FIRST)
    [(days, months)] = survey.cells.workspace.run(
        f"SELECT count({day_first}), count({month_first}) FROM cells"
    )
    if days == months == survey.count(DATES) and (
        unclear := survey.first_where(f"{day_first} <> {month_first}")
    ):
        mark = next(character for character in unclear.value if character in "/.-")
        raise survey.error(
            unclear,
            "where either the day or the month could come first. Read it with "
            f"date_format='%d{mark}%m{mark}%Y' or date_format='%m{mark}%d{mark}%Y'.",
        )
    return day_first if days >= months else month_first
