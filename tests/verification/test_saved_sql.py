"""`verify` on SQL as it is committed: a dbt model, or a file for an engine that is not at hand."""

import json
import os
import shutil
import subprocess
import sys

import attrs
import duckdb
import numpy as np
import pandas as pd
import pytest

import treerules as tr
from tests.model import samples
from tests.support.sql import spelling_tree
from treerules.export.sql.dialects import DIALECTS
from treerules.verification.sql.saved import header_report

MODEL = samples.SOFTMAX
RETRAINED = attrs.evolve(MODEL, scale=MODEL.scale * 2)
CONFIG = "{{ config(materialized='table', meta={'owner': 'risk'}) }}\n{# It's exported; don't edit. #}\n"
QUERIES = [
    "{{ ref('loans') }}",
    "SELECT * FROM {{ source('shop', 'loans') }}\n{% if is_incremental() %} WHERE (id > 5) {% endif %}",
]


@pytest.mark.parametrize("query", QUERIES)
@pytest.mark.parametrize("model", [MODEL, spelling_tree("{{a}}", ["{{x}}", "{% y", "{# z #}"])], ids=repr)
def test_a_dbt_model_is_checked_as_it_stands(model, query):
    sql = CONFIG + tr.to_select(model, "duckdb", query=query, keep="*")
    report = tr.verify(model, sql=sql)
    assert (report.ok, report.engines) == (True, ("duckdb",))


def test_a_label_that_dbt_would_run_is_caught():
    tree = spelling_tree("a", ["{{x}}"])
    sql = tr.to_select(tree, "duckdb", "loans").replace('"loans"', "{{ ref('loans') }}")
    assert not tr.verify(tree, sql=sql)


def test_jinja_that_could_change_the_answer_is_refused():
    sql = tr.to_select(MODEL, "duckdb", query=QUERIES[0]).replace("CASE", "{% if x %} CASE", 1)
    with pytest.raises(tr.TreeRulesError, match="dbt compile"):
        tr.verify(MODEL, sql=sql)


@pytest.mark.parametrize("dialect", sorted(DIALECTS.keys() - {"sqlite", "duckdb"}))
def test_the_header_tells_a_stale_file_without_a_connection(dialect):
    sql = CONFIG + tr.to_select(MODEL, dialect, query=QUERIES[0])
    fresh, stale = header_report(MODEL, sql, None), header_report(RETRAINED, sql, None)
    assert (fresh.ok, stale.ok) == (True, False)
    assert "No row was checked" in str(fresh)
    assert "Export it again" in str(tr.verify(RETRAINED, sql=sql))


@pytest.mark.slow
def test_a_dbt_project_scores_a_ref_and_its_ci_step_fails_on_a_stale_model(tmp_path):
    dbt = shutil.which("dbt") or pytest.skip("dbt with dbt-duckdb is not on the PATH; see .ci/run")
    loans = pd.DataFrame({"id": [1, 2, 3], "amount": [1.0, None, 70.0], "home": ["rent", "own", None]})
    project = {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}}
    profiles = {"shop": {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": "shop.duckdb"}}}}
    (tmp_path / "dbt_project.yml").write_text(json.dumps(project))
    (tmp_path / "profiles.yml").write_text(json.dumps(profiles))
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "loans.sql").write_text("SELECT * FROM 'loans.csv'")
    loans.to_csv(tmp_path / "loans.csv", index=False)
    sql = tr.to_select(MODEL, "duckdb", query="SELECT * FROM {{ ref('loans') }} WHERE id > 1", keep="*")
    (tmp_path / "models" / "scored.sql").write_text(CONFIG + sql, encoding="utf-8")

    def run(*command):
        environment = {**os.environ, "DO_NOT_TRACK": "1"}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True)

    done = run(dbt, "run")
    assert done.returncode == 0, done.stdout + done.stderr
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        found = connection.sql("SELECT * FROM scored ORDER BY id").df()
    assert list(found) == [*loans, "prediction"]
    assert found["prediction"].tolist() == tr.predict(MODEL, loans)[1:].tolist()
    for model, status in ((MODEL, 0), (RETRAINED, 1)):
        tr.save(model, tmp_path / "model.json")
        done = run(sys.executable, "-m", "treerules", "verify", "model.json", "--file", "models/scored.sql")
        assert done.returncode == status, done.stdout + done.stderr


def test_the_header_shows_reasons_that_other_training_rows_made_stale():
    rows = {"x": np.arange(40.0), "y": np.arange(40.0) ** 2}
    tree = tr.fit(rows, "y", tr.Cart(max_depth=2))
    recounted = tr.recount(tree, {name: values[5:] for name, values in rows.items()})
    assert tr.fingerprint(recounted) == tr.fingerprint(tree)
    plain, explained = (
        tr.to_select(tree, "postgres", "t", outputs=each) for each in ("prediction", "reasons")
    )
    assert tr.verify(recounted, sql=plain)
    assert tr.verify(tree, sql=explained)
    assert "other training weights" in str(tr.verify(recounted, sql=explained))


def test_a_column_that_hides_an_output_is_a_problem():
    tree, connection = tr.fit({"x": [1, 2], "y": ["a", "b"]}, "y", tr.Cart()), duckdb.connect()
    connection.execute("CREATE TABLE scored AS SELECT 1 AS x, 'old' AS Prediction")
    for name, is_ok in (("prediction", False), ("fresh", True)):
        sql = tr.to_select(tree, "duckdb", "scored", keep="*", outputs={"prediction": name})
        assert (connection.execute(f"SELECT {name} FROM ({sql})").fetchall() == [("a",)]) == is_ok
        assert tr.verify(tree, sql=sql, data=tr.SqlTable(connection, "scored")).ok == is_ok


def test_a_query_may_end_in_a_semicolon_and_a_comment():
    tree = tr.fit({"x": [1, 2], "y": ["a", "b"]}, "y", tr.Cart())
    assert duckdb.sql(tr.to_select(tree, "duckdb", query="SELECT 2 AS x; -- all\n")).fetchall() == [("b",)]
    with pytest.raises(tr.TreeRulesError, match="as the table"):
        tr.to_select(tree, "duckdb", query="loans")


def test_a_statement_must_have_what_is_asked_under_a_true_name_for_every_row():
    tree = tr.fit({"x": [1, 2], "y": ["bad", "good"]}, "y", tr.Cart())
    of_good = tr.to_select(tree, "sqlite", "t", outputs="probability", label="good")
    assert tr.verify(tree, sql=of_good, output="probability", label="good")
    with pytest.raises(tr.TreeRulesError, match="has no probability for 'bad'"):
        tr.verify(tree, sql=of_good, output="probability", label="bad")
    with pytest.raises(tr.TreeRulesError, match="has no rule_id"):
        tr.verify(tree, sql=of_good, output="rule_id")
    both = tr.to_select(tree, "sqlite", "t", outputs={"probability": "p"})
    with pytest.raises(tr.TreeRulesError, match="'bad' under the name 'p_good'"):
        tr.verify(tree, sql=both.replace("p_bad", "p_good"))
    with pytest.raises(tr.TreeRulesError, match="has a LIMIT"):
        tr.verify(tree, sql=f"{both} LIMIT 1000")
