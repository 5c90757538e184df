"""Guards, which keep a query from harming the transaction that a connection is in."""

import contextlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from typing import Any

from treerules.data.interrupts import interruptible

Guard = Callable[[Any, str], AbstractContextManager[Any]]
"""From a driver's connection and a query, to the context in which the query runs."""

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


def in_adbc(connection: Any, query: str) -> AbstractContextManager[Any]:
    try:
        status = connection.adbc_connection.get_option("adbc.postgresql.transaction_status")
    except connection.Error:  # another engine
        return unguarded(connection, query)
    return _rolled_back(connection, query, status == "idle", connection._autocommit)


@contextlib.contextmanager
def _rolled_back(connection: Any, query: str, is_idle: bool, autocommits: bool) -> Iterator[None]:
    """In PostgreSQL a failed query spoils the open transaction, and any query opens one."""

    def run(*statements: str) -> None:
        with contextlib.closing(connection.cursor()) as cursor:
            for statement in statements:
                cursor.execute(statement)

    run(*["BEGIN"] * autocommits if is_idle else ["SAVEPOINT treerules"])
    try:
        if len(query) >= _LONG_QUERY:
            run("SELECT set_config(name, 'off', true) FROM pg_settings WHERE name = 'jit'")
        yield
    finally:
        if not is_idle:
            run("ROLLBACK TO treerules", "RELEASE treerules")
        elif autocommits:
            run("ROLLBACK")
        else:
            connection.rollback()
