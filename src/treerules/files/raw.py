"""A file's cells, held by DuckDB, which keeps on disk what does not fit in memory."""

import contextlib
import shutil
import tempfile
import unicodedata
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from attrs import frozen

from treerules.data.interrupts import interruptible
from treerules.errors import TreeRulesError

if TYPE_CHECKING:
    import duckdb

Format = Literal["csv", "jsonl", "parquet"]
PADDING = " \xa0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B)))
"""Unicode's spaces, which DuckDB's `trim` removes."""

_MOST_THREADS = 4
_MEGABYTES_PER_THREAD = 250  # DuckDB can spill its tables, but not each thread's buffers


def tidy(text: str) -> str:
    """Text without its padding, and with each accent joined to its letter."""
    return unicodedata.normalize("NFC", text.strip(PADDING))


class Workspace:
    """A private DuckDB and a temporary folder. Both go when it is closed or no longer used."""

    def __init__(self, name: str) -> None:
        import duckdb

        self.name = name
        self.folder = Path(tempfile.mkdtemp(prefix="treerules-"))
        self.connection = duckdb.connect(
            config={
                "temp_directory": str(self.folder / "spill"),
                "autoinstall_known_extensions": False,
            }
        )
        self.close = weakref.finalize(self, _discard, self.connection, self.folder)
        self.run("SET enable_progress_bar = false; SET TimeZone = 'UTC'")
        [(cores,)] = self.run("SELECT current_setting('threads')")
        self.use_threads(min(cores, _MOST_THREADS))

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


def _discard(connection: "duckdb.DuckDBPyConnection", folder: Path) -> None:
    connection.close()
    shutil.rmtree(folder, ignore_errors=True)


@frozen(eq=False)
class RawTable:
    """The table `cells` numbers its rows from 0 in `rowid`, and has the columns `c0`, `c1` and so on."""

    workspace: Workspace
    format: Format
    header: tuple[str, ...]
    place: Callable[[int], str]  # where a user finds the row with this number
    separator: str = ","
    encoding: str = "utf-8"

    @property
    def name(self) -> str:
        return self.workspace.name

    def spelling(self, position: int) -> str:
        """SQL for a cell as the file spells it."""
        return f"(c{position} ->> '$')" if self.format == "jsonl" else f"c{position}::VARCHAR"

    def tidied(self, position: int) -> str:
        """SQL for `tidy`, with NULL for an empty cell."""
        text = f"trim({self.spelling(position)})"
        has_nul = f"contains({self.spelling(position)}, chr(0))"  # where nfc_normalize would cut the text off
        return f"nullif(CASE WHEN {has_nul} THEN {text} ELSE nfc_normalize({text}) END, '')"

    @property
    def is_empty_row(self) -> str:
        """SQL for whether a row is nothing but separators."""
        if self.format != "csv":
            return "false"
        columns = ", ".join(f"c{position}" for position in range(len(self.header)))
        return (
            f"CASE WHEN trim(c0) <> '' THEN false ELSE trim(concat({columns})) = '' END"  # one cell is quick
        )

    def first(self, condition: str, value: str) -> tuple[int, Any] | None:
        """The number of the first row that meets a condition, and a value from that row."""
        [(number, found)] = self.workspace.run(
            f"SELECT min(rowid), arg_min_null({value}, rowid) FROM cells WHERE {condition}"
        )
        return None if number is None else (number, found)

    def count(self, condition: str = "true") -> int:
        return int(self.workspace.run(f"SELECT count(*) FROM cells WHERE {condition}")[0][0])
