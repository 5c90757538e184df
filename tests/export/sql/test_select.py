import pytest

import treerules as tr
from tests.support import shared
from tests.support.engines import on
from tests.support.sql import HOSTILE, loaded, select, spelling_tree, stump

OUTPUTS = ["prediction", "probability", "rule_id"]
TREE = stump(tr.Threshold("x", 1.5))


def test_a_select_gives_kept_columns_and_every_output(engine):
    frame, target = shared.table("penguins")
    tree = tr.fit(frame, target, tr.Cart(max_depth=3))
    sql = tr.to_select(tree, engine.name, loaded(engine, tree, frame), keep=["n_", "island"], outputs=OUTPUTS)
    columns = [tr.predict(tree, frame), *tr.predict_proba(tree, frame).T, tr.rule_id(tree, frame)]
    assert sorted(engine.run(sql)) == list(zip(frame.index, frame["island"], *columns))


def test_a_view_keeps_hostile_text_and_names_its_columns(engine):
    words = [*HOSTILE, "é", "A"]
    tree, view = spelling_tree("it's", words), "scored 50% :a"
    table = loaded(engine, tree, {"it's": [*words, "a"]})
    outputs = {"prediction": "order", "rule_id": "why?"}
    sql = tr.to_select(tree, engine.name, table, keep="n_", outputs=outputs, view=view)
    # Spark's tables here are temporary, and a lasting view may not depend on those.
    engine.run(sql.replace("CREATE", "CREATE TEMP", 1) if engine.name == "spark" else sql)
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
    found = engine.run(
        f"SELECT a.n_, {mine}, {theirs} FROM {table} AS a JOIN {table} AS b ON a.n_ + b.n_ = 1"
    )
    assert sorted(found) == [(0, 0, 1), (1, 1, 0)]


@on("sqlite")
def test_probabilities_are_named_by_class_and_a_tuple_is_a_qualified_name(engine):
    sql = tr.to_select(TREE, "sqlite", ("main", engine.load({"x": [2.0]})), outputs={"probability": "p"})
    cursor = engine.connection.execute(sql)
    assert dict(zip((each[0] for each in cursor.description), cursor.fetchall()[0])) == {"p_0": 0, "p_1": 1}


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
        ({"view": ""}, "table's name"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.to_select(TREE, "duckdb", "loans", **options)
