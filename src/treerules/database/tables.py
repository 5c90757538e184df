"""A table that stays in its database."""

import functools
from collections.abc import Sequence
from typing import Any

from attrs import frozen

from treerules.database.catalog import columns_of
from treerules.database.columns import SqlColumn
from treerules.database.connections import Database, database_of
from treerules.database.drivers import FRAME, is_spark_frame
from treerules.errors import TreeRulesError, suggestion
from treerules.export.sql.statements import name_parts


@frozen(init=False, eq=False, repr=False)
class Relation:
    """Where rows are in a database. `SqlTable` adds what can be done with them."""

    connection: Any
    name: tuple[str, ...] | None
    dialect: str
    query: str | None
    scratch: bool | None

    def __init__(
        self,
        connection: Any,
        name: str | Sequence[str] | None = None,
        dialect: str | None = None,
        *,
        query: str | None = None,
        scratch: bool | None = None,
    ) -> None:
        spelling = database_of(connection, dialect).dialect
        given = (name is not None) + (query is not None)
        if is_spark_frame(connection):
            if given:
                raise TreeRulesError("A DataFrame is a table already. Leave out name and query.")
        elif given != 1:
            raise TreeRulesError("Give SqlTable either the name of a table or query=, and not both.")
        if query is not None and not (isinstance(query, str) and query.strip()):
            raise TreeRulesError(f"query must be the text of a SELECT, not {query!r}.")
        if not isinstance(scratch, bool | None):
            raise TreeRulesError(f"scratch must be True, False or None, not {scratch!r}.")
        parts = None if name is None else name_parts(name, spelling)
        self.__attrs_init__(connection, parts, spelling.name, query, scratch)

    def __repr__(self) -> str:
        return f"<SqlTable {source_of(self) if self.name else 'from a query'} on {self.dialect}>"

    @functools.cached_property
    def _columns(self) -> tuple[SqlColumn, ...]:
        return columns_of(database_for(self), from_item(self), self.name)


def database_for(table: Relation) -> Database:
    return database_of(table.connection, table.dialect)


def source_of(table: Relation) -> str:
    if table.name is not None:
        return database_for(table).dialect.quote(*table.name)
    # The new line ends a comment that closes the query.
    return FRAME if table.query is None else f"({table.query.strip().rstrip(';')}\n)"


def from_item(table: Relation, alias: str = "t") -> str:
    """What follows FROM."""
    return f"{source_of(table)} AS {database_for(table).dialect.identifier(alias)}"


def table_columns(table: Relation) -> tuple[SqlColumn, ...]:
    """Read once per SqlTable."""
    return table._columns


def table_column(table: Relation, name: str, role: str = "column") -> SqlColumn:
    """The column that the engine takes the name for."""
    key = database_for(table).dialect.name_key
    for column in table_columns(table):
        if key(column.name) == key(name):
            return column
    known = [column.name for column in table_columns(table)]
    raise TreeRulesError(f"The table has no {role} {name!r}. {suggestion(name, known)}")
