"""SQLite."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, Types, tuples
from treerules.export.sql.sums import Sums

# Dates are ISO 8601 text. SQLite's own functions round to milliseconds, so the fraction is read apart.
_SECONDS = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"
_FRACTION = "CAST('0' || substr({0}, 20, 7) AS REAL)"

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
    as_double="CAST({0} AS REAL)",
    as_exact_text="{0} COLLATE BINARY",
    as_date=f"date({_SECONDS})",
    as_timestamp=f"datetime({_SECONDS}) || substr(printf('%.6f', {_FRACTION}), 2)",
    as_microseconds=f"(strftime('%s', {_SECONDS}) * 1000000 + CAST(round({_FRACTION} * 1000000) AS INTEGER))",
    nesting=10,  # before 3.46, the parser's stack has 100 entries
    sums=Sums(
        float32=sums.sqlite_singles,
        greatest=lambda values: f"max({', '.join(values)})",
        least=lambda values: f"min({', '.join(values)})",
        most_terms=(900, None),
        stage_terms=50,
        fence="LIMIT -1 OFFSET 0",
    ),
    types=Types(number="REAL", text="TEXT", boolean="INTEGER", date="TEXT", timestamp="TEXT"),
    rows=lambda rows: f"(VALUES {tuples(rows)}) AS v",
)
