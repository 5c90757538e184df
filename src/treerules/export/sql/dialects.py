"""The SQL dialects. To add one, write its record and list it in DIALECTS."""

from treerules.errors import check_choice
from treerules.export.sql import literals
from treerules.export.sql.dialect import (
    Cells,
    Dialect,
    NaN,
    TextLimit,
    Types,
    column_names,
    tuples,
    union_rows,
)


def _ascii_folded(name: str) -> bytes:
    return name.encode().lower()


# Dates are ISO 8601 text. SQLite's own functions round to milliseconds, so the fraction is read apart.
_SQLITE_SECONDS = "substr({0}, 1, 19) || ltrim(substr({0}, 20), '.0123456789')"
_SQLITE_FRACTION = "CAST('0' || substr({0}, 20, 7) AS REAL)"

SQLITE = Dialect(
    name="sqlite",
    drivers=("sqlite3", "pysqlite3", "apsw"),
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
    types=Types(number="REAL", text="TEXT", boolean="INTEGER", date="TEXT", timestamp="TEXT"),
    rows=lambda rows: f"(VALUES {tuples(rows)}) AS v",
)

DUCKDB = Dialect(
    name="duckdb",
    drivers=("duckdb", "_duckdb", "duckdb_engine"),
    name_key=_ascii_folded,
    text=literals.spliced("chr({})"),
    infinity="CAST('inf' AS DOUBLE)",
    nan=NaN("CAST('nan' AS DOUBLE)", "isnan({0})", "NOT isnan({0})", is_largest=True),
    timestamp="'{0}Z'",
    as_double="CAST({0} AS DOUBLE)",
    as_text="CAST({0} AS VARCHAR)",
    as_exact_text='CAST({0} AS VARCHAR) COLLATE "C"',
    as_date="CAST(make_timestamp(epoch_us({0})) AS DATE)",
    as_timestamp="make_timestamp(epoch_us({0}))",
    as_microseconds="epoch_us({0})",
)

POSTGRES = Dialect(
    name="postgres",
    drivers=("psycopg", "psycopg2", "pg8000"),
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
    types=Types(number="DOUBLE PRECISION", text="TEXT"),
)

MYSQL = Dialect(
    name="mysql",
    drivers=("pymysql", "MySQLdb", "mysql", "mariadb"),
    quote=literals.quoted("`"),
    name_pattern=r"[\x01-\uffff]{1,64}(?<![ \t-\r])",
    name_key=str.lower,
    text=literals.mysql_text,
    as_double="CAST({0} AS DOUBLE)",
    as_text="CONVERT({0} USING utf8mb4)",
    as_exact_text="CAST(CONVERT({0} USING utf8mb4) AS BINARY)",
    as_microseconds="TIMESTAMPDIFF(MICROSECOND, '1970-01-01', {0})",
    text_limit=TextLimit(16 * 2**20, "raise max_allowed_packet"),
    types=Types(text="CHAR", boolean="SIGNED", timestamp="DATETIME(6)"),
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
    drivers=("chdb", "clickhouse_driver", "clickhouse_connect", "clickhouse_sqlalchemy"),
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
    drivers=("pyspark", "databricks"),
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
    types=Types(text="STRING", timestamp="TIMESTAMP_NTZ"),
)

BIGQUERY = Dialect(
    name="bigquery",
    drivers=("google.cloud.bigquery",),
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
    text_limit=TextLimit(1_024_000),
    types=Types(number="FLOAT64", text="STRING", boolean="BOOL", timestamp="DATETIME"),
    rows=union_rows,
)

SNOWFLAKE = Dialect(
    name="snowflake",
    drivers=("snowflake",),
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
    text_limit=TextLimit(1_000_000, "run it without counting on retries"),
    types=Types(timestamp="TIMESTAMP_NTZ"),
)

_SQLSERVER_MOMENT = "CAST(SWITCHOFFSET(CAST({0} AS DATETIMEOFFSET), '+00:00') AS DATETIME2)"

SQLSERVER = Dialect(
    name="sqlserver",
    drivers=("pymssql", "mssql_python"),
    quote=literals.quoted("[", "]"),
    name_pattern=r"[^\0]{1,128}",
    name_key=lambda name: name.lower().rstrip(" "),
    text=literals.spliced("NCHAR({})", " + ", prefix="N"),
    double=literals.sqlserver_double,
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
    types=Types(number="FLOAT", text="NVARCHAR(MAX)", boolean="BIT", timestamp="DATETIME2"),
)

TRINO = Dialect(
    name="trino",
    drivers=("trino",),
    name_key=str.lower,
    text=literals.standard_text,
    infinity="infinity()",
    nan=NaN("nan()", "is_nan({0})", "NOT is_nan({0})", is_largest=False),
    timestamp="TIMESTAMP '{full}999999'",
    as_double="CAST({0} AS DOUBLE)",
    as_exact_text="CAST({0} AS VARCHAR)",
    as_microseconds="(date_diff('second', TIMESTAMP '1970-01-01 00:00:00', date_trunc('second', CAST({0} AS"
    " TIMESTAMP(12)))) * 1000000"
    " + CAST(substr(CAST(CAST({0} AS TIMESTAMP(12)) AS VARCHAR), 21, 6) AS BIGINT))",
    text_limit=TextLimit(1_000_000, "raise query.max-length"),
    types=Types(timestamp="TIMESTAMP(12)"),
)

ANSI = Dialect(
    name="ansi",
    text=literals.standard_text,
    as_double="CAST({0} AS DOUBLE PRECISION)",
    as_exact_text="{0} || '|'",  # a collation may ignore trailing spaces
    text_ending="|",
    as_microseconds="CAST(EXTRACT(EPOCH FROM {0}) * 1000000 AS BIGINT)",
    double_result="CAST({0} AS DOUBLE PRECISION)",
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
