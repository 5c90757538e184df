import itertools
import re

import pytest

import treerules as tr
from tests.support import shared
from tests.support.engines import WITH_BIGQUERY, on
from tests.support.sql import HOSTILE, loaded, select, spelling_tree, stump
from treerules.model.fingerprint import fingerprint
from treerules.model.tree import with_notes

OUTPUTS = ["prediction", "probability", "rule_id"]
TREE = stump(tr.Threshold("x", 1.5))


@on(*WITH_BIGQUERY)
def test_a_select_gives_kept_columns_and_every_output(engine):
    frame, target = shared.table("penguins")
    tree = tr.fit(frame, target, tr.Cart(max_depth=3))
    sql = tr.to_select(tree, engine.name, loaded(engine, tree, frame), keep=["n_", "island"], outputs=OUTPUTS)
    columns = [tr.predict(tree, frame), *tr.predict_proba(tree, frame).T, tr.rule_id(tree, frame)]
    assert sorted(engine.run(sql)) == list(zip(frame.index, frame["island"], *columns))


@on(*WITH_BIGQUERY)
def test_a_view_keeps_hostile_text_and_names_its_columns(engine):
    words = [*HOSTILE, "é", "Zürich", "😀", "A"]
    tree, view = spelling_tree("it's", words), "scored 50% :a"
    table = loaded(engine, tree, {"it's": [*words, "a"]})
    outputs = {"prediction": "order", "rule_id": "why?" if engine.allows("?") else "why"}
    sql = tr.to_select(tree, engine.name, table, keep="n_", outputs=outputs, view=view)
    engine.create_view(sql)
    found = select(engine, engine.quote(view), *map(engine.quote, outputs.values()))
    assert found == [[*words, "other"], list(range(1, len(words) + 2))]


def test_an_output_may_be_named_like_a_feature(engine):
    tree = stump(tr.Threshold("prediction", 1.5))
    table = loaded(engine, tree, {"prediction": [1, 2]})
    sql = tr.to_select(tree, engine.name, table, keep="n_", outputs=["prediction", "rule_id"])
    assert sorted(engine.run(sql)) == [(0, 0, 1), (1, 1, 2)]


def test_an_alias_and_a_mapping_pick_the_column_in_a_join(engine):
    table = engine.load({"n_": [0, 1], "net pay": [1.0, 2.0]})
    mine, theirs = (tr.to_sql(TREE, engine.name, alias=each, columns={"x": "net pay"}) for each in "ab")
    a, b = map(engine.quote, "ab")
    joined = f"{table} AS {a} JOIN {table} AS {b} ON {a}.n_ + {b}.n_ = 1"
    found = engine.run(f"SELECT {a}.n_, {mine}, {theirs} FROM {joined}")
    assert sorted(found) == [(0, 0, 1), (1, 1, 0)]


@on("sqlite")
def test_probabilities_are_named_by_class_and_a_tuple_is_a_qualified_name(engine):
    sql = tr.to_select(TREE, "sqlite", ("main", engine.load({"x": [2.0]})), outputs={"probability": "p"})
    cursor = engine.connection.execute(sql)
    assert dict(zip((each[0] for each in cursor.description), cursor.fetchall()[0])) == {"p_0": 0, "p_1": 1}


@on("sqlite")
@pytest.mark.parametrize(("outputs", "name"), [("probability", "probability_0"), ({"probability": "p"}, "p")])
def test_one_class_alone(engine, outputs, name):
    sql = tr.to_select(TREE, "sqlite", engine.load({"x": [1.0]}), outputs=outputs, label=0)
    cursor = engine.connection.execute(sql)
    assert ([each[0] for each in cursor.description], cursor.fetchall()) == ([name], [(1.0,)])


def test_a_statement_says_where_it_came_from_and_an_expression_stays_bare():
    tree = tr.fit({"x": [1, 2, 3], "y": list("aab")}, "y", tr.Cart(max_depth=1))
    lines = tr.to_select(tree, "postgres", "loans", view="v", columns={"x": "amount"}).splitlines()
    header = "\n".join(itertools.takewhile(lambda line: line.startswith("-- "), lines))
    assert all(part in header for part in ("do not edit", fingerprint(tree), str(tree.origin), "'amount'"))
    assert any("'a' /* 2 rows */" in line for line in lines)
    assert not re.search(r"--|/\*", tr.to_sql(tree, "postgres") + tr.to_where(tr.rules(tree)[0], "postgres"))


def test_notes_stay_in_the_comment(engine):
    tree = with_notes(TREE, "\n".join([*HOSTILE, "\rSELECT 1; */ \0 \u2028 ${env:HOME} \\"]))
    assert engine.run(tr.to_select(tree, engine.name, engine.load({"x": [2.0]}))) == [(1,)]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outputs": []}, "outputs is empty"),
        ({"outputs": "label"}, "Choose from"),
        ({"outputs": None}, "outputs"),
        ({"keep": "prediction"}, "two columns named 'prediction'"),
        ({"keep": "Prediction"}, "for one column"),
        ({"keep": [1]}, "must be text"),
        ({"keep": 1}, "keep"),
        ({"label": 1}, "chooses a class"),
        ({"outputs": ["prediction", "probability"], "label": 2}, "a label from 0, 1"),
        ({"view": ""}, "table's name"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_select(TREE, "duckdb", "loans", **options)
