"""Reads through a user's connection, and leaves it as it was."""

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from attrs import frozen
from toolz import partition_all

from treerules.data.interrupts import interruptible
from treerules.errors import TreeRulesError, listing
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import DIALECTS, dialect_named

Row = tuple[Any, ...]
FRAME = "treerules_given_frame"
"""What queries call a Spark DataFrame that stands in for the connection."""

_DUCKDB = ("duckdb", "_duckdb")
_SQLALCHEMY_NAMES = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "sqlserver"}


@frozen
class Result:
    description: Sequence[Sequence[Any]]  # as in DB-API: each column's name, then what the driver adds
    rows: list[Row]


@frozen(eq=False)
class Database:
    """A connection of any supported kind, with its dialect. Queries take no parameters."""

    connection: Any
    dialect: Dialect

    def rows(self, query: str) -> list[Row]:
        return self.result(query).rows

    def result(self, query: str) -> Result:
        with self._reading(query) as driver:
            if _is_from(driver, "pyspark"):
                frame = _spark_frame(driver, query)
                return Result(frame.dtypes, list(map(tuple, frame.collect())))
            with _cursor(driver) as cursor:
                cursor.execute(query)
                rows = list(map(_as_row, cursor.fetchall()))
                return Result(cursor.description, rows)

    def batches(self, query: str, size: int) -> Iterator[list[Row]]:
        """The rows, a few at a time. Run no other query until the iterator is finished or closed."""
        with self._reading(query) as driver:
            if _is_from(driver, "pyspark"):
                stream = _spark_frame(driver, query).toLocalIterator()
                yield from map(list, partition_all(size, map(tuple, stream)))
                return
            with _cursor(driver, streams=True) as cursor:
                cursor.execute(query)
                while rows := cursor.fetchmany(size):
                    yield list(map(_as_row, rows))

    @contextlib.contextmanager
    def _reading(self, query: str) -> Iterator[Any]:
        try:
            with _driver(self.connection) as driver, _transaction_kept(driver, query):
                yield driver
        except Exception as error:  # drivers share no base class
            cause = str(error).strip()
            cause = cause if len(cause) <= 600 else f"{cause[:600]} ..."
            raise TreeRulesError(f"The query failed on {self.dialect.name}: {cause}") from error


def database_of(connection: Any, dialect: str | None = None) -> Database:
    """Takes a DB-API connection, a SQLAlchemy engine, connection or session, or a Spark or chdb session."""
    if _is_from(connection, "sqlalchemy") and hasattr(connection, "remove"):  # a scoped session
        connection = connection()
    if not _is_connection(connection):
        raise TreeRulesError(
            f"A {type(connection).__name__} is not a connection. Give an open DB-API connection, a "
            "SQLAlchemy engine, connection or session, or a Spark or chdb session."
        )
    return Database(connection, _inferred(connection) if dialect is None else dialect_named(dialect))


def is_spark_frame(value: object) -> bool:
    return _is_from(value, "pyspark") and hasattr(type(value), "sparkSession")


def _is_connection(value: object) -> bool:
    if _is_from(value, "pyspark", "chdb") and (is_spark_frame(value) or hasattr(value, "sql")):
        return True
    ways = ("cursor", "engine", "get_bind") if _is_from(value, "sqlalchemy") else ("cursor",)
    return any(hasattr(value, way) for way in ways)


def _inferred(connection: Any) -> Dialect:
    if _is_from(connection, "sqlalchemy") and hasattr(connection, "cursor"):
        connection = connection.dbapi_connection
    elif _is_from(connection, "sqlalchemy"):
        name = (connection.get_bind() if hasattr(connection, "get_bind") else connection).dialect.name
        if (name := _SQLALCHEMY_NAMES.get(name, name)) in DIALECTS:
            return DIALECTS[name]
    for dialect in DIALECTS.values():
        if _is_from(connection, *dialect.drivers):
            return dialect
    raise TreeRulesError(
        f"The dialect of a {type(connection).__module__}.{type(connection).__name__} is not known. "
        f"Give dialect= one of {listing(DIALECTS, 20)}."
    )


def _is_from(value: object, *modules: str) -> bool:
    homes = [f"{base.__module__}." for base in type(value).__mro__]
    return any(home.startswith(f"{module}.") for home in homes for module in modules)


@contextlib.contextmanager
def _driver(connection: Any) -> Iterator[Any]:
    """The driver's own connection, below SQLAlchemy and so below its placeholders."""
    if _is_from(connection, "chdb") and hasattr(connection, "sql"):
        yield connection._conn  # a session has no cursor of its own
    elif not _is_from(connection, "sqlalchemy"):
        yield connection
    elif hasattr(connection, "cursor"):
        yield connection.dbapi_connection
    elif hasattr(connection, "raw_connection"):
        with connection.connect() as borrowed:
            yield borrowed.connection.dbapi_connection
    else:
        held = connection.connection() if hasattr(connection, "get_bind") else connection
        yield held.connection.dbapi_connection


@contextlib.contextmanager
def _transaction_kept(driver: Any, query: str) -> Iterator[None]:
    """In PostgreSQL a failed query spoils the open transaction, and any query opens one."""
    if _is_from(driver, *_DUCKDB):
        with interruptible(driver):
            _rehearse(driver, query)
            yield
        return
    if not _is_from(driver, "psycopg", "psycopg2"):
        yield
        return
    is_idle = driver.info.transaction_status == 0
    with driver.cursor() as cursor:
        if not is_idle:
            cursor.execute("SAVEPOINT treerules")
        try:
            yield
        finally:
            if is_idle:
                driver.rollback()
            else:
                cursor.execute("ROLLBACK TO treerules; RELEASE treerules")


def _rehearse(driver: Any, query: str) -> None:
    """A mistyped query would abort an open transaction, and DuckDB has no savepoints. So it fails here."""
    one, other = (driver.execute("SELECT txid_current()").fetchall() for _ in range(2))
    if one == other:
        with driver.cursor() as bystander:
            bystander.extract_statements(query)
        driver.sql(query)  # which only looks up the names


def _cursor(driver: Any, *, streams: bool = False) -> contextlib.AbstractContextManager[Any]:
    if _is_from(driver, *_DUCKDB):
        # Its cursor is another connection, which sees no temporary table and no open transaction.
        return contextlib.nullcontext(driver)
    if streams and _is_from(driver, "psycopg", "psycopg2"):
        return contextlib.closing(driver.cursor("treerules", withhold=driver.autocommit))
    if streams and _is_from(driver, "pymysql"):
        return contextlib.closing(driver.cursor(sys.modules["pymysql"].cursors.SSCursor))
    return contextlib.closing(driver.cursor())


def _spark_frame(driver: Any, query: str) -> Any:
    if not is_spark_frame(driver):
        return driver.sql(query)
    template = query.replace("{", "{{").replace("}", "}}").replace(FRAME, "{frame}")
    # Spark drops its view of the frame afterwards, and with it the cache of any frame with the same plan.
    return driver.sparkSession.sql(template, frame=driver.where("true"))


def _as_row(row: Any) -> Row:
    """Whatever the connection's row factory makes."""
    return tuple(row.values() if isinstance(row, Mapping) else row)
