"""SQLite."""

import math
from collections.abc import Sequence

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, Types, tuples
from treerules.export.sql.sums import Sums

# Dates are ISO 8601 text. SQLite's own functions round to milliseconds, so the fraction is read apart.
_SECONDS = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"
_FRACTION = "CAST('0' || substr({0}, 20, 7) AS REAL)"

_MOST_ARGUMENTS = 100  # of a function; the limit is 127


def _greatest(values: Sequence[str]) -> str:
    """Parts are of nearly one size, since max() of a single value would be an aggregate."""
    if len(values) <= _MOST_ARGUMENTS:
        return f"max({', '.join(values)})"
    count = math.ceil(len(values) / _MOST_ARGUMENTS)
    return _greatest([_greatest(values[first::count]) for first in range(count)])


SQLITE = Dialect(
    name="sqlite",
    quote=literals.quoted("`"),  # an unknown "name" would silently become text
    name_pattern=r"[^\0]*",
    name_key=literals.ascii_folded,
    text=literals.spliced("char({})"),
    double=literals.sqlite_double,
    infinity="9e999",
    booleans=("0", "1"),  # TRUE would mean a column of that name
    date="'{0}'",
    timestamp="'{full}'",
    # Any column can hold text, such as the '' that `.import` stores for an empty cell, and a cast reads that
    # as 0. So the cast is divided by 1 for a number, and by 0, which gives NULL, for other text.
    as_number="CAST({0} AS REAL) / (CAST({0} AS NUMERIC) = {0})",
    as_boolean="{0} / (CAST({0} AS NUMERIC) = {0})",
    reads_null_from=("number", "boolean", "date", "timestamp"),
    as_double="CAST({0} AS REAL)",
    as_exact_text="{0} COLLATE BINARY",
    as_date=f"date({_SECONDS})",
    as_timestamp=f"datetime({_SECONDS}) || substr(printf('%.6f', {_FRACTION}), 2)",
    as_microseconds=f"(strftime('%s', {_SECONDS}) * 1000000 + CAST(round({_FRACTION} * 1000000) AS INTEGER))",
    nesting=10,  # before 3.46, the parser's stack has 100 entries
    sums=Sums(
        float32=sums.sqlite_singles,
        greatest=_greatest,
        least=lambda values: f"min({', '.join(values)})",
        most_terms=(900, None),
        stage_terms=50,
        fence="LIMIT -1 OFFSET 0",
    ),
    types=Types(number="REAL", text="TEXT", boolean="INTEGER", date="TEXT", timestamp="TEXT"),
    rows=lambda rows: f"(VALUES {tuples(rows)}) AS v",
)
