"""A private DuckDB for one file, which keeps on disk what does not fit in memory."""

import contextlib
import glob
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from treerules.data.interrupts import interruptible
from treerules.errors import TreeRulesError
from treerules.progress import progress_bar, stay

if TYPE_CHECKING:
    import duckdb

_MOST_THREADS = 4
_MEGABYTES_PER_THREAD = 250  # DuckDB can spill its tables, but not each thread's buffers


class Workspace:
    """A connection and a temporary folder. Both go when it is closed or no longer used."""

    def __init__(self, name: str, progress: bool | None = None) -> None:
        import duckdb

        self.name, self.progress = name, progress
        self.folder = Path(tempfile.mkdtemp(prefix="treerules-"))
        self.connection = duckdb.connect(
            config={
                "temp_directory": str(self.folder / "spill"),
                "autoinstall_known_extensions": False,
                "threads": min(_cores(), _MOST_THREADS),
                "memory_limit": f"{_MOST_THREADS * _MEGABYTES_PER_THREAD}MB",
            }
        )
        self.close = weakref.finalize(self, _discard, self.connection, self.folder)
        self.run("SET enable_progress_bar = false; SET TimeZone = 'UTC'")

    def use_threads(self, threads: int) -> None:
        megabytes = max(threads, _MOST_THREADS) * _MEGABYTES_PER_THREAD
        self.run(f"SET threads = {threads}; SET memory_limit = '{megabytes}MB'")

    def run(self, sql: str, *parameters: Any) -> list[tuple[Any, ...]]:
        with self.reporting():
            return self.connection.execute(sql, parameters).fetchall()

    def constant(self, name: str, value: Any, sql_type: str) -> str:
        """SQL for a value that may come from the user, and so is never pasted into a query."""
        self.run(f"SET VARIABLE {name} = ?::{sql_type}", value)
        return f"getvariable('{name}')"

    @contextlib.contextmanager
    def reporting(self) -> Iterator[None]:
        import duckdb

        try:
            with interruptible(self.connection):
                yield
        except duckdb.Error as error:
            cause = str(error).partition("\n")[0].rstrip(". ")
            raise TreeRulesError(f"DuckDB could not process {self.name}: {cause}.") from error

    @contextlib.contextmanager
    def showing_progress(self, label: str) -> Iterator[None]:
        """Follows one long query, with a bar of ours: DuckDB's own would go to standard output."""
        with progress_bar(self.progress, label, 100, "%") as advance:
            if advance is stay:
                yield
                return
            ended = threading.Event()

            def follow() -> None:
                for percent in range(100):
                    while self.connection.query_progress() <= percent:
                        if ended.wait(0.1):
                            return
                    advance()

            self.run("SET enable_progress_bar_print = false; SET enable_progress_bar = true")
            (follower := threading.Thread(target=follow)).start()
            try:
                yield
            finally:
                ended.set()
                follower.join()


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _discard(connection: "duckdb.DuckDBPyConnection", folder: Path) -> None:
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)


def as_pattern(path: Path) -> str:
    """DuckDB takes every path for a glob pattern, and a relative one perhaps for a URL."""
    return glob.escape(str(path.absolute()))


def literal(text: str) -> str:
    """For the few statements that take no parameter. DuckDB spells it."""
    import duckdb

    return str(duckdb.ConstantExpression(text))


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
