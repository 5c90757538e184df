"""The limits that warehouses document, and the engines that are refused."""

import re
import types

import attrs
import pytest
import sqlglot
from sqlglot import exp

import treerules as tr
from tests.support.engines import on
from tests.support.sql import balanced, loaded, random_ensemble, random_rows, select, stump
from treerules.database.connections import database_of
from treerules.export.sql.dialects import DIALECTS

TREE = stump(tr.Threshold("x", 1.5))


def limited(monkeypatch, name, stage_characters=None, **limits):
    """A dialect with smaller limits, so that small models reach them."""
    sums = attrs.evolve(DIALECTS[name].sums, stage_characters=stage_characters or 1000)
    monkeypatch.setitem(DIALECTS, name, attrs.evolve(DIALECTS[name], sums=sums, **limits))


@pytest.mark.slow
@on("duckdb", "bigquery")
@pytest.mark.parametrize("keep", ["n_", "*"])
def test_a_chain_of_views_gives_the_models_answers_and_is_verified_whole(engine, monkeypatch, keep):
    limited(monkeypatch, engine.name, view_bytes=9000)
    model, rows, view = random_ensemble(24, 4, "float64"), random_rows(10), f"chain{len(keep)}"
    sql = tr.to_select(model, engine.name, loaded(engine, model, rows), keep=keep, view=view)
    assert len(sql.split(";\n\n")) > 1
    assert max(map(len, sql.split(";\n\n"))) <= 9000
    engine.create_view(sql)
    assert select(engine, view, "prediction") == [tr.predict(model, rows).tolist()]
    if engine.name == "duckdb":
        assert tr.verify(model, sql=sql)
        with pytest.raises(tr.TreeRulesError, match="reads other"):
            tr.verify(model, sql=sql.replace(f'FROM "{view}_1"', "FROM other"))


@pytest.mark.slow
@pytest.mark.parametrize(("dialect", "limit"), [("bigquery", 256_000), ("snowflake", 1_000_000)])
def test_no_view_passes_the_vendors_limit(dialect, limit):
    views = tr.to_select(random_ensemble(500, 64, "float32"), dialect, "t", view=("shop", "v")).split(";\n\n")
    assert max(len(each.encode()) for each in views) <= limit
    names = [re.search(r"CREATE VIEW .shop.\..(\w+)", each)[1] for each in views]
    assert names == [*(f"v_{number}" for number in range(1, max(len(views), 2))), "v"]


def test_what_no_chain_can_hold_is_refused_with_a_size_that_fits(monkeypatch):
    limited(monkeypatch, "bigquery", view_bytes=9000)
    with pytest.raises(tr.TreeRulesError, match=r"in one piece\. Cut the tree to about \d+ leaves"):
        tr.to_select(balanced(8), "bigquery", "t", view="v")
    with pytest.raises(tr.TreeRulesError, match=r"more than 12 views\. Train about \d+ such") as caught:
        tr.to_select(random_ensemble(400, 4, "float64"), "bigquery", "t", view="v")
    fitting = int(re.search(r"about (\d+)", str(caught.value))[1])
    assert "CREATE VIEW" in tr.to_select(random_ensemble(fitting, 4, "float64"), "bigquery", "t", view="v")


def test_bigquery_gets_names_that_it_accepts():
    tree = tr.Tree(tr.Split(tr.Threshold("x", 1), [tr.Leaf("(0, 5]"), tr.Leaf("more")]))
    assert "AS `probability__0_ 5_` /* prob" in tr.to_select(tree, "bigquery", "t", outputs="probability")
    with pytest.raises(tr.TreeRulesError, match=r"as a tuple: \('proj', 'ds', 'tbl'\)"):
        tr.to_select(tree, "bigquery", "proj.ds.tbl")
    with pytest.raises(tr.TreeRulesError, match=r"column named 'price \(\$\)'"):
        tr.to_sql(tree, "bigquery", columns={"x": "price ($)"})
    assert "`my-project`.`events_*`" in tr.to_select(tree, "bigquery", ("my-project", "events_*"))


def test_sqlserver_gets_select_lists_within_its_limit(monkeypatch):
    limited(monkeypatch, "sqlserver", most_names_and_constants=300)
    model = random_ensemble(24, 8, "float64")
    for stage in sqlglot.parse_one(tr.to_select(model, "sqlserver", "t"), read="tsql").find_all(exp.Select):
        assert sum(len(list(each.find_all(exp.Identifier, exp.Literal))) for each in stage.expressions) <= 300
    with pytest.raises(tr.TreeRulesError, match=r"names and constants, and sqlserver allows 300.*to_select"):
        tr.to_sql(model, "sqlserver")


def test_sqlserver_nests_only_so_many_casts():
    sql = tr.to_select(random_ensemble(60, 2, "float32"), "sqlserver", "t")
    assert max(map(len, re.findall(r"(?:CAST\()+", sql))) <= 26 * len("CAST(")


def test_sqlserver_joins_long_text_without_cutting_it():
    text = DIALECTS["sqlserver"].text
    assert text("a\nb") == "(N'a' + NCHAR(10) + N'b')"
    assert "CAST(NCHAR(10) AS NVARCHAR(MAX))" in text("a" * 3000 + "\n" + "b" * 3000)


REDSHIFT_VERSION = {"server_version": "8.0.2"}


@pytest.mark.parametrize("dialect", [None, "postgres", "ansi"])
@pytest.mark.parametrize(
    ("module", "facts", "name"),
    [
        ("psycopg", {"info": types.SimpleNamespace(parameter_status=REDSHIFT_VERSION.get)}, "Redshift"),
        ("pg8000.dbapi", {"parameter_statuses": REDSHIFT_VERSION}, "Redshift"),
        ("redshift_connector.core", {}, "Redshift"),
        ("oracledb.connection", {}, "Oracle"),
        ("pyodbc", {"getinfo": lambda self, code: "Oracle"}, "Oracle"),
    ],
)
def test_redshift_and_oracle_are_refused_under_any_dialect(module, facts, name, dialect):
    connection = type("Connection", (), {"__module__": module, "cursor": None, **facts})()
    with pytest.raises(tr.TreeRulesError, match=f"{name} is not supported"):
        database_of(connection, dialect)
    with pytest.raises(tr.TreeRulesError, match=f"{name} is not supported"):
        tr.to_sql(TREE, name.lower())
