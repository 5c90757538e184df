"""The types that a Parquet file states, as the few that a table has."""

import re

from treerules.data.columns import duration_refusal
from treerules.errors import Option, TreeRulesError
from treerules.files.raw import RawTable
from treerules.files.types.dates import OUTSIDE_CALENDAR, is_outside_calendar

_CONVERSIONS = {
    "BOOLEAN|VARCHAR|DATE|DOUBLE": "{0}",
    'U?(TINYINT|SMALLINT|INTEGER)|BIGINT|"NULL"': "{0}::BIGINT",
    "FLOAT": "{0}::DOUBLE",
    r"DECIMAL\(.*\)": "{0}::VARCHAR::DOUBLE",  # a direct cast may miss the nearest float64
    # A cast would round, perhaps into the next day. NumPy rounds down.
    r"TIMESTAMP\w*_NS": "make_timestamp(epoch_ns({0}) // 1000 - (epoch_ns({0}) % 1000 < 0)::BIGINT)",
    r"TIMESTAMP[\w ]*": "{0}::TIMESTAMP",
    r"UUID|ENUM\(.*\)": "{0}::VARCHAR",
}
_LONG_WHOLE = r"UBIGINT|U?HUGEINT|DECIMAL\((1[6-9]|[23]\d), ?0\)"


def as_stored(raw: RawTable, name: str, position: int, *, needs_numbers: bool) -> str:
    column, sql_type = f"c{position}", raw.stored_types[position]
    if sql_type == "INTERVAL":
        raise duration_refusal(name)
    if re.fullmatch(_LONG_WHOLE, sql_type):
        if not raw.count(f"{column} IS NOT NULL AND try_cast({column} AS BIGINT) IS NULL"):
            return f"{column}::BIGINT"
        return f"{column}::VARCHAR" + ("::DOUBLE" if needs_numbers else "")
    found = (sql for pattern, sql in _CONVERSIONS.items() if re.fullmatch(pattern, sql_type))
    if not (conversion := next(found, "").format(column)):
        raise unsupported(raw, name, sql_type)
    is_moment = sql_type.startswith(("DATE", "TIMESTAMP"))
    if is_moment and (outside := raw.first(is_outside_calendar(conversion), f"{column}::VARCHAR")):
        raise TreeRulesError(
            f"Column {name!r} has {outside[1]!r} in {raw.where(outside[0])}, {OUTSIDE_CALENDAR} Correct it, "
            "or make it missing."
        )
    return conversion


def unsupported(raw: RawTable, name: str, what: str) -> TreeRulesError:
    return TreeRulesError(
        f"Column {name!r} of {raw.name} holds {what}, which is not supported. Convert it to numbers, text, "
        "booleans or dates, or leave it out with ",
        Option("ignore", [name]),
        ".",
    )
