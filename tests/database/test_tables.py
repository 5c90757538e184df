import datetime as dt

import pytest

import treerules as tr
from tests.support.engines import on
from treerules.database.tables import database_for, from_item, table_column, table_columns

DATA = {
    "n": [1.5, None],
    "w": [1, 2],
    "50% :a {b}": ["a", "b"],
    "b": [True, False],
    "d": [dt.date(1960, 1, 2), None],
    "t": [dt.datetime(1960, 1, 2, 3, 4, 5, 6), None],
}


def count(table):
    return database_for(table).rows(f"SELECT COUNT(*) FROM {from_item(table)}")[0][0]


def test_dialect_and_columns_are_inferred(engine):
    table = tr.SqlTable(engine.connection, engine.load(DATA))
    assert table.dialect == engine.name
    booleans = "whole" if engine.name == "mysql" else "boolean"
    families = ["float64", "whole", "text", booleans, "date", "timestamp"]
    assert {each.name: each.family for each in table_columns(table)} == dict(zip(DATA, families))
    assert engine.name in repr(table)


def test_moments_are_read_as_microseconds(engine):
    table = tr.SqlTable(engine.connection, engine.load(DATA))
    database = database_for(table)
    listed = ", ".join(map(database.dialect.as_microseconds.format, map(engine.quote, "dt")))
    batches = list(
        database.batches(f"SELECT {listed} FROM {from_item(table)} ORDER BY {engine.quote('w')}", 1)
    )
    day = -3652 * 86_400_000_000
    assert batches == [[(day, day + 11_045_000_006)], [(None, None)]]


def test_a_query_may_end_as_people_type_it(engine):
    name = engine.load(DATA)
    for ending in ("", ";\n", " -- the first"):
        query = f"SELECT * FROM {name} WHERE {engine.quote('w')} = 1{ending}"
        assert count(tr.SqlTable(engine.connection, query=query)) == 1


@on("sqlite")
def test_a_name_is_one_identifier_and_a_tuple_is_qualified(engine):
    engine.run('CREATE TABLE "main.odd `name" AS SELECT 1 AS x')
    assert count(tr.SqlTable(engine.connection, "main.odd `name")) == 1
    qualified = tr.SqlTable(engine.connection, ("main", engine.load(DATA)))
    assert (count(qualified), table_column(qualified, "D").family) == (2, "date")


@on("spark")
def test_a_spark_frame_is_a_table(engine):
    table = tr.SqlTable(engine.connection.table(engine.load(DATA)).where("w = 2"))
    query = f"SELECT `50% :a {{b}}` FROM {from_item(table)}"
    assert database_for(table).rows(query) == [("b",)]
    with pytest.raises(tr.TreeRulesError, match="Leave out name"):
        tr.SqlTable(table.connection, "loans")


@on("sqlite")
def test_sqlite_columns_of_mixed_values_suit_no_feature(engine):
    table = tr.SqlTable(engine.connection, query="SELECT 1 AS x, NULL AS y UNION SELECT 'a', NULL")
    assert [(each.type, each.content) for each in table_columns(table)] == [
        ("INTEGER AND TEXT", None),
        ("NULL", "nothing"),
    ]


@on("sqlite")
def test_types_come_from_the_engine_whatever_the_dialect(engine):
    table = tr.SqlTable(engine.connection, engine.load({"x": [None, 1.5], "c": ["a", "b"]}), "ansi")
    assert [each.content for each in table_columns(table)] == ["numbers", "text"]


@on("sqlite")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either the name"),
        ({"name": "a", "query": "SELECT 1"}, "not both"),
        ({"name": ()}, "tuple such as"),
        ({"name": ("a", 1)}, "must be text"),
        ({"query": " "}, "text of a SELECT"),
        ({"name": "a", "dialect": "db2"}, "Choose from"),
    ],
)
def test_bad_arguments(engine, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.SqlTable(engine.connection, **options)


@on("sqlite")
def test_absent_things_are_named(engine):
    with pytest.raises(tr.TreeRulesError, match="no such table: nowhere"):
        table_columns(tr.SqlTable(engine.connection, "nowhere"))
    table = tr.SqlTable(engine.connection, engine.load({"income": [1.0]}))
    with pytest.raises(tr.TreeRulesError, match="Did you mean 'income'"):
        table_column(table, "incme")
    with pytest.raises(tr.TreeRulesError, match="to_sql"):
        tr.predict(tr.Tree(tr.Leaf(1)), table)
