"""Trino."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, NaN, TextLimit, Types, values_rows
from treerules.export.sql.sums import Sums

_MOMENT = (
    "IF(strpos(typeof({0}), 'zone') > 0,"
    " CAST(CAST({0} AS TIMESTAMP(12) WITH TIME ZONE) AT TIME ZONE 'UTC' AS TIMESTAMP(12)),"
    " CAST({0} AS TIMESTAMP(12)))"
)

TRINO = Dialect(
    name="trino",
    name_key=str.lower,
    text=literals.standard_text,
    infinity="infinity()",
    nan=NaN("nan()", "is_nan({0})", "NOT is_nan({0})", is_largest=False),
    timestamp="TIMESTAMP '{full}999999'",
    # A decimal of 16 to 18 digits is rounded correctly only by way of text.
    as_double="IF(starts_with(typeof({0}), 'dec'),"
    " CAST(CAST({0} AS VARCHAR) AS DOUBLE), CAST({0} AS DOUBLE))",
    as_exact_text="IF(starts_with(typeof({0}), 'char'),"
    " rtrim(CAST({0} AS VARCHAR), ' '), CAST({0} AS VARCHAR))",
    as_boolean="CAST({0} AS BOOLEAN)",
    as_date=f"CAST({_MOMENT} AS DATE)",
    as_timestamp=_MOMENT,
    as_microseconds="(date_diff('second', TIMESTAMP '1970-01-01 00:00:00',"
    f" date_trunc('second', {_MOMENT})) * 1000000"
    f" + CAST(substr(CAST({_MOMENT} AS VARCHAR), 21, 6) AS BIGINT))",
    binding='transform(ARRAY[CAST(ROW({values}) AS ROW({fields}))], "r" -> {body})[1]',
    subroutine=sums.TRINO_SUBROUTINE,
    text_limit=TextLimit(1_000_000, "raise query.max-length"),
    sums=Sums(
        float64=sums.trino_reduced("s + v"),
        float32=sums.trino_reduced("CAST(CAST(s + v AS REAL) AS DOUBLE)"),
        most_terms=(200, 200),
        stage_terms=20,
    ),
    types=Types(timestamp="TIMESTAMP(12)"),
    # Directly over VALUES, the planner would copy the whole expression into each row.
    rows=lambda rows: f"{values_rows(rows)} CROSS JOIN UNNEST(ARRAY[0]) AS u (unused)",
    timestamp_cell="TIMESTAMP '{full} UTC'",
)
