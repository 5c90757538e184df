"""Reads through a user's connection, and leaves it as it was."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

from attrs import frozen

from treerules.database.drivers import Described, Driver, Fetched, driver_of, is_from, is_spark_frame
from treerules.errors import Option, TreeRulesError, listing
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import DIALECTS, check_not_refused, dialect_named
from treerules.export.sql.literals import escaped


class _Unnamed(TreeRulesError):
    """A connection cannot say which engine is behind it."""


@frozen
class ResultSet:
    description: Sequence[Described]  # with the type's name for its code, where the driver's record has one
    rows: list[Fetched]


@frozen(eq=False)
class Database:
    """A connection of any supported kind, with its dialect. Queries take no parameters."""

    connection: Any
    dialect: Dialect

    def rows(self, query: str) -> list[Fetched]:
        return self.result(query).rows

    def result(self, query: str) -> ResultSet:
        with self._executed(query, streams=False) as (driver, cursor):
            rows = driver.rows(cursor.fetchall(), cursor.description)
            described = [
                (name, driver.type_name(code), *rest) for name, code, *rest in cursor.description or ()
            ]
            return ResultSet(described, rows)

    def batches(self, query: str, size: int) -> Iterator[list[Fetched]]:
        """The rows, a few at a time. Run no other query until the iterator is finished or closed."""
        with self._executed(query, streams=True) as (driver, cursor):
            while rows := cursor.fetchmany(size):
                yield driver.rows(rows, cursor.description)

    @contextlib.contextmanager
    def _executed(self, query: str, *, streams: bool) -> Iterator[tuple[Driver, Any]]:
        with reporting(self.dialect.name), _unwrapped(self.connection) as connection:
            driver = driver_of(connection)
            if connection is not self.connection:  # SQLAlchemy takes Redshift for PostgreSQL
                check_not_refused(driver.product(connection))
            with driver.guard(connection, query), driver.cursor(connection, streams) as cursor:
                cursor.execute(escaped(query, driver.escape))
                yield driver, cursor


@contextlib.contextmanager
def reporting(engine: str) -> Iterator[None]:
    """Turns any failure into our own error, as drivers share no base class."""
    try:
        yield
    except Exception as error:
        cause = str(error).strip()
        cause = cause if len(cause) <= 600 else f"{cause[:600]} ..."
        raise TreeRulesError(f"The query failed on {engine}: {cause}") from error


def database_of(connection: Any, dialect: str | None = None) -> Database:
    """Takes a DB-API connection, a SQLAlchemy engine, connection or session, or a Spark or chdb session."""
    if is_from(connection, "sqlalchemy") and hasattr(connection, "remove"):  # a scoped session
        connection = connection()
    if not _is_connection(connection):
        raise TreeRulesError(
            f"A {type(connection).__name__} is not a connection. Give an open DB-API connection, a "
            "SQLAlchemy engine, connection or session, or a Spark or chdb session."
        )
    if dialect is not None:
        with contextlib.suppress(_Unnamed):
            own_dialect(connection)  # an engine that is refused stays so under any dialect
    spelling = own_dialect(connection) if dialect is None else dialect_named(dialect)
    if spelling is None:
        raise TreeRulesError(
            f"The dialect of a {type(connection).__module__}.{type(connection).__name__} is not known. Give ",
            Option("dialect"),
            f" one of {listing(DIALECTS, 20)}.",
        )
    return Database(connection, spelling)


def own_dialect(connection: Any) -> Dialect | None:
    """That of the engine behind the connection, if it is known."""
    if is_from(connection, "sqlalchemy") and hasattr(connection, "cursor"):
        connection = connection.dbapi_connection
    if is_from(connection, "sqlalchemy"):
        product = (connection.get_bind() if hasattr(connection, "get_bind") else connection).dialect.name
    else:
        try:
            product = driver_of(connection).product(connection)
        except Exception as error:
            raise _Unnamed(f"The connection cannot name its engine: {error}") from error
    check_not_refused(product)
    return next((each for each in DIALECTS.values() if product.lower() in (each.name, *each.products)), None)


def _is_connection(value: object) -> bool:
    if is_from(value, "pyspark", "chdb") and (is_spark_frame(value) or hasattr(value, "sql")):
        return True
    ways = ("cursor", "engine", "get_bind") if is_from(value, "sqlalchemy") else ("cursor",)
    return any(hasattr(value, way) for way in ways)


@contextlib.contextmanager
def _unwrapped(connection: Any) -> Iterator[Any]:
    """The driver's own connection, below SQLAlchemy and so below its placeholders."""
    if is_from(connection, "chdb") and hasattr(connection, "sql"):
        yield connection._conn  # a session has no cursor of its own
    elif not is_from(connection, "sqlalchemy"):
        yield connection
    elif hasattr(connection, "cursor"):
        yield connection.dbapi_connection
    elif hasattr(connection, "raw_connection"):
        with connection.connect() as borrowed:
            yield borrowed.connection.dbapi_connection
    else:
        held = connection.connection() if hasattr(connection, "get_bind") else connection
        yield held.connection.dbapi_connection
