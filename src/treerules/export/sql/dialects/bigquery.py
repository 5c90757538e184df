"""BigQuery, from its documentation and Google's reference evaluator."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, Literals, NaN, TextLimit, Types, column_names, tuples
from treerules.export.sql.sums import Sums


def _rows(rows: Literals) -> str:
    """One array, as thousands of UNION ALLs are too many to plan. A bare NULL would be an INT64."""
    examples = [next(cell for cell in cells if cell != "NULL") for cells in zip(*rows)]
    nulls = [f"CASE WHEN FALSE THEN {example} END" for example in examples]
    rows = [[null if cell == "NULL" else cell for cell, null in zip(row, nulls)] for row in rows]
    first = [f"{cell} AS {name}" for cell, name in zip(rows[0], column_names(rows))]
    return f"UNNEST([{','.join('STRUCT' + tuples([row]) for row in [first, *rows[1:]])}]) AS v"


BIGQUERY = Dialect(
    name="bigquery",
    quote=literals.backslashed("`", r"\u{:04x}"),
    name_pattern=r"[^\0.]+",  # a dot separates the parts of a name even between quotes
    not_in_columns='!"$()*,./;?@[\\]^`{}~',
    name_key=str.lower,
    text=literals.backslashed("'", r"\u{:04x}"),
    infinity="CAST('inf' AS FLOAT64)",
    nan=NaN("CAST('nan' AS FLOAT64)", "IS_NAN({0})", "NOT IS_NAN({0})", is_largest=False),
    as_double="CAST({0} AS FLOAT64)",
    as_exact_text="COLLATE({0}, '')",
    as_timestamp="CAST({0} AS TIMESTAMP)",
    as_microseconds="UNIX_MICROS(CAST({0} AS TIMESTAMP))",
    reads_booleans_as_numbers=False,
    reads_numbers_as_booleans=False,
    remainder="MOD({0}, {1})",
    text_limit=TextLimit(1_024_000),
    view_bytes=256_000,
    all_but="EXCEPT",
    raises_on_overflow=True,
    sums=Sums(float32=sums.bigquery_singles, stage_characters=80_000),
    types=Types(number="FLOAT64", whole="INT64", text="STRING", boolean="BOOL", timestamp="DATETIME"),
    rows=_rows,
    no_rows="(SELECT * FROM {0} WHERE 1 = 0 LIMIT 0) AS t",  # which is not billed
)
