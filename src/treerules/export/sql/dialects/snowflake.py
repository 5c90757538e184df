"""Snowflake, from its documentation."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, NaN, TextLimit, Types
from treerules.export.sql.sums import Sums

SNOWFLAKE = Dialect(
    name="snowflake",
    name_pattern=r"[^\0]{1,255}",
    text=literals.backslashed("'", r"\u{:04x}"),
    double=lambda number: f"'{number!r}'::DOUBLE",  # a bare number is fixed-point, even with an exponent
    infinity="'inf'::DOUBLE",
    nan=NaN("'NaN'::DOUBLE", "{0} = 'NaN'", "{0} <> 'NaN'", is_largest=True),
    timestamp="'{full}999'::TIMESTAMP_NTZ",
    as_double="CAST({0} AS DOUBLE)",
    as_exact_text="COLLATE({0}, 'utf8')",
    as_timestamp="CAST({0} AS TIMESTAMP_NTZ)",
    as_microseconds="DATE_PART(EPOCH_MICROSECOND, CAST({0} AS TIMESTAMP_NTZ))",
    in_utc="CONVERT_TIMEZONE('UTC', {0})",
    reads_booleans_as_numbers=False,
    text_limit=TextLimit(1_000_000, "run it without counting on retries"),
    view_bytes=1_000_000,
    all_but="EXCLUDE",
    explains="nothing",
    sums=Sums(float32=sums.snowflake_singles, stage_characters=300_000),
    types=Types(timestamp="TIMESTAMP_NTZ"),
)
