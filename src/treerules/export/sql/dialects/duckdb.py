"""DuckDB."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, NaN
from treerules.export.sql.sums import Sums

# epoch_us takes no zoned nanoseconds, and a cast would round them. The planner keeps just one arm.
_MICROSECONDS = (
    "CASE WHEN suffix(typeof({0}), '_NS') THEN (epoch_ns({0}) - IF(epoch_ns({0}) < 0, 999, 0)) // 1000"
    " WHEN suffix(typeof({0}), 'ZONE') THEN epoch_us({0}::TIMESTAMPTZ) ELSE epoch_us({0}::TIMESTAMP) END"
)

DUCKDB = Dialect(
    name="duckdb",
    name_key=literals.ascii_folded,
    text=literals.spliced("chr({})"),
    infinity="CAST('inf' AS DOUBLE)",
    nan=NaN("CAST('nan' AS DOUBLE)", "isnan({0})", "NOT isnan({0})", is_largest=True),
    timestamp="'{0}Z'",
    # PyArrow leaves NaN out of a Parquet file's statistics, and DuckDB would settle a test of a bare cast by
    # them. TRY also reads the NA or ? in a CSV file's column of numbers as NULL.
    as_number="TRY(CAST({0} AS DOUBLE))",
    reads_null_from=("number",),
    is_misspelt_number="typeof({0}) = 'VARCHAR' AND TRY_CAST({0} AS DOUBLE) IS NULL AND {0}::VARCHAR GLOB "
    "'*[0-9]*'",
    as_double="CAST({0} AS DOUBLE)",
    as_text="CAST({0} AS VARCHAR)",
    as_exact_text='CAST({0} AS VARCHAR) COLLATE "C"',
    as_date=f"CAST(make_timestamp({_MICROSECONDS}) AS DATE)",
    as_timestamp=f"make_timestamp({_MICROSECONDS})",
    as_microseconds=_MICROSECONDS,
    all_but="EXCLUDE",
    sums=Sums(float32=sums.added_as("FLOAT"), most_terms=(900, 900), stage_terms=10, most_stages=50),
)
