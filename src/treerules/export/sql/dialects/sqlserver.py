"""SQL Server, from its documentation."""

from collections.abc import Sequence

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import (
    Dialect,
    Types,
    values_rows,
)
from treerules.export.sql.sums import Sums

_MOMENT = "CAST(SWITCHOFFSET(CAST({0} AS DATETIMEOFFSET), '+00:00') AS DATETIME2)"


def _text(text: str) -> str:
    """+ cuts its result at 8,000 bytes, unless one side is of the type MAX."""
    character = "NCHAR({})" if len(text.encode("utf-16-le")) <= 8000 else "CAST(NCHAR({}) AS NVARCHAR(MAX))"
    return literals.spliced(character, " + ", prefix="N")(text)


def _extreme(aggregate: str, values: Sequence[str]) -> str:
    """GREATEST and LEAST date from 2022."""
    return f"(SELECT {aggregate}(column1) FROM {values_rows([[value] for value in values])})"


SQLSERVER = Dialect(
    name="sqlserver",
    products=("mssql", "microsoft sql server"),
    quote=literals.quoted("[", "]"),
    name_pattern=r"[^\0]{1,128}",
    name_key=lambda name: name.lower().rstrip(" "),
    text=_text,
    holds_subnormals=False,
    booleans=("0", "1"),
    date="CAST('{0}' AS DATE)",
    timestamp="CAST('{full}9' AS DATETIME2)",
    as_double="CAST({0} AS FLOAT)",
    # Every collation ignores trailing spaces, so the text must not end with them.
    as_exact_text="(CAST({0} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
    text_ending="|",
    as_date=f"CAST({_MOMENT} AS DATE)",
    as_timestamp=_MOMENT,
    as_microseconds=f"DATEDIFF_BIG(MICROSECOND, '1970-01-01', {_MOMENT})",
    nesting=10,
    raises_on_overflow=True,
    ln="LOG",
    most_names_and_constants=65_535,
    explains="nothing",
    sums=Sums(
        float32=sums.narrowed("CAST(", " AS REAL)", "CAST({0} AS FLOAT)"),
        greatest=lambda values: _extreme("MAX", values),
        least=lambda values: _extreme("MIN", values),
        most_terms=(200, 25),  # nesting has a limit, though none is published, and each cast is a level
        stage_characters=100_000,
    ),
    types=Types(number="FLOAT", text="NVARCHAR(MAX)", boolean="BIT", timestamp="DATETIME2"),
)
