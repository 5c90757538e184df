"""The connection that `--url` names, and rows that stay in a database."""

import contextlib
import csv
import re
import sqlite3
from collections.abc import Iterator, Sequence
from typing import Any

from treerules.data.dataset import named_columns
from treerules.database.sql_table import SqlTable
from treerules.errors import TreeRulesError
from treerules.export.sql.dialects import DUCKDB
from treerules.files.opened import OpenFile
from treerules.model.files import as_path

URL_HELP = "A SQLAlchemy URL, or a DuckDB or SQLite file."
_EMBEDDED = re.compile(r"(?P<engine>sqlite|duckdb)://(/(?P<path>.*))?")


@contextlib.contextmanager
def connected(url: str) -> Iterator[Any]:
    with contextlib.ExitStack() as stack:
        try:
            connection = _connect(url, stack)
        except ModuleNotFoundError as error:
            raise TreeRulesError(
                f"This URL needs the package {error.name!r}, which is not installed. Install SQLAlchemy and "
                "a driver, as with `pip install sqlalchemy 'psycopg[binary]'`. The URL can name the driver: "
                "postgresql+psycopg://..., mysql+pymysql://..."
            ) from error
        except Exception as error:  # drivers share no base class
            cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
            raise TreeRulesError(f"Cannot connect to {url!r}: {cause}") from error
        yield stack.enter_context(contextlib.closing(connection))


def _connect(url: str, stack: contextlib.ExitStack) -> Any:
    if embedded := _EMBEDDED.fullmatch(url):
        return _embedded(embedded["engine"], embedded["path"] or ":memory:")
    if "://" not in url:
        with as_path(url).open("rb") as file:
            start = file.read(12)
        if not start.startswith(b"SQLite") and not start.endswith(b"DUCK"):
            raise TreeRulesError("it is not a DuckDB or SQLite file. A table's file goes without --url.")
        return _embedded("sqlite" if start.startswith(b"SQLite") else "duckdb", url)
    import sqlalchemy

    engine = sqlalchemy.create_engine(re.sub("^postgres(?=[+:])", "postgresql", url))
    stack.callback(engine.dispose)
    return engine.connect()


def _embedded(engine: str, path: str) -> Any:
    """A file is opened for reading only, so a wrong path creates nothing."""
    file = None if path == ":memory:" else as_path(path).absolute()
    if engine == "sqlite":
        return sqlite3.connect(f"{file.as_uri()}?mode=ro" if file else path, uri=True)
    import duckdb

    connection = duckdb.connect(file or path, read_only=file is not None)
    connection.execute("SET enable_progress_bar = false")
    return connection


def table_in(connection: Any, name: str | None, query: str | None) -> SqlTable:
    if (name is None) == (query is None):
        raise TreeRulesError("Name the rows with either --table or --query.")
    return SqlTable(connection, None if name is None else name_parts(name), query=query)


def name_parts(name: str) -> list[str]:
    """A schema and a table. "a.b" in quotes is one name."""
    return next(csv.reader([name], delimiter="."))


def table_of(file: OpenFile, ignore: Sequence[str], target: str, *, drops_missing: bool) -> SqlTable:
    """A file's examples, for as long as `file` is kept.

    Parquet is read in place. Text is converted once, as every level of the tree scans it again.
    """
    raw, table = file.raw, file.table()
    table.position(target, "target column")
    ignored = {*named_columns(table, ignore, "ignore"), *file.index} - {target}
    columns = {name: file.converter.conversion(name) for name in file.names if name not in ignored}
    if len(set(map(DUCKDB.name_key, columns))) < len(columns):
        raise TreeRulesError(
            f"{raw.name} has columns whose names differ only in letter case, which DuckDB cannot tell "
            "apart. Rename one, or leave it out with --ignore."
        )
    # The audit of a database would find this too, but knows no lines.
    if not drops_missing and (missing := raw.first(f"{columns[target]} IS NULL AND {file.kept}")):
        raise TreeRulesError(
            f"The target {target!r} is missing in {raw.where(missing[0])}. Fill it in, or leave such rows "
            "out with --drop-missing-target."
        )
    selected = ", ".join(f"{sql} AS {DUCKDB.quote(name)}" for name, sql in columns.items())
    kind = "VIEW" if raw.syntax == "parquet" else "TABLE"
    raw.workspace.run(f"CREATE {kind} examples AS SELECT {selected} FROM cells WHERE {file.kept}")
    return SqlTable(raw.workspace.connection, "examples", "duckdb")
