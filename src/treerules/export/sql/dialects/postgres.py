"""PostgreSQL."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, NaN, Types
from treerules.export.sql.sums import Sums

POSTGRES = Dialect(
    name="postgres",
    products=("postgresql",),
    name_key=lambda name: name.encode()[:63].decode(errors="ignore"),
    text=literals.postgres_text,
    holds_nul=False,
    infinity="CAST('Infinity' AS DOUBLE PRECISION)",
    # With two comparisons a split, JIT compilation takes twice as long.
    nan=NaN("CAST('NaN' AS DOUBLE PRECISION)", "{0} = 'NaN'", "{0} <> 'NaN'", is_largest=True, negates=True),
    # An untyped literal takes the column's type, and with it only the parts that the type has.
    date="'{0} 23:59:59.999999Z'",
    timestamp="'{0}Z'",
    as_double="CAST({0} AS DOUBLE PRECISION)",
    as_text="CAST({0} AS TEXT)",
    as_exact_text='CAST({0} AS TEXT) COLLATE "C"',
    as_date="{0}",
    as_microseconds="CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS BIGINT)",
    reads_booleans_as_numbers=False,
    reads_numbers_as_booleans=False,
    double_result="CAST({0} AS DOUBLE PRECISION)",
    raises_on_overflow=True,
    sums=Sums(
        float32=sums.added_as("REAL", "DOUBLE PRECISION"),
        constant="{0}::float8",
        most_terms=(2000, 2000),
        stage_terms=200,
        fence="OFFSET 0",
        hint="Run it after SET jit = off, or compiling it can take minutes.",
    ),
    types=Types(number="DOUBLE PRECISION", text="TEXT"),
)
