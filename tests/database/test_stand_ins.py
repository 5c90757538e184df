"""BigQuery, Snowflake and SQL Server have no engine here, so a stand-in takes their drivers' place.

It describes columns as the driver does, records each query, and has sqlglot translate it for DuckDB. That
shows what would be sent, and that its logic is right. It cannot show how the vendor rounds or collates.
"""

import datetime as dt
import re
from decimal import Decimal

import duckdb
import pandas as pd
import pytest
import sqlglot
from sqlglot import exp

import treerules as tr
from tests.model import samples
from tests.support.sql import stump
from treerules.database.tables import table_columns

DATA = {
    "amount": [0.0, 0.5, None, 7.0, 8.0, 9.0, 9.0],
    "price": list(map(Decimal, ["1.25", "1.25", "1.25", "1.25", "1.25", "7.30", "7.45"])),
    "count": [0, 1, 2, 3, 4, 5, 5],
    "home": ["rent", "50%", "a%%b", "own", "own", None, None],
    "flag": [True, False, None, True, True, False, False],
    "day": [dt.date(2024, 3, day) for day in (1, 2, 3, 4, 5, 6, 6)],
    "y": list("abcdefg"),
}
FAMILIES = ["float64", "decimal", "whole", "text", "boolean", "date", "text"]
# Each driver's dialect, sqlglot's name for that, and the type code, precision and scale of each column.
DRIVERS = {
    "google.cloud.bigquery.dbapi.connection": (
        *("bigquery", "bigquery"),
        [
            (code, None, None)
            for code in ("FLOAT", "NUMERIC", "INTEGER", "STRING", "BOOLEAN", "DATE", "STRING")
        ],
    ),
    "snowflake.connector.connection": (
        *("snowflake", "snowflake"),
        [(1, None, None), (0, 10, 2), (0, 38, 0), *((code, None, None) for code in (2, 13, 3, 2))],
    ),
    "mssql_python.connection": (
        *("sqlserver", "tsql"),
        [(float, 53, 0), (Decimal, 10, 2), *((code, 10, 0) for code in (int, str, bool, dt.date, str))],
    ),
    "pymssql._pymssql": ("sqlserver", "tsql", [(code, None, None) for code in (3, 5, 3, 1, 3, 2, 1)]),
}
SERVER_TYPES = ["float", "decimal(10,2)", "int", "nvarchar(20)", "bit", "date", "varchar(1)"]

# What the queries may call: each is in its vendor's reference of functions.
SHARED = {"CAST", "COUNT", "AVG", "SUM", "MIN", "MAX", "ABS", "EXP"}
FUNCTIONS = {
    "bigquery": {"COLLATE", "IS_NAN", "UNIX_MICROS", "MOD", "UNNEST", "STRUCT", "GREATEST", "LEAST"},
    "snowflake": {"COLLATE", "DATE_PART", "GREATEST", "LEAST", "REDUCE", "ARRAY_CONSTRUCT"},
    "sqlserver": {"SWITCHOFFSET", "DATEDIFF_BIG", "NCHAR", "DM_EXEC_DESCRIBE_FIRST_RESULT_SET"},
}
TYPES = {
    "bigquery": {"FLOAT64", "INT64", "NUMERIC", "STRING", "BOOL", "DATE", "DATETIME", "TIMESTAMP"},
    "snowflake": {"DOUBLE", "DECIMAL", "VARCHAR", "BOOLEAN", "DATE", "TIMESTAMP_NTZ"},
    "sqlserver": {"FLOAT", "REAL", "DECIMAL", "BIGINT", "INT", "NVARCHAR", "BIT", "DATE"}
    | {"DATETIME2", "DATETIMEOFFSET"},
}
KEYWORDS = {"AS", "IN", "FROM", "VALUES", "WHEN", "THEN", "ELSE", "AND", "OR", "SELECT", "WITH", "CASE", "V"}


class StandIn:
    def __init__(self):
        self.dialect, self.reader, self.types = DRIVERS[type(self).__module__]
        self.duck, self.sent = duckdb.connect(), []
        self.duck.execute("SET TimeZone = 'UTC'")
        self.duck.from_df(pd.DataFrame(DATA)).create("loans")

    def cursor(self):
        return self

    def execute(self, query):
        if self.dialect == "bigquery":
            query = query.replace("%%", "%")
        self.sent.append(query)
        [statement] = sqlglot.parse(query, read=self.reader)
        if "dm_exec_describe" in query:
            self.rows = [(name,) for name in SERVER_TYPES]
            return
        self.rows = self.duck.execute(statement.transform(self.for_duckdb).sql("duckdb")).fetchall()
        self.description = [
            (name, code, None, None, *size, True) for name, (code, *size) in zip(DATA, self.types)
        ]

    def for_duckdb(self, node):
        """What sqlglot leaves untranslated."""
        if isinstance(node, exp.Collate) or (node.key == "anonymous" and node.name == "SWITCHOFFSET"):
            return (node.this if isinstance(node, exp.Collate) else node.expressions[0]).transform(
                self.for_duckdb
            )
        if isinstance(node, exp.Add) and isinstance(node.expression, exp.National):
            return exp.DPipe(this=node.this, expression=exp.Literal.string(node.expression.name))
        if isinstance(node, exp.National):
            return exp.Literal.string(node.name)
        if isinstance(node, exp.DataType) and not node.expressions:
            meant = {"FLOAT": "DOUBLE", "BIT": "BOOLEAN", "DECIMAL": "DECIMAL(38, 9)"}
            return exp.DataType.build(meant.get(node.this.name) or node)
        return node

    def fetchmany(self, size):
        found, self.rows = self.rows[:size], self.rows[size:]
        return found

    def fetchall(self):
        return self.rows

    def close(self):
        pass


@pytest.fixture(params=DRIVERS, ids=lambda module: module.removeprefix("google.cloud.").partition(".")[0])
def table(request):
    connection = type("Connection", (StandIn,), {"__module__": request.param})()
    yield tr.SqlTable(connection, "loans")
    for query in connection.sent:
        assert_documented(query, connection.dialect)


def assert_documented(query, dialect):
    code = re.sub(r"--.*|'[^']*'|`[^`]*`|\"[^\"]*\"", "''", query).upper()
    called = set(re.findall(r"(\w+)\(", code))
    assert called <= SHARED | FUNCTIONS[dialect] | TYPES[dialect] | KEYWORDS
    cast_to = re.findall(r"\bAS (?!COLUMN|[TV]\b)(\w+)(?:\([\w,]+\))?\)", code)
    assert set(cast_to) <= TYPES[dialect]
    if dialect == "bigquery":
        assert "%" not in code
        assert "NUMERIC(" not in code
        assert not re.search(r",NULL[,)]", code)  # in a STRUCT, it would be an INT64
        assert code.count("UNION ALL") <= 1
    if dialect == "sqlserver":
        assert not re.search(r"\b(TRUE|FALSE|LIMIT)\b|\|\|", code)


def test_types_are_found_without_reading_a_row(table):
    families = [each.family for each in table_columns(table)]
    assert families == [*FAMILIES[:2], "decimal" if table.dialect == "snowflake" else "whole", *FAMILIES[3:]]
    assert all(re.search("WHERE 1 = 0|dm_exec_describe", query) for query in table.connection.sent)


TESTS = [
    tr.Threshold("amount", 0.0, 1),
    tr.Groups("count", [[0], [1, 2], []], 2),
    tr.Groups("home", [["50%"], ["a%%b", None], []], 2),
    tr.Groups("flag", [[True], [False]], 1),
    tr.Threshold("day", dt.date(2024, 3, 3)),
]


def test_verify_score_and_rule_table(table):
    node = tr.Leaf("g")
    for label, test in zip("abcde", TESTS):
        node = tr.Split(test, [node, *[tr.Leaf(label)] * (test.n_branches - 1)])
    tree = tr.Tree(node, target="y")
    report = tr.verify(tree, data=table)
    assert report.ok, str(report)
    assert tr.score(tree, table, "y") == tr.score(tree, DATA, "y")
    assert tr.rule_table(tree, table) == tr.rule_table(tree, DATA)


def test_a_regression_with_weights(table):
    tree = tr.Tree(tr.Split(TESTS[0], [tr.Leaf(1.5), tr.Leaf(4.0)]))
    expected = tr.score(tree, DATA, "price", weights="count")
    assert tr.score(tree, table, "price", weights="count") == pytest.approx(expected)


def test_probes_have_the_scale_of_a_decimal(table):
    tree = stump(tr.Threshold("price", 7.3, 1))
    assert tr.verify(tree, data=table)
    assert not tr.verify(tree, data=table, sql="CASE WHEN price <= 7.45 THEN 0 ELSE 1 END")


def test_an_ensemble(table):
    outputs = ["prediction", "probability", "raw_score"]
    sql = tr.to_select(samples.SOFTMAX, table.dialect, "loans", outputs=outputs)
    report = tr.verify(samples.SOFTMAX, data=table, sql=sql)
    assert report.ok, str(report)
    assert_documented(tr.to_select(samples.BOOSTED, table.dialect, "loans", outputs=outputs), table.dialect)


@pytest.mark.parametrize("table", ["google.cloud.bigquery.dbapi.connection"], indirect=True)
def test_bigquery_has_no_cast_from_booleans_to_floats(table):
    with pytest.raises(tr.TreeRulesError, match="Column 'flag' must hold numbers"):
        tr.verify(stump(tr.Threshold("flag", 0.5)), data=table)


def test_databricks_states_the_size_of_a_decimal_apart_from_its_name():
    class Connection:
        __module__ = "databricks.sql.client"
        description = (("x", "decimal", None, None, 10, 2, None),)
        cursor = execute = close = lambda self, *query: self
        fetchall = list

    [column] = table_columns(tr.SqlTable(Connection(), "loans"))
    assert column.cast == "CAST({0} AS decimal(10,2))"
