"""The manual's recipes, with names and labels that each layer would take for its own syntax."""

import contextlib
import json
import os
import shutil
import subprocess

import duckdb
import pytest
import sqlalchemy as sa

import treerules as tr
from tests.support.engines import on
from tests.support.sql import HOSTILE, loaded

DATA = {name: [*HOSTILE, "x"] for name in HOSTILE}
EXPECTED = [*HOSTILE, "none"]


@pytest.fixture(scope="module")
def tree():
    """Each word is the name of a column, a category in it and a label."""
    node = tr.Leaf("none")
    for word in HOSTILE:
        node = tr.Split(tr.Groups(word, [[word], []], 1), [tr.Leaf(word), node])
    return tr.Tree(node)


@on("sqlite", "duckdb", "postgres", "mysql")
@pytest.mark.parametrize("is_named", [False, True], ids=["positional", "named"])
def test_db_api_parameters(engine, tree, is_named):
    is_pyformat = engine.placeholder == "%s"
    sql = tr.to_sql(tree, engine.name, escape="pyformat" if is_pyformat else None)
    named = "%(least)s" if is_pyformat else {"sqlite": ":least", "duckdb": "$least"}[engine.name]
    mark, parameters = (named, {"least": 1}) if is_named else (engine.placeholder, (1,))
    with contextlib.closing(engine.connection.cursor()) as cursor:
        cursor.execute(
            f"SELECT {sql} FROM {loaded(engine, tree, DATA)} WHERE n_ >= {mark} ORDER BY n_", parameters
        )
        assert [answer for [answer] in cursor.fetchall()] == EXPECTED[1:]


@on("sqlite", "postgres", "mysql")
def test_sqlalchemy_text(engine, tree):
    sql = tr.to_sql(tree, engine.name, escape="sqlalchemy")
    query = sa.text(f"SELECT {sql} FROM {loaded(engine, tree, DATA)} WHERE n_ >= :least ORDER BY n_")
    with sa.create_engine(engine.url, poolclass=sa.NullPool).connect() as connection:
        assert connection.scalars(query, {"least": 1}).all() == EXPECTED[1:]


@pytest.mark.slow
def test_a_dbt_model(tree, tmp_path):
    dbt = shutil.which("dbt") or pytest.skip("dbt with dbt-duckdb is not on the PATH; see .ci/run")
    project = {"name": "shop", "profile": "shop", "flags": {"send_anonymous_usage_stats": False}}
    profiles = {"shop": {"target": "dev", "outputs": {"dev": {"type": "duckdb", "path": "shop.duckdb"}}}}
    names = ", ".join('NULL AS "{}"'.format(name.replace('"', '""')) for name in HOSTILE)
    with duckdb.connect(
        tmp_path / "shop.duckdb", config={"storage_compatibility_version": "v1.0.0"}
    ) as connection:
        connection.execute(
            f"CREATE TABLE raw AS SELECT 0 AS n_, {names.replace('NULL', 'NULL::TEXT')} LIMIT 0"
        )
        marks = ", ?" * len(HOSTILE)
        connection.executemany(
            f"INSERT INTO raw VALUES (?{marks})", list(zip(range(len(EXPECTED)), *DATA.values()))
        )

    (tmp_path / "dbt_project.yml").write_text(json.dumps(project))
    (tmp_path / "profiles.yml").write_text(json.dumps(profiles))
    (tmp_path / "models").mkdir()
    (tmp_path / "models" / "loans.sql").write_text("SELECT * FROM raw")
    sql = tr.to_sql(tree, "duckdb", escape="jinja")
    model = f"SELECT n_, {sql} AS answer FROM {{{{ ref('loans') }}}}"
    (tmp_path / "models" / "scored.sql").write_text(model, encoding="utf-8")
    environment = {**os.environ, "DO_NOT_TRACK": "1"}
    done = subprocess.run([dbt, "run"], cwd=tmp_path, env=environment, capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr
    with duckdb.connect(tmp_path / "shop.duckdb") as connection:
        found = connection.execute("SELECT answer FROM scored ORDER BY n_").fetchall()
    assert [answer for [answer] in found] == EXPECTED
