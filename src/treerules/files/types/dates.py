"""Dates and timestamps, in the one spelling that reads a whole column."""

from treerules.errors import Option, TreeRulesError
from treerules.files.types.forms import DATES, Form, matches
from treerules.files.types.profile import Profile

_ISO = r"\d{4}-\d\d-\d\d([ T][\d:.]+Z?)?"  # the usual spelling, which is ten times quicker to read
_TIMES = ("", " %H:%M", " %H:%M:%S", " %H:%M:%S.%f", " %I:%M %p", " %I:%M:%S %p", ", %H:%M", ", %H:%M:%S")
_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y")
_MONTH_FIRST = ("%m/%d/%Y", "%m.%d.%Y", "%m-%d-%Y")
_UNMISTAKABLE = (
    *("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y年%m月%d日"),
    *("%d %b %Y", "%d %B %Y", "%d-%b-%Y", "%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
    *("%d%b%Y", "%a, %d %b %Y", "%A, %d %B %Y", "%A, %B %d, %Y"),
)


OUTSIDE_CALENDAR = "which in UTC is outside the years 1 to 9999."


def is_outside_calendar(moment: str) -> str:
    """SQL for whether Python's `datetime` cannot hold it."""
    return f"{moment} NOT BETWEEN TIMESTAMP '0001-01-01' AND TIMESTAMP '9999-12-31 23:59:59.999999'"


def in_stated_format(profile: Profile, date_format: str) -> str:
    """SQL for the cells that `date_format` reads, alone or before a time of day, and NULL for the others."""
    patterns = [date_format + time for time in (_TIMES if "%M" not in date_format else [""])]
    formats = profile.raw.workspace.constant("date_formats", patterns, "VARCHAR[]")
    try:
        profile.raw.workspace.run(f"SELECT try_strptime('', {formats})")
    except TreeRulesError as error:
        raise TreeRulesError(
            Option("date_format", bare=True),
            f" cannot be {date_format!r}. Use the codes of strptime, as in '%d/%m/%Y'.",
        ) from error
    return f"try_strptime({profile.value}, {formats})::TIMESTAMP"


def as_dates(profile: Profile, date_format: str | None) -> str:
    """SQL for a column of dates or, if any has a time of day, of timestamps in UTC."""
    if date_format is None and not profile.raw.count(f"NOT regexp_full_match({profile.value}, '{_ISO}')"):
        moment = f"try_cast({profile.value} AS TIMESTAMP)"
    elif date_format is not None:
        moment = f"coalesce({in_stated_format(profile, date_format)}, {_in_known_format(profile)})"
    elif short := profile.first([Form.SHORT_DATE]):
        raise profile.error(
            short,
            "a date that does not say which part is the year. Read it with its format, such as ",
            *(Option("date_format", "%d/%m/%y"), ", or with ", Option("text", [profile.name]), "."),
        )
    else:
        moment = _in_the_order_that_fits(profile)
    [(n_read, n_outside, has_times)] = profile.raw.workspace.run(
        f"""SELECT count(moment), count(*) FILTER ({is_outside_calendar("moment")}),
        bool_or(isfinite(moment) AND try_cast(moment AS TIME) <> TIME '00:00')
        FROM (SELECT {moment} AS moment FROM cells)"""
    )
    if n_read < profile.count(profile.shapes) and (
        unread := profile.first_where(f"{profile.value} IS NOT NULL AND {moment} IS NULL")
    ):
        raise profile.error(
            unread,
            "which is not a date in a known spelling. Correct it, or read the file with its format, such as ",
            *(Option("date_format", "%d/%m/%Y"), ", with ", Option("na", [unread.value])),
            *(" if it means missing, or with ", Option("text", [profile.name]), " for categories."),
        )
    if n_outside and (outside := profile.first_where(is_outside_calendar(moment))):
        raise profile.error(
            outside,
            f"{OUTSIDE_CALENDAR} Correct it, or read the file with ",
            Option("na", [outside.value]),
            " if it means missing.",
        )
    return moment if has_times else f"{moment}::DATE"


def _in_known_format(profile: Profile, also: tuple[str, ...] = ()) -> str:
    formats = [day + time for day in (*also, *_UNMISTAKABLE) for time in _TIMES]
    year_first = f"regexp_matches({profile.text}, '^[0-9]{{4}}')"
    iso = f"CASE WHEN {year_first} THEN try_cast({profile.text} AS TIMESTAMPTZ) END"
    return (
        f"CASE WHEN {matches(profile.text, [Form.DATE])} "
        f"THEN coalesce({iso}::TIMESTAMP, try_strptime({profile.text}, {formats})) END"
    )


def _in_the_order_that_fits(profile: Profile) -> str:
    day_first, month_first = _in_known_format(profile, _DAY_FIRST), _in_known_format(profile, _MONTH_FIRST)
    [(days, months)] = profile.raw.workspace.run(
        f"SELECT count({day_first}), count({month_first}) FROM cells"
    )
    if days == months == profile.count(DATES) and (
        unclear := profile.first_where(f"{day_first} <> {month_first}")
    ):
        mark = next(character for character in unclear.value if character in "/.-")
        raise profile.error(
            unclear,
            "where either the day or the month could come first. Read it with ",
            *(Option("date_format", f"%d{mark}%m{mark}%Y"), " or "),
            *(Option("date_format", f"%m{mark}%d{mark}%Y"), "."),
        )
    return day_first if days >= months else month_first
