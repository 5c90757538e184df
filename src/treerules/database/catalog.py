"""The names and types of a query's columns."""

import datetime as dt
import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

from attrs import frozen

from treerules.database.connections import Database
from treerules.model.schema import SUITABLE_CONTENTS as SUITABLE_CONTENTS
from treerules.model.schema import Content

Description = Sequence[Sequence[Any]]

_FAMILIES = {
    "boolean": r"bool(ean)?",
    "whole": r"u?(tiny|small|medium|big|huge)?int(eger|\d+)?|(un)?signed",
    "decimal": r"(decimal|(big)?numeric)\d*( ?\(.*\))?",
    "float32": r"real|float(4|32)?",
    "float64": r"double( precision)?|float(8|64)",
    "date": r"date(32)?",
    "timestamp": r"(timestamp|datetime).*",
    "enum": r"enum.*",
    "text": r"(text|citext|bpchar|name|(fixed)?string|(var)?char(acter)?)\b.*",
    "nothing": r'"?null"?|void|nothing',
}
_CONTENT: dict[str, Content] = {
    "boolean": "booleans",
    "nothing": "nothing",
    **dict.fromkeys(["whole", "decimal", "float32", "float64"], "numbers"),
    **dict.fromkeys(["date", "timestamp"], "dates"),
    **dict.fromkeys(["enum", "text"], "text"),
}


@frozen
class SqlColumn:
    name: str
    type: str  # as the engine spells it
    cast: str | None = None  # a pattern that gives a value this type, where one is known

    @property
    def family(self) -> str | None:
        """A key of `_FAMILIES`, or None for a type that no tree can test."""
        name = self.type.lower()
        if name.endswith("]"):  # an array
            return None
        return next((key for key, names in _FAMILIES.items() if re.fullmatch(names, name, re.DOTALL)), None)

    @property
    def content(self) -> Content | None:
        return _CONTENT.get(self.family or "")


def columns_of(database: Database, source: str, name: Sequence[str] | None) -> tuple[SqlColumn, ...]:
    """Of a FROM item, which is the table `name` unless that is None."""
    description = database.result(f"SELECT * FROM {source} WHERE 1 = 0").description
    if database.dialect.name == "sqlite":
        return tuple(_sqlite_columns(database, source, description, name))
    return tuple(_READERS.get(database.dialect.name, _sampled_columns)(database, source, description))


def _cast_to(name: str, sql_type: str) -> SqlColumn:
    return SqlColumn(name, sql_type, "CAST({0} AS " + sql_type.replace("{", "{{").replace("}", "}}") + ")")


def _named_columns(database: Database, source: str, description: Description) -> list[SqlColumn]:
    return [_cast_to(name, str(sql_type)) for name, sql_type, *_ in description]


def _clickhouse_columns(database: Database, source: str, description: Description) -> list[SqlColumn]:
    columns = []
    for name, sql_type, *_ in description:
        for wrapper in ("LowCardinality(", "Nullable("):
            if sql_type.startswith(wrapper):
                sql_type = sql_type[len(wrapper) : -1]
        columns.append(SqlColumn(name, sql_type, _cast_to(name, f"Nullable({sql_type})").cast))
    return columns


def _postgres_columns(database: Database, source: str, description: Description) -> list[SqlColumn]:
    codes = ", ".join(str(int(column[1])) for column in description) or "0"
    names = "CASE typcategory WHEN 'E' THEN 'enum' ELSE format_type(oid, -1) END"
    query = f"SELECT CAST(oid AS BIGINT), {names} FROM pg_type WHERE oid IN ({codes})"
    types: dict[int, str] = dict(database.rows(query))
    columns = []
    for name, code, _, _, precision, scale, _ in description:
        has_size = types[code] == "numeric" and precision is not None and precision <= 1000
        columns.append(_cast_to(name, f"numeric({precision},{scale})" if has_size else types[code]))
    return columns


_MYSQL_TYPES = {
    **dict.fromkeys([1, 2, 3, 8, 9, 13], "SIGNED"),
    **dict.fromkeys([0, 246], "DECIMAL(65,{scale})"),
    **dict.fromkeys([7, 12], "DATETIME(6)"),
    **dict.fromkeys([10, 14], "DATE"),
    **{4: "FLOAT", 5: "DOUBLE", 6: "NULL", 11: "TIME", 16: "BIT", 245: "JSON", 255: "GEOMETRY"},
}


def _mysql_columns(database: Database, source: str, description: Description) -> list[SqlColumn]:
    """Text and bytes share their type codes, and differ in collation."""
    collations = ", ".join(f"COLLATION(MAX({database.dialect.quote(each[0])}))" for each in description)
    [found] = database.rows(f"SELECT {collations} FROM {source} WHERE 1 = 0")
    columns = []
    for (name, code, _, _, _, scale, *_), collation in zip(description, found):
        if code in _MYSQL_TYPES:
            columns.append(_cast_to(name, _MYSQL_TYPES[code].format(scale=scale or 0)))
        elif collation == "binary":
            columns.append(SqlColumn(name, "BINARY"))
        else:
            cast = f"CONVERT({{0}} USING {collation.partition('_')[0]}) COLLATE {collation}"
            columns.append(SqlColumn(name, "TEXT", cast))
    return columns


def _sqlite_columns(
    database: Database, source: str, description: Description, table: Sequence[str] | None
) -> list[SqlColumn]:
    """Any column can hold anything, so the values decide. Only a declaration tells dates and booleans."""
    dialect, names = database.dialect, [column[0] for column in description]
    declared: dict[str, str] = {}
    if table is not None:
        arguments = ", ".join(map(dialect.text, reversed(table)))
        declared = dict(database.rows(f"SELECT name, type FROM pragma_table_xinfo({arguments})"))
    kinds = ", ".join(f"group_concat(DISTINCT typeof({dialect.quote(name)}))" for name in names)
    [found] = database.rows(f"SELECT {kinds} FROM {source}")
    columns = []
    for name, listed in zip(names, found):
        held = set((listed or "null").split(",")) - {"null"}
        stated = SqlColumn(name, declared.get(name, ""))
        if (stated.content, *held) in (("dates", "text"), ("booleans", "integer")):
            columns.append(stated)
        elif held and held <= {"integer", "real"}:
            columns.append(SqlColumn(name, "DOUBLE" if "real" in held else "INTEGER"))
        else:
            columns.append(SqlColumn(name, " and ".join(sorted(held, key="text".__eq__)).upper() or "NULL"))
    return columns


_TYPE_OF_VALUE = {
    **{bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE", Decimal: "DECIMAL"},
    **{str: "VARCHAR", dt.date: "DATE", dt.datetime: "TIMESTAMP"},
}


def _sampled_columns(database: Database, source: str, description: Description) -> list[SqlColumn]:
    """For drivers whose type codes are not known: the type of each column's first value."""
    columns = []
    for name, *_ in description:
        column = database.dialect.quote(name)
        query = f"SELECT {column} FROM {source} WHERE {column} IS NOT NULL"
        kinds = [type(value) for [value] in next(database.batches(query, 1), [])]
        columns.append(SqlColumn(name, _TYPE_OF_VALUE.get(kinds[0], kinds[0].__name__) if kinds else "NULL"))
    return columns


_READERS: dict[str, Callable[[Database, str, Description], list[SqlColumn]]] = {
    **dict.fromkeys(["duckdb", "spark", "trino"], _named_columns),
    "clickhouse": _clickhouse_columns,
    "postgres": _postgres_columns,
    "mysql": _mysql_columns,
}
