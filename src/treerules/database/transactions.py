"""Guards, which keep a query from harming the transaction that a connection is in."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from treerules.data.interrupts import interruptible
from treerules.errors import TreeRulesError
from treerules.export.sql.literals import postgres_text

Protection = Callable[[Any, str], AbstractContextManager[Any]]
"""From a driver's connection and a query, to the context in which the query runs."""

_SQL_DBMS_NAME = 17
_LONG_QUERY = 50_000
"""From this many characters on, PostgreSQL's JIT compiler takes seconds to minutes, and cannot be stopped."""


def unguarded(connection: Any, query: str) -> AbstractContextManager[Any]:
    return contextlib.nullcontext()


@contextlib.contextmanager
def rehearsed(connection: Any, query: str) -> Iterator[None]:
    """A mistyped query would abort an open transaction, and DuckDB has no savepoints. So it fails here."""
    with interruptible(connection):
        one, other = (connection.execute("SELECT txid_current()").fetchall() for _ in range(2))
        if one == other:
            with connection.cursor() as bystander:
                bystander.extract_statements(query)
            connection.sql(query)  # which only looks up the names
        yield


def in_psycopg(connection: Any, query: str) -> AbstractContextManager[Any]:
    return _rolled_back(connection, query, connection.info.transaction_status == 0, connection.autocommit)


def in_pg8000(connection: Any, query: str) -> AbstractContextManager[Any]:
    return _rolled_back(connection, query, not connection._in_transaction, connection.autocommit)


def adbc_status(connection: Any) -> str | None:
    """Of the transaction, if the engine is PostgreSQL."""
    try:
        return str(connection.adbc_connection.get_option("adbc.postgresql.transaction_status"))
    except connection.Error:
        return None


@contextlib.contextmanager
def in_adbc(connection: Any, query: str) -> Iterator[None]:
    """After an error this driver will not return to a savepoint. So the query is planned in a block."""
    if (status := adbc_status(connection)) is None:
        yield
        return
    with _rolled_back(connection, query, status == "idle", connection._autocommit):
        if status != "idle":
            _plan_in_a_block(connection, query)
        yield


def odbc_product(connection: Any) -> str:
    return str(connection.getinfo(_SQL_DBMS_NAME))


def in_pyodbc(connection: Any, query: str) -> AbstractContextManager[Any]:
    """PostgreSQL's ODBC driver undoes only a failed query, but after a syntax error the whole transaction."""
    if not connection.autocommit and odbc_product(connection) == "PostgreSQL":
        _plan_in_a_block(connection, query)
    return contextlib.nullcontext()


def _plan_in_a_block(connection: Any, query: str) -> None:
    """Raises what PostgreSQL says of a mistyped query, with no harm to the transaction."""
    note = "PERFORM set_config('treerules.error', {}, true);".format
    block = (
        f"""BEGIN {note("''")} EXECUTE {postgres_text("EXPLAIN " + query)};"""
        f" EXCEPTION WHEN OTHERS THEN {note('SQLERRM')} END"
    )
    with contextlib.closing(connection.cursor()) as cursor:
        cursor.execute(f"DO {postgres_text(block)}")
        cursor.execute("SELECT current_setting('treerules.error', true)")
        if error := cursor.fetchall()[0][0]:
            raise TreeRulesError(error)


@contextlib.contextmanager
def _rolled_back(connection: Any, query: str, is_idle: bool, autocommits: bool) -> Iterator[None]:
    """In PostgreSQL a failed query spoils the open transaction, and any query opens one."""

    def run(*statements: str) -> None:
        with contextlib.closing(connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)

    def restore() -> None:
        if not is_idle:
            run("ROLLBACK TO treerules", "RELEASE treerules")
        elif autocommits:
            run("ROLLBACK")
        else:
            connection.rollback()

    run(*["BEGIN"] * autocommits if is_idle else ["SAVEPOINT treerules"])
    try:
        if len(query) >= _LONG_QUERY:
            run("SELECT set_config(name, 'off', true) FROM pg_settings WHERE name = 'jit'")
        yield
    except BaseException:
        with contextlib.suppress(Exception):  # the first error says more
            restore()
        raise
    restore()
