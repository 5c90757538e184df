"""The names and types of a query's columns. Only on SQLite, whose columns have no types, are rows read."""

import datetime as dt
from collections.abc import Callable, Sequence
from decimal import Decimal

from attrs import evolve, frozen

from treerules.database.columns import SqlColumn
from treerules.database.connections import Database, own_dialect
from treerules.database.drivers import Described
from treerules.errors import Option, TreeRulesError


@frozen
class _Source:
    database: Database
    sql: str  # a FROM item called t
    name: Sequence[str] | None  # of the table, unless it is a query
    description: Sequence[Described]

    @property
    def names(self) -> list[str]:
        return [column[0] for column in self.description]

    @property
    def has_numbered_types(self) -> bool:
        return all(isinstance(column[1], int) for column in self.description)


def columns_of(database: Database, source: str, name: Sequence[str] | None) -> tuple[SqlColumn, ...]:
    """Of a FROM item, which is the table `name` unless that is None."""
    engine = Database(database.connection, own_dialect(database.connection) or database.dialect)
    description = engine.result(f"SELECT * FROM {engine.dialect.no_rows.format(source)}").description
    if not description:
        raise TreeRulesError("The connection describes no column of the table. Check that it is a SELECT.")
    read = _CATALOGS.get(engine.dialect.name, _described_columns)
    return tuple(read(_Source(engine, source, name, description)))


def _cast_to(name: str, sql_type: str, spelling: str | None = None) -> SqlColumn:
    escaped = (spelling or sql_type).replace("{", "{{").replace("}", "}}")
    return SqlColumn(name, sql_type, f"CAST({{0}} AS {escaped})")


def _described_columns(source: _Source) -> list[SqlColumn]:
    """From a description whose type codes are the names of SQL types, or Python's classes."""
    types = source.database.dialect.types
    of_class = {
        **{bool: ("BOOLEAN", types.boolean), int: ("BIGINT", types.whole), float: ("DOUBLE", types.number)},
        **{str: ("VARCHAR", None), Decimal: ("DECIMAL", None), dt.date: ("DATE", types.date)},
        dt.datetime: ("TIMESTAMP", types.timestamp),
    }
    columns = []
    for name, code, *fields in source.description:
        if not isinstance(code, str | type):
            raise _untold(source, name)
        sql_type, spelling = (
            (code, None) if isinstance(code, str) else of_class.get(code, (code.__name__, None))
        )
        _, _, precision, scale = [*fields, None, None, None, None][:4]
        if sql_type.upper() in ("DECIMAL", "NUMERIC"):
            if precision is None or scale is None:
                raise _untold(source, name)
            sql_type += f"({precision},{scale})"
        if code is float and precision == 24:  # bits
            sql_type, spelling = "REAL", None
        column = _cast_to(name, sql_type, spelling)
        is_plain_text = column.family == "text" and "collate" not in sql_type.lower()
        columns.append(SqlColumn(name, sql_type) if is_plain_text else column)  # a cast could cut it short
    return columns


def _untold(source: _Source, name: str) -> TreeRulesError:
    driver = type(source.database.connection).__module__
    return TreeRulesError(
        f"The driver {driver} does not name the type of column {name!r}, and a SqlTable needs that. Connect "
        "through ODBC, JDBC or ADBC, or fetch the rows and give those as ",
        Option("data"),
        ".",
    )


def _bigquery_columns(source: _Source) -> list[SqlColumn]:
    """A cast there takes no precision."""
    return [
        _cast_to(each.name, each.type, each.type.partition("(")[0]) for each in _described_columns(source)
    ]


_SQLSERVER_TYPES = {
    **{"float": "DOUBLE", "bit": "BOOLEAN", "tinyint": "UTINYINT", "smalldatetime": "DATETIME"},
    **{"money": "DECIMAL(18,4)", "smallmoney": "DECIMAL(9,4)", "timestamp": "ROWVERSION"},
}


def _sqlserver_columns(source: _Source) -> list[SqlColumn]:
    """pymssql has one code for all numbers, so the server describes the query, without running it."""
    if not source.has_numbered_types:
        return _described_columns(source)
    query = source.database.dialect.text(f"SELECT * FROM {source.sql}")
    found = source.database.rows(
        f"SELECT system_type_name FROM sys.dm_exec_describe_first_result_set({query}, NULL, 0)"
        " ORDER BY column_ordinal"
    )
    return [
        _cast_to(name, _SQLSERVER_TYPES.get(sql_type, str(sql_type)), sql_type)
        for name, [sql_type] in zip(source.names, found)
    ]


def _clickhouse_columns(source: _Source) -> list[SqlColumn]:
    columns = []
    for name, sql_type, *_ in source.description:
        for wrapper in ("LowCardinality(", "Nullable("):
            if sql_type.startswith(wrapper):
                sql_type = sql_type[len(wrapper) : -1]
        columns.append(_cast_to(name, sql_type, f"Nullable({sql_type})"))
    return columns


def _postgres_columns(source: _Source) -> list[SqlColumn]:
    """The server names the types of one row of NULLs, whatever the driver. COALESCE strips a domain."""
    database, positions = source.database, range(len(source.names))
    names = ", ".join(f"c{at}" for at in positions)
    oids = ", ".join(f"({at}, pg_typeof(COALESCE(c{at}, NULL)))" for at in positions)
    found = database.rows(
        "SELECT CASE typcategory WHEN 'E' THEN 'enum' ELSE format_type(oid, -1) END"
        f" FROM (SELECT 1) AS one LEFT JOIN (SELECT * FROM {source.sql} WHERE 1 = 0) AS e ({names}) ON true,"
        f" LATERAL (VALUES {oids}) AS v (n, type), pg_type WHERE oid = v.type ORDER BY n"
    )
    sized = _sized_numerics(source) if ("numeric",) in found else {}
    return [_cast_to(name, sized.get(name) or sql_type) for name, [sql_type] in zip(source.names, found)]


def _sized_numerics(source: _Source) -> dict[str, str]:
    """A table declares them. Of a query only psycopg tells; without a size, probes may have any digits."""
    if source.name is None:
        stated = [each for each in source.description if each[1] == 1700 and 0 < (each[4] or 0) <= 1000]
        return {name: f"numeric({precision},{scale})" for name, _, _, _, precision, scale, _ in stated}
    dialect = source.database.dialect
    return dict(
        source.database.rows(
            "SELECT CAST(attname AS TEXT), format_type(atttypid, atttypmod) FROM pg_attribute"
            f" WHERE atttypid = 1700 AND attrelid = to_regclass({dialect.text(dialect.quote(*source.name))})"
        )
    )


_MYSQL_TIMESTAMP = 7
_MYSQL_TYPES = {
    **dict.fromkeys([1, 2, 3, 8, 9, 13], "SIGNED"),
    **dict.fromkeys([0, 246], "DECIMAL"),
    **dict.fromkeys([7, 12], "DATETIME(6)"),
    **dict.fromkeys([10, 14], "DATE"),
    **{4: "FLOAT", 5: "DOUBLE", 6: "NULL", 11: "TIME", 16: "BIT", 245: "JSON", 255: "GEOMETRY"},
}


def _mysql_columns(source: _Source) -> list[SqlColumn]:
    """Text and bytes share their type codes, and differ in collation. A decimal 0 shows its scale."""
    if not source.has_numbered_types:
        return _described_columns(source)
    types = [_MYSQL_TYPES.get(column[1]) for column in source.description]
    asked = (
        f"CAST(COALESCE(MAX({name}), 0) AS CHAR)" if sql_type == "DECIMAL" else f"COLLATION(MAX({name}))"
        for name, sql_type in zip(map(source.database.dialect.quote, source.names), types)
    )
    listed = ", ".join(f"{each} AS c{at}" for at, each in enumerate(asked))
    [found] = source.database.rows(f"SELECT {listed} FROM {source.sql} WHERE 1 = 0")
    columns, zoned = [], {column[0] for column in source.description if column[1] == _MYSQL_TIMESTAMP}
    zone = _mysql_zone(source.database) if zoned else None
    for name, sql_type, answer in zip(source.names, types, found):
        if name in zoned:
            columns.append(evolve(_cast_to(name, "DATETIME(6)"), session_zone=zone))
        elif sql_type == "DECIMAL":
            columns.append(_cast_to(name, f"DECIMAL(65,{len(answer.partition('.')[2])})"))
        elif sql_type:
            columns.append(_cast_to(name, sql_type))
        elif answer == "binary":
            columns.append(SqlColumn(name, "BINARY"))
        else:
            cast = f"CONVERT({{0}} USING {answer.partition('_')[0]}) COLLATE {answer}"
            columns.append(SqlColumn(name, "TEXT", cast))
    return columns


def _mysql_zone(database: Database) -> str | None:
    """The session's time zone, unless that is UTC in both halves of the year."""
    offsets = [
        f"TIMESTAMPDIFF(SECOND, '1970-01-01', FROM_UNIXTIME({at})) - {at}"
        for at in (1_704_067_200, 1_719_792_000)
    ]
    [(zone, *found)] = database.rows(f"SELECT @@session.time_zone AS z, {offsets[0]} AS a, {offsets[1]} AS b")
    return str(zone) if any(found) else None


def _sqlite_columns(source: _Source) -> list[SqlColumn]:
    """Any column can hold anything, so the values decide. Only a declaration tells dates and booleans.

    The empty text tells nothing, as `.import` stores it for an empty cell of any column.
    """
    database, dialect, names = source.database, source.database.dialect, source.names
    declared: dict[str, str] = {}
    if source.name is not None:
        arguments = ", ".join(map(dialect.text, reversed(source.name)))
        declared = dict(database.rows(f"SELECT name, type FROM pragma_table_xinfo({arguments})"))
    kinds = ", ".join(f"group_concat(DISTINCT typeof(NULLIF({dialect.quote(name)}, '')))" for name in names)
    [found] = database.rows(f"SELECT {kinds} FROM {source.sql}")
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


_CATALOGS: dict[str, Callable[[_Source], list[SqlColumn]]] = {
    "sqlite": _sqlite_columns,
    "postgres": _postgres_columns,
    "mysql": _mysql_columns,
    "clickhouse": _clickhouse_columns,
    "bigquery": _bigquery_columns,
    "sqlserver": _sqlserver_columns,
}
