"""What a session needs for the length of a call."""

import contextlib
import uuid
from collections.abc import Iterator
from typing import Any

from treerules.database.connections import Database
from treerules.errors import TreeRulesError

_READ_SETTING = {"spark": "SET {0}", "duckdb": "SELECT current_setting('{0}')"}
_SPARK_SETTINGS = (
    ("spark.sql.codegen.hugeMethodLimit", "65535", "8000"),  # Java only interprets longer methods
    ("spark.sql.codegen.aggregate.fastHashMap.capacityBit", "16", "18"),  # holds the cells of a wide level
)


@contextlib.contextmanager
def prepared(database: Database) -> Iterator[None]:
    with contextlib.ExitStack() as undoing:
        if database.dialect.name == "spark":
            for name, usual, wanted in _SPARK_SETTINGS:
                undoing.enter_context(setting(database, name, usual=usual, wanted=wanted))
            session = getattr(database.connection, "sparkSession", database.connection)
            if context := getattr(session, "sparkContext", None):
                undoing.enter_context(_cancelled_on_interrupt(context))
        yield


@contextlib.contextmanager
def setting(database: Database, name: str, *, usual: str, wanted: str) -> Iterator[None]:
    """Changes a setting for a while, unless the user has changed it."""
    with contextlib.ExitStack() as undoing:
        with contextlib.suppress(TreeRulesError):  # an account that may not set it is only slower
            [(*_, found)] = database.rows(_READ_SETTING[database.dialect.name].format(name))
            if str(found) == usual:
                database.rows(f"SET {name} = {wanted}")
                undoing.callback(_reset, database, name)
        yield


def _reset(database: Database, name: str) -> None:
    with contextlib.suppress(TreeRulesError):  # the failure that came first says more
        database.rows(f"RESET {name}")


@contextlib.contextmanager
def _cancelled_on_interrupt(context: Any) -> Iterator[None]:
    """After Ctrl-C, PySpark stops waiting for a job but leaves it running."""
    tag = f"treerules-{uuid.uuid4().hex}"
    try:
        with contextlib.suppress(Exception):  # if the session is lost, the next query says so
            context.addJobTag(tag)
        yield
    except KeyboardInterrupt:
        context.cancelJobsWithTag(tag)
        raise
    finally:
        with contextlib.suppress(Exception):
            context.removeJobTag(tag)
