"""`query=` and `keep="*"`, and a scorecard's short SQL."""

import re

import pytest

import treerules as tr
from tests.export.sql.test_ensembles import assert_exact
from tests.model import samples
from tests.support import shared
from tests.support.engines import WITH_BIGQUERY, on
from tests.support.sql import loaded, random_ensemble, random_rows, spelling_tree, stump

TREE = stump(tr.Threshold("x", 1.5, 1))


@pytest.mark.parametrize("model", [TREE, samples.SOFTMAX], ids=["tree", "ensemble"])
@on(*WITH_BIGQUERY)
def test_a_query_filters_the_rows_and_a_star_keeps_just_their_columns(engine, model):
    data = {"x": [1.0, 2.0, 3.0], "amount": [1.0, None, 70.0], "home": ["rent", "own", None]}
    table = engine.load({"n_": [0, 1, 2], "s1": [7, 8, 9], **data})
    query = f"SELECT * FROM {table} WHERE n_ > 0 -- the first is left out"
    sql = tr.to_select(model, engine.name, query=query, keep="*")
    expected = list(zip(range(3), [7, 8, 9], *data.values(), tr.predict(model, data).tolist()))
    assert sorted(engine.run(sql)) == expected[1:]
    report = tr.verify(model, engine.connection, sql=sql)
    assert report.ok, str(report)


@on("duckdb")
def test_a_star_passes_through_many_stages(engine):
    model, rows = random_ensemble(25, 2, "float64"), random_rows(5)
    name = loaded(engine, model, rows)
    sql = tr.to_select(model, "duckdb", name, keep="*", outputs="raw_score")
    found = engine.connection.sql(sql).order("n_").df()
    assert list(found) == ["n_", *rows, "raw_score"]
    assert found["raw_score"].tolist() == tr.predict(model, rows).tolist()
    assert tr.verify(model, data=tr.SqlTable(engine.connection, name), sql=sql)
    assert not tr.verify(model, sql=sql.replace("THEN 0.", "THEN 1.", 1))


def test_the_query_is_not_escaped_but_the_labels_are():
    tree = spelling_tree("x", ["{{x}}", "50%"])
    sql = tr.to_select(tree, "duckdb", query="{{ ref('loans') }}")
    assert sql.endswith("""FROM {{ ref('loans') }} AS "t\"""")
    assert "{{x}}" not in sql
    sql = tr.to_select(tree, "postgres", query="SELECT * FROM t WHERE id = %s;", escape="pyformat")
    assert ("id = %s\n)" in sql, "'50%%'" in sql) == (True, True)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either the name of a table or a query"),
        ({"table": "t", "query": "SELECT 1"}, "not both"),
        ({"query": " ;"}, "text of a SELECT"),
        ({"table": "{{ ref('loans') }}"}, "Give it as the query"),
        ({"table": "t", "keep": ["*", "id"]}, "keeps every column"),
        ({"table": "t", "keep": "*", "outputs": {"prediction": "x"}}, "two columns named 'x'"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_select(TREE, "duckdb", **options)


def test_a_star_needs_one_expression_where_it_cannot_leave_columns_out():
    with pytest.raises(tr.TreeRulesError, match=r"mysql cannot leave .* has 501\. Name the columns to keep"):
        tr.to_select(random_ensemble(501, 2, "float64"), "mysql", "t", keep="*")


@pytest.fixture(scope="module")
def card():
    frame, target = shared.table("penguins")
    frame = frame.assign(**{target: frame[target] == "Adelie"})
    return tr.fit(frame, target, tr.Scorecard(n_rules=4)), frame


@on(*WITH_BIGQUERY)
def test_a_scorecard_is_exact(engine, card):
    assert_exact(engine, *card, as_expressions=False)


def test_a_scorecard_is_a_sum_with_a_line_for_each_rule(card):
    model, frame = card
    sql = tr.to_select(model, "duckdb", "t", outputs="points", readable=True)
    points = re.findall(r"(?m)^\+ CASE WHEN .* THEN (-?\d+) ELSE 0 END", sql)
    assert list(map(float, points)) == [rule.points for rule in tr.rules(model)]
    assert "WITH" not in sql
    assert tr.verify(model, sql=tr.to_select(model, "duckdb", "t"), data=frame)
