"""ClickHouse."""

from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import Dialect, Literals, NaN, TextLimit, Types, column_names
from treerules.export.sql.sums import Sums


def _rows(rows: Literals) -> str:
    names = column_names(rows)
    arrays = ", ".join(f"[{','.join(cells)}] AS {name}" for cells, name in zip(zip(*rows), names))
    return f"(SELECT {', '.join(names)} FROM system.one ARRAY JOIN {arrays}) AS v"


# Dropping nanoseconds rounds towards 1970, so an earlier moment needs a step back.
_MOMENT = "subtractMicroseconds(toDateTime64({0}, 6, 'UTC'), {0} < toDateTime64({0}, 6, 'UTC'))"

CLICKHOUSE = Dialect(
    name="clickhouse",
    quote=literals.backslashed('"', r"\x{:02x}"),
    text=literals.backslashed("'", r"\x{:02x}"),
    infinity="inf",
    nan=NaN("nan", "isNaN({0})", "NOT isNaN({0})", is_largest=False),
    date="toDate32('{0}')",
    timestamp="toDateTime64('{0}', 6, 'UTC')",
    # A long decimal is rounded correctly only by way of text, and IN tells -0 from 0.
    as_double="if(match(toTypeName({0}), 'Decimal'), toFloat64(toString({0})), toFloat64({0}) + 0)",
    as_text="toString({0})",
    as_exact_text="toString({0})",
    as_date="toDate32({0}, 'UTC')",
    as_timestamp=_MOMENT,
    as_microseconds=f"toUnixTimestamp64Micro({_MOMENT})",
    names_operands=True,
    text_limit=TextLimit(
        200_000,  # a statement may have 256 KiB and 50,000 elements; the second can come first
        "SET max_query_size = 1000000000, max_ast_elements = 10000000, max_expanded_ast_elements = 100000000",
    ),
    all_but="EXCEPT",
    sums=Sums(
        float32=sums.narrowed("toFloat32(", ")", "toFloat64({0})"), most_terms=(400, 200), stage_terms=50
    ),
    types=Types(
        number="Nullable(Float64)",
        text="Nullable(String)",
        boolean="Nullable(Bool)",
        date="Nullable(Date32)",
        timestamp="Nullable(DateTime64(6, 'UTC'))",
    ),
    rows=_rows,
)
