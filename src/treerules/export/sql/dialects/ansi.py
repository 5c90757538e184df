"""Standard SQL, as H2 and HSQLDB run it."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, Types
from treerules.export.sql.sums import Sums


def _standard_microseconds() -> str:
    """The standard has no epoch. Days are counted in years that start in March, and so end on a leap day."""
    year = "(EXTRACT(YEAR FROM {0}) - CASE WHEN EXTRACT(MONTH FROM {0}) < 3 THEN 1 ELSE 0 END)"
    days = (
        f"365 * {year} + FLOOR({year} * 0.25) - FLOOR({year} * 0.01) + FLOOR({year} * 0.0025)"
        " + FLOOR(MOD(EXTRACT(MONTH FROM {0}) + 9, 12) * 30.6 + 0.5) + EXTRACT(DAY FROM {0}) - 719469"
    )
    hours, minutes, seconds = (
        f"CAST('0' || SUBSTRING(CAST({{0}} AS VARCHAR(40)) FROM {start} FOR {size}) AS DECIMAL(8,6))"
        for start, size in ((12, 2), (15, 2), (18, 9))
    )
    return f"CAST(((((({days}) * 24 + {hours}) * 60 + {minutes}) * 60) + {seconds}) * 1000000 AS BIGINT)"


ANSI = Dialect(
    name="ansi",
    products=("h2", "hsql database engine"),
    text=literals.standard_text,
    double=lambda number: f"CAST({literals.double(number)} AS DOUBLE PRECISION)",  # or H2 compares decimals
    as_double="CAST({0} AS DOUBLE PRECISION)",
    as_exact_text="{0} || '|'",  # a collation may ignore trailing spaces
    text_ending="|",
    as_microseconds=_standard_microseconds(),
    in_utc="(TIMESTAMP '1970-01-01 00:00:00.000000'"
    " + ({0} - TIMESTAMP '1970-01-01 00:00:00+00:00') DAY(7) TO SECOND(6))",
    reads_booleans_as_numbers=False,
    reads_numbers_as_booleans=False,
    text_result="CAST({0} AS VARCHAR({size}))",  # a literal is a CHAR, which is padded to the longest
    remainder="MOD({0}, {1})",
    # H2 and HSQLDB take twice as long to plan each further stage.
    raises_on_overflow=True,
    sums=Sums(float32=sums.standard_singles, most_terms=(150, 150), stage_terms=150, most_stages=4),
    explains="small models",
    types=Types(number="DOUBLE PRECISION", text="VARCHAR(4000)"),
)
