"""The SQL dialects. To add one, write its record and list it in DIALECTS."""

from collections.abc import Sequence

from treerules.errors import check_choice
from treerules.export.sql import literals, sums
from treerules.export.sql.dialect import (
    Cells,
    Dialect,
    NaN,
    TextLimit,
    Types,
    column_names,
    tuples,
    union_rows,
    values_rows,
)
from treerules.export.sql.sums import Sums


def _ascii_folded(name: str) -> bytes:
    return name.encode().lower()


# Dates are ISO 8601 text. SQLite's own functions round to milliseconds, so the fraction is read apart.
_SQLITE_SECONDS = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"
_SQLITE_FRACTION = "CAST('0' || substr({0}, 20, 7) AS REAL)"

SQLITE = Dialect(
    name="sqlite",
    quote=literals.quoted("`"),  # an unknown "name" would silently become text
    name_pattern=r"[^\0]*",
    name_key=_ascii_folded,
    text=literals.spliced("char({})"),
    double=literals.sqlite_double,
    infinity="9e999",
    booleans=("0", "1"),  # TRUE would mean a column of that name
    date="'{0}'",
    timestamp="'{full}'",
    as_double="CAST({0} AS REAL)",
    as_exact_text="{0} COLLATE BINARY",
    as_date=f"date({_SQLITE_SECONDS})",
    as_timestamp=f"datetime({_SQLITE_SECONDS}) || substr(printf('%.6f', {_SQLITE_FRACTION}), 2)",
    as_microseconds=f"(strftime('%s', {_SQLITE_SECONDS}) * 1000000"
    f" + CAST(round({_SQLITE_FRACTION} * 1000000) AS INTEGER))",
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

# epoch_us takes no zoned nanoseconds, and a cast would round them. The planner keeps just one arm.
_DUCKDB_MICROSECONDS = (
    "CASE WHEN suffix(typeof({0}), '_NS') THEN (epoch_ns({0}) - IF(epoch_ns({0}) < 0, 999, 0)) // 1000"
    " WHEN suffix(typeof({0}), 'ZONE') THEN epoch_us({0}::TIMESTAMPTZ) ELSE epoch_us({0}::TIMESTAMP) END"
)

DUCKDB = Dialect(
    name="duckdb",
    name_key=_ascii_folded,
    text=literals.spliced("chr({})"),
    infinity="CAST('inf' AS DOUBLE)",
    nan=NaN("CAST('nan' AS DOUBLE)", "isnan({0})", "NOT isnan({0})", is_largest=True),
    timestamp="'{0}Z'",
    as_double="CAST({0} AS DOUBLE)",
    as_text="CAST({0} AS VARCHAR)",
    as_exact_text='CAST({0} AS VARCHAR) COLLATE "C"',
    as_date=f"CAST(make_timestamp({_DUCKDB_MICROSECONDS}) AS DATE)",
    as_timestamp=f"make_timestamp({_DUCKDB_MICROSECONDS})",
    as_microseconds=_DUCKDB_MICROSECONDS,
    sums=Sums(float32=sums.added_as("FLOAT"), most_terms=(900, 900), stage_terms=10, most_stages=50),
)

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

MYSQL = Dialect(
    name="mysql",
    products=("mariadb",),
    quote=literals.quoted("`"),
    name_pattern=r"[\x01-\uffff]{1,64}(?<![ \t-\r])",
    name_key=str.lower,
    text=literals.mysql_text,
    category=literals.mysql_bytes,
    as_double="CAST({0} AS DOUBLE)",
    as_text="CONVERT({0} USING utf8mb4)",
    as_exact_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    as_microseconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
    text_limit=TextLimit(16 * 2**20, "raise max_allowed_packet"),
    sums=Sums(
        float32=sums.narrowed("CAST(", " AS FLOAT)", "CAST({0} AS DOUBLE)"),
        most_terms=(500, 250),
        stage_terms=200,
        most_stages=55,
        fence="LIMIT 18446744073709551615",
    ),
    types=Types(whole="SIGNED", text="CHAR", boolean="SIGNED", timestamp="DATETIME(6)"),
    rows=union_rows,
    # An alias loses its leading spaces.
    subquery="(WITH treerules_rows ({names}) AS ({query}) SELECT * FROM treerules_rows)",
)


def _clickhouse_rows(rows: Cells) -> str:
    names = column_names(rows)
    arrays = ", ".join(f"[{','.join(cells)}] AS {name}" for cells, name in zip(zip(*rows), names))
    return f"(SELECT {', '.join(names)} FROM system.one ARRAY JOIN {arrays}) AS v"


# Dropping nanoseconds rounds towards 1970, so an earlier moment needs a step back.
_CLICKHOUSE_MOMENT = "subtractMicroseconds(toDateTime64({0}, 6, 'UTC'), {0} < toDateTime64({0}, 6, 'UTC'))"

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
    as_timestamp=_CLICKHOUSE_MOMENT,
    as_microseconds=f"toUnixTimestamp64Micro({_CLICKHOUSE_MOMENT})",
    names_operands=True,
    text_limit=TextLimit(
        200_000,  # a statement may have 256 KiB and 50,000 elements; the second can come first
        "SET max_query_size = 1000000000, max_ast_elements = 10000000, max_expanded_ast_elements = 100000000",
    ),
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
    rows=_clickhouse_rows,
)

SPARK = Dialect(
    name="spark",
    products=("databricks",),
    quote=literals.spark_name,
    name_key=str.lower,
    text=literals.spark_text,
    infinity="CAST('inf' AS DOUBLE)",
    nan=NaN("CAST('nan' AS DOUBLE)", "isnan({0})", "NOT isnan({0})", is_largest=True),
    date=POSTGRES.date,
    timestamp=POSTGRES.timestamp,
    as_double="CAST({0} AS DOUBLE)",
    as_text="CAST({0} AS STRING)",
    as_exact_text="CAST({0} AS STRING)",  # which drops the column's collation
    as_date="{0}",
    as_microseconds="unix_micros(IF(typeof({0}) = 'timestamp', CAST({0} AS TIMESTAMP),"
    " CAST(CAST(CAST({0} AS TIMESTAMP_NTZ) AS STRING) || 'Z' AS TIMESTAMP)))",
    reads_numbers_as_booleans=False,
    sums=Sums(float32=sums.added_as("FLOAT"), most_terms=(400, 400), stage_terms=10, most_stages=50),
    types=Types(text="STRING", timestamp="TIMESTAMP_NTZ"),
)


def _bigquery_rows(rows: Cells) -> str:
    """One array, as thousands of UNION ALLs are too many subqueries to plan."""
    first = [f"{cell} AS {name}" for cell, name in zip(rows[0], column_names(rows))]
    return f"UNNEST([{','.join('STRUCT' + tuples([row]) for row in [first, *rows[1:]])}]) AS v"


BIGQUERY = Dialect(
    name="bigquery",
    quote=literals.backslashed("`", r"\u{:04x}"),
    name_pattern=r"[^\0.]+",  # a dot separates the parts of a name even between quotes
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
    sums=Sums(float32=sums.bigquery_singles),
    types=Types(number="FLOAT64", whole="INT64", text="STRING", boolean="BOOL", timestamp="DATETIME"),
    rows=_bigquery_rows,
    no_rows="(SELECT * FROM {0} WHERE 1 = 0 LIMIT 0) AS t",  # which is not billed
)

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
    sums=Sums(float32=sums.snowflake_singles),
    types=Types(timestamp="TIMESTAMP_NTZ"),
)

_SQLSERVER_MOMENT = "CAST(SWITCHOFFSET(CAST({0} AS DATETIMEOFFSET), '+00:00') AS DATETIME2)"


def _sqlserver_extreme(aggregate: str, values: Sequence[str]) -> str:
    """GREATEST and LEAST date from 2022."""
    return f"(SELECT {aggregate}(column1) FROM {values_rows([[value] for value in values])})"


SQLSERVER = Dialect(
    name="sqlserver",
    products=("mssql", "microsoft sql server"),
    quote=literals.quoted("[", "]"),
    name_pattern=r"[^\0]{1,128}",
    name_key=lambda name: name.lower().rstrip(" "),
    text=literals.spliced("NCHAR({})", " + ", prefix="N"),
    holds_subnormals=False,
    booleans=("0", "1"),
    date="CAST('{0}' AS DATE)",
    timestamp="CAST('{full}9' AS DATETIME2)",
    as_double="CAST({0} AS FLOAT)",
    # Every collation ignores trailing spaces, so the text must not end with them.
    as_exact_text="(CAST({0} AS NVARCHAR(MAX)) + N'|') COLLATE Latin1_General_100_BIN2",
    text_ending="|",
    as_date=f"CAST({_SQLSERVER_MOMENT} AS DATE)",
    as_timestamp=_SQLSERVER_MOMENT,
    as_microseconds=f"DATEDIFF_BIG(MICROSECOND, '1970-01-01', {_SQLSERVER_MOMENT})",
    nesting=10,
    sums=Sums(
        float32=sums.narrowed("CAST(", " AS REAL)", "CAST({0} AS FLOAT)"),
        greatest=lambda values: _sqlserver_extreme("MAX", values),
        least=lambda values: _sqlserver_extreme("MIN", values),
    ),
    types=Types(number="FLOAT", text="NVARCHAR(MAX)", boolean="BIT", timestamp="DATETIME2"),
)

_TRINO_MOMENT = (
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
    as_date=f"CAST({_TRINO_MOMENT} AS DATE)",
    as_timestamp=_TRINO_MOMENT,
    as_microseconds="(date_diff('second', TIMESTAMP '1970-01-01 00:00:00',"
    f" date_trunc('second', {_TRINO_MOMENT})) * 1000000"
    f" + CAST(substr(CAST({_TRINO_MOMENT} AS VARCHAR), 21, 6) AS BIGINT))",
    binding='transform(ARRAY[CAST(ROW({values}) AS ROW({fields}))], "r" -> {body})[1]',
    subroutine=sums.TRINO_SUBROUTINE,
    text_limit=TextLimit(1_000_000, "raise query.max-length"),
    sums=Sums(
        float64=sums.trino_reduced("s + v"),
        float32=sums.trino_reduced("CAST(CAST(s + v AS REAL) AS DOUBLE)"),
        most_terms=(200, 200),
        stage_terms=50,
    ),
    types=Types(timestamp="TIMESTAMP(12)"),
    timestamp_cell="TIMESTAMP '{full} UTC'",
)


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
    sums=Sums(float32=sums.standard_singles, most_terms=(500, 250), stage_terms=250, most_stages=4),
    types=Types(number="DOUBLE PRECISION", text="VARCHAR(4000)"),
)

DIALECTS = {
    dialect.name: dialect
    for dialect in (
        *(SQLITE, DUCKDB, POSTGRES, MYSQL, CLICKHOUSE, SPARK),
        *(BIGQUERY, SNOWFLAKE, SQLSERVER, TRINO, ANSI),
    )
}


def dialect_named(name: str) -> Dialect:
    check_choice("dialect", name, DIALECTS)
    return DIALECTS[name]
