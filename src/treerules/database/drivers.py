"""The Python drivers. To add one, write its record and list it in DRIVERS."""

import contextlib
import itertools
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from decimal import Decimal
from typing import Any

from attrs import define, field, frozen

from treerules.database import transactions

Fetched = tuple[Any, ...]
Described = Sequence[Any]
"""A column of a cursor's description: name, type code, two sizes, precision, scale and more."""

FRAME = "treerules_given_frame"
"""What queries call a Spark DataFrame that stands in for the connection."""


def is_from(value: object, *modules: str) -> bool:
    homes = [f"{base.__module__}." for base in type(value).__mro__]
    return any(home.startswith(f"{module}.") for home in homes for module in modules)


def is_spark_frame(value: object) -> bool:
    return is_from(value, "pyspark") and hasattr(type(value), "sparkSession")


def _plain_cursor(connection: Any, streams: bool) -> AbstractContextManager[Any]:
    return contextlib.closing(connection.cursor())


def _plain_rows(rows: Sequence[Any], description: Sequence[Described]) -> list[Fetched]:
    """Whatever the connection's row factory makes."""
    return [tuple(row.values() if isinstance(row, Mapping) else row) for row in rows]


@frozen(kw_only=True)
class Driver:
    """Where a driver departs from DB-API, or fills in what that leaves open."""

    modules: tuple[str, ...] = ()  # of its connections
    product: Callable[[Any], str] = lambda connection: ""  # the engine behind a connection, by any name
    guard: transactions.Protection = transactions.unguarded
    cursor: Callable[[Any, bool], AbstractContextManager[Any]] = _plain_cursor  # that streams, if asked to
    escape: str | None = None  # the placeholders that it reads even without parameters
    rows: Callable[[Sequence[Any], Sequence[Described]], list[Fetched]] = _plain_rows
    type_name: Callable[[Any], Any] = lambda code: code  # the SQL type that a type code stands for


def _of(product: str, *modules: str, **traits: Any) -> Driver:
    return Driver(modules=modules, product=lambda connection: product, **traits)


def _postgres_or_redshift(server_version: str | None) -> str:
    """Redshift gives the version of PostgreSQL from which it was forked."""
    return "redshift" if server_version == "8.0.2" else "postgres"


def _psycopg_cursor(connection: Any, streams: bool) -> AbstractContextManager[Any]:
    named = connection.cursor("treerules", withhold=connection.autocommit) if streams else connection.cursor()
    return contextlib.closing(named)


def _pymysql_cursor(connection: Any, streams: bool) -> AbstractContextManager[Any]:
    return contextlib.closing(connection.cursor(sys.modules["pymysql"].cursors.SSCursor if streams else None))


@contextlib.contextmanager
def _connector_cursor(connection: Any, streams: bool) -> Iterator[Any]:
    """It refuses to close a cursor that has rows left."""
    with contextlib.closing(connection.cursor(raw=False)) as cursor:
        try:
            yield cursor
        finally:
            connection.consume_results()


def spark_frame(session_or_frame: Any, query: str) -> Any:
    if not is_spark_frame(session_or_frame):
        return session_or_frame.sql(query)
    template = query.replace("{", "{{").replace("}", "}}").replace(FRAME, "{frame}")
    # Spark drops its view of the frame afterwards, and with it the cache of any frame with the same plan.
    return session_or_frame.sparkSession.sql(template, frame=session_or_frame.where("true"))


@define
class _SparkCursor:
    session_or_frame: Any
    streams: bool
    description: Sequence[Described] = ()
    _rows: Iterator[Any] = field(init=False)

    def execute(self, query: str) -> None:
        frame = spark_frame(self.session_or_frame, query)
        self.description = frame.dtypes
        self._rows = iter(frame.toLocalIterator() if self.streams else frame.collect())

    def fetchmany(self, size: int) -> list[Any]:
        return list(itertools.islice(self._rows, size))

    def fetchall(self) -> list[Any]:
        return list(self._rows)


def _adbc_product(connection: Any) -> str:
    """Asking PostgreSQL for its name would open a transaction."""
    return "postgres" if transactions.adbc_status(connection) else connection.adbc_get_info()["vendor_name"]


def _adbc_cursor(connection: Any, streams: bool) -> AbstractContextManager[Any]:
    """On SQLite, the first batch of rows fixes the type of each column."""
    cursor = connection.cursor()
    if _adbc_product(connection) == "SQLite":
        cursor.adbc_statement.set_options(**{"adbc.sqlite.query.batch_rows": "1000000"})
    return contextlib.closing(cursor)


def _adbc_rows(rows: Sequence[Any], description: Sequence[Described]) -> list[Fetched]:
    """PostgreSQL's NUMERIC has no Arrow type, and comes as text."""
    numerics = [getattr(column[1], "type_name", None) == "numeric" for column in description]
    return [
        tuple(Decimal(cell) if is_numeric and cell else cell for cell, is_numeric in zip(row, numerics))
        for row in rows
    ]


def _arrow_type_name(code: Any) -> str:
    if hasattr(code, "scale"):
        return f"DECIMAL({code.precision},{code.scale})"
    if getattr(code, "tz", None):
        return "TIMESTAMP WITH TIME ZONE"
    name = str(code).partition("[")[0].removeprefix("large_")
    return "BIGINT" if name.lstrip("u").startswith("int") else _ARROW_TYPES.get(name, name)


_ARROW_TYPES = {"float": "REAL", "double": "DOUBLE", "string": "VARCHAR", "bool": "BOOLEAN", "date32": "DATE"}
_BIGQUERY_TYPES = {
    **{"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"},
    **{"NUMERIC": "NUMERIC(38,9)", "BIGNUMERIC": "BIGNUMERIC(76,38)"},
}
_SNOWFLAKE_TYPES = {
    **{0: "DECIMAL", 1: "DOUBLE", 2: "VARCHAR", 3: "DATE", 4: "TIMESTAMP", 5: "VARIANT", 6: "TIMESTAMP_LTZ"},
    **{7: "TIMESTAMP_TZ", 8: "TIMESTAMP_NTZ", 11: "BINARY", 12: "TIME", 13: "BOOLEAN"},
}

DRIVERS = (
    _of("sqlite", "sqlite3", "pysqlite3", "apsw"),
    _of(
        "duckdb",
        *("duckdb", "_duckdb"),
        guard=transactions.rehearsed,
        # Its cursor is another connection, which sees no temporary table and no open transaction.
        cursor=lambda connection, streams: contextlib.nullcontext(connection),
        type_name=str,
    ),
    _of("duckdb", "duckdb_engine", type_name=str),
    Driver(
        modules=("psycopg", "psycopg2"),
        product=lambda connection: _postgres_or_redshift(connection.info.parameter_status("server_version")),
        guard=transactions.in_psycopg,
        cursor=_psycopg_cursor,
    ),
    Driver(
        modules=("pg8000",),
        product=lambda connection: _postgres_or_redshift(connection.parameter_statuses.get("server_version")),
        guard=transactions.in_pg8000,
    ),
    _of("redshift", "redshift_connector"),
    _of("oracle", "oracledb", "cx_Oracle"),
    _of("mysql", "pymysql", cursor=_pymysql_cursor),
    _of("mysql", "mysql.connector", cursor=_connector_cursor),
    _of("mysql", "MySQLdb", "mariadb"),
    _of("clickhouse", "chdb", "clickhouse_driver", "clickhouse_connect", "clickhouse_sqlalchemy"),
    _of(
        "spark", "pyspark", cursor=lambda given, streams: contextlib.nullcontext(_SparkCursor(given, streams))
    ),
    _of("spark", "databricks"),
    _of("trino", "trino"),
    _of(
        "bigquery",
        "google.cloud.bigquery",
        escape="pyformat",
        type_name=lambda code: _BIGQUERY_TYPES.get(code, code),
    ),
    _of("snowflake", "snowflake", type_name=lambda code: _SNOWFLAKE_TYPES.get(code, f"type code {code}")),
    _of("sqlserver", "pymssql", "mssql_python"),
    Driver(
        modules=("adbc_driver_manager",),
        product=_adbc_product,
        cursor=_adbc_cursor,
        guard=transactions.in_adbc,
        rows=_adbc_rows,
        type_name=_arrow_type_name,
    ),
    Driver(modules=("pyodbc",), product=transactions.odbc_product, guard=transactions.in_pyodbc),
    Driver(
        modules=("jpype",),
        product=lambda connection: str(connection.connection.getMetaData().getDatabaseProductName()),
    ),
)


def driver_of(connection: Any) -> Driver:
    """Plain DB-API, if the driver is unknown."""
    return next((driver for driver in DRIVERS if is_from(connection, *driver.modules)), Driver())
