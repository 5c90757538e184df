import contextlib
import re
import sqlite3
import statistics
import sys
from pathlib import Path

import attrs
import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treerules as tr
from tests.files.helpers import every
from tests.support.engines import on
from tests.support.shared import shared_path, table
from treerules.cli.commands.fitting import fit
from treerules.learn.learners import ALGORITHMS

FIT = "fit penguins.csv --target species -o new.json"


def test_the_default_is_the_librarys(run):
    penguins, _ = table("penguins")
    _, out, err = run(FIT)
    tree = tr.load("new.json")
    assert tree == tr.fit(penguins, "species")
    assert out.count(" then ") == tree.n_leaves
    assert "classification of species" in out
    assert f"accuracy {statistics.mean(tr.cross_validate(penguins, 'species')['test_score']):.4g}" in out
    assert err == "Saved new.json\n"


def test_every_learner_option_is_a_flag():
    options = {name for learner in ALGORITHMS.values() for name in attrs.fields_dict(learner)}
    assert options <= {parameter.name for parameter in fit.params}


@pytest.mark.parametrize(
    ("flags", "learner", "options"),
    every(
        3,
        [
            ("--algorithm cart", tr.Cart(), {}),
            ("--algorithm id3 --max-depth 1", tr.Id3(max_depth=1), {}),
            ("--algorithm C45 --no-prune --min-samples-leaf 4", tr.C45(prune=False, min_samples_leaf=4), {}),
            ("--criterion entropy --max-bins 8", tr.Cart(criterion="entropy", max_bins=8), {}),
            ("--min-samples-leaf 0.1 --max-bins none", tr.Cart(min_samples_leaf=0.1), {}),
            ("--min-weight-fraction-leaf 0.2", tr.Cart(min_weight_fraction_leaf=0.2), {}),
            ("--ccp-alpha cv --class-weight balanced", tr.Cart(ccp_alpha="cv", class_weight="balanced"), {}),
            (
                "--class-weight Adelie=2 --class-weight Gentoo=0.5",
                tr.Cart(class_weight={"Adelie": 2, "Gentoo": 0.5}),
                {},
            ),
            ("--label Gentoo --plain", None, {}),
            (
                "--algorithm forest --n-trees 3 --max-features none --seed 2",
                tr.Forest(n_trees=3, max_features=None, seed=2),
                {},
            ),
            ("--algorithm distilled --max-leaf-nodes 4", tr.Distilled(max_leaf_nodes=4), {}),
            ("--ignore sex --ignore island --threads 1", None, {"ignore": ["sex", "island"]}),
            ("--categorical flipper_length_mm", None, {"categorical": ["flipper_length_mm"]}),
            (
                "--ordered 'island=Dream, Biscoe,Torgersen'",
                None,
                {"ordered": {"island": ["Dream", "Biscoe", "Torgersen"]}},
            ),
        ],
    ),
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_flags_mean_what_the_options_do(run, flags, learner, options):
    assert "Score" not in run(f"{FIT} --folds 0 {flags}").out
    assert tr.load("new.json") == tr.fit(table("penguins")[0], "species", learner, **options)


@pytest.mark.slow
def test_typed_labels_take_the_type_of_their_column(run):
    Path("t.csv").write_text("x,w,n,code,pay\n3,1,0,01,<=50K\n1,2,1,02,>50K\n2,1,1,02,>50K\n")
    run("fit t.csv --target n -o new.json --class-weight 1=3 --ordered x=3,1,2 --ordered code=02,01")
    tree = tr.load("new.json")
    assert tree.class_weight == (1, 3)
    assert [feature.levels for feature in tree.features if feature.kind == "ordered"] == [
        (3, 1, 2),
        ("02", "01"),
    ]
    run("fit t.csv --target pay -o new.json --class-weight '<=50K=2' --weights w")
    assert tr.load("new.json").class_weight == (2, 1)
    assert tr.load("new.json").root.stats.weights == (1, 3)


def test_steering(run):
    birds = table("penguins")[0].assign(species=lambda rows: (rows.species == "Gentoo") * 1)
    birds.to_csv("t.csv", index=False)
    start = tr.fit(birds[["sex", "species"]], "species", tr.Cart(max_depth=1))
    tr.save(start, "start.json")
    cuts = {"body_mass_g": 500, "bill_length_mm": [40, 45.5], "bill_depth_mm": [16]}
    learner = tr.Cart(monotone={"body_mass_g": "increasing"}, label=1, thresholds=cuts, max_depth=3)
    run(
        "fit t.csv --target species -o new.json --folds 2 --start start.json --max-depth 3 --label 1 "
        "--monotone body_mass_g=increasing --thresholds body_mass_g=500 --thresholds bill_length_mm=40,45.5 "
        "--thresholds bill_depth_mm=16,"
    )
    assert tr.load("new.json") == tr.fit(birds, "species", learner, start=start)


def test_a_large_unpruned_tree_names_the_flag_that_prunes(run):
    line = "fit penguins.csv --target sex --drop-missing-target --folds 0 --thresholds body_mass_g=500"
    assert "--ccp-alpha cv" in run(line).err


def test_rates(run):
    Path("t.csv").write_text("x,years,claims\n" + "1,2,0\n1,2,1\n2,1,1\n2,1,3\n" * 5)
    out = run("fit t.csv --target claims --exposure years --max-depth 1 -o new.json").out
    assert tr.predict(tr.load("new.json"), {"x": [1, 2]}).tolist() == [0.25, 2]
    assert "event_rate" in out
    assert "Baseline: poisson_deviance" in out


@pytest.mark.parametrize("flag", ["", "--out-of-core"])
def test_the_score_stands_beside_a_baseline_and_auc(run, flag):
    Path("t.csv").write_text("x,y\n" + "1,a\n" * 30 + "2,b\n" * 10)
    out = run(f"fit t.csv --target y --max-depth 1 {flag}").out
    assert re.search(r"Score: accuracy 1\b.*\nAUC: 1\b.*\nBaseline: accuracy 0.75,", out)


def test_regression_and_its_metric(run):
    out = run("fit watermelon_3.csv --target 密度 --ignore 编号 --metric rmse --folds 3").out
    assert "regression of 密度" in out
    assert "rmse" in out
    assert "3 folds" in out


def test_a_table_too_small_to_score_still_gives_a_tree(run):
    Path("t.csv").write_text("x,y\n1,a\n2,b\n")
    assert "Score: none" in run("fit t.csv --target y --algorithm cart -o new.json").out
    assert tr.load("new.json").n_leaves == 2
    assert re.search("Score: none.*--label", run(f"{FIT} --max-depth 1 --metric f1").out)


def test_a_warning_names_the_flag(run):
    assert "--ignore '编号'" in run("fit watermelon_3.csv --target 好瓜 --folds 0").err


IN_DATABASE = "--target species --max-depth 3 -o new.json"


def assert_learned(out, model):
    penguins, _ = table("penguins")
    assert tr.to_sql(tr.load("new.json"), "duckdb") == tr.to_sql(model, "duckdb")
    assert f"accuracy {tr.score(model, penguins):.4g} on the training rows" in out


@pytest.mark.parametrize("name", every(2, ["t.csv", "t.parquet"]))
def test_out_of_core(run, model, name):
    penguins = table("penguins")[0].assign(note=["oops", *"1" * 343])
    penguins.to_parquet("t.parquet")
    penguins.to_csv("t.csv", sep=";", decimal=",", index=False, na_rep="-")
    flags = "--na -" if name == "t.csv" else ""
    assert_learned(
        run(f"fit {name} --out-of-core --threads 1 --ignore note {flags} {IN_DATABASE}").out, model
    )


@pytest.mark.slow
def test_out_of_core_takes_a_parquet_nan_for_missing(run):
    columns = {"x": [1.0, 2.0, 9.0, float("nan")], "y": ["a", "a", "b", "a"]}
    pq.write_table(pa.table(columns), "t.parquet")
    run("fit t.parquet --target y --out-of-core --algorithm cart -o new.json")
    assert tr.load("new.json") == tr.fit(columns, "y", tr.Cart())


def test_out_of_core_never_renames_a_column(mistake):
    Path("t.csv").write_text("a,A,y\n1,1,u\n1,2,v\n")
    assert "letter case" in mistake("fit t.csv --target y --out-of-core")


@pytest.mark.parametrize(
    "source",
    every(
        3,
        [
            "--url p.duckdb --table sea.penguins",
            "--url duckdb:///p.duckdb --query 'SELECT * FROM sea.penguins'",
            "--url duckdb:// --query \"FROM 'penguins.csv'\"",
            "--url p.db --table '\"a.b\"'",
            "--url sqlite:///p.db --table '\"a.b\"'",
        ],
    ),
)
def test_database_files_need_no_sqlalchemy(run, model, monkeypatch, source):
    with duckdb.connect("p.duckdb") as connection:
        connection.execute("CREATE SCHEMA sea; CREATE TABLE sea.penguins AS FROM 'penguins.csv'")
    with contextlib.closing(sqlite3.connect("p.db")) as connection:
        table("penguins")[0].to_sql("a.b", connection, index=False)
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert_learned(run(f"fit {source} {IN_DATABASE}").out, model)


@on("postgres")
def test_a_database_server(run, mistake, model, engine):
    name = engine.load(table("penguins")[0])
    assert_learned(run(f"fit --url '{engine.url}' --table {name} {IN_DATABASE}").out, model)
    assert "absent" in mistake(f"fit --url '{engine.url}' --table absent {IN_DATABASE}")
    assert "--table or --query" in mistake(f"fit --url '{engine.url}' {IN_DATABASE}")


def test_a_missing_package_is_named(mistake, monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlalchemy", None)
    assert "pip install sqlalchemy" in mistake(f"fit --url nosuch://x --table t {IN_DATABASE}")


@pytest.mark.parametrize("flag", ["", "--out-of-core"])
def test_rows_without_an_answer_can_be_left_out(run, mistake, flag):
    line = f"fit penguins.csv --target sex --max-depth 1 --folds 0 -o new.json {flag}"
    assert "--drop-missing-target" in mistake(line)
    assert "11" in run(f"{line} --drop-missing-target").err
    assert sum(tr.load("new.json").root.stats.weights) == 333


@pytest.mark.parametrize(
    ("name", "flags", "tested", "least"),
    every(
        5,
        [
            ("auto.csv", "--target mpg", "year", 0.78),
            ("heart.csv", "--target AHD", "Ca", 0.72),
            ("telco.csv", "--target Churn", "Contract", 0.785),
            ("german.data", "--target CLASSIFICATION --separator ' '", "STATUS_ACCOUNT", 0.7),
            ("breast-cancer-wisconsin.data", "--target column_11 --no-header", "column_3", 0.92),
            ("weather.nominal.arff", "--target play", "outlook", 0),
        ],
    ),
)
def test_files_as_they_are_published(run, name, flags, tested, least):
    out = run(f"fit {shared_path(f'data/raw/{name}')} {flags} -o new.json").out
    assert 1 < tr.load("new.json").n_leaves <= 40
    assert re.search(rf"\b{tested}\b", out)
    assert not {"customerID", "name"} & set(out.split())
    assert float(re.search(r"Score: \w+ ([\d.]+)", out)[1]) >= least


def test_the_listing_shortens_a_long_list_of_categories(run):
    Path("t.csv").write_text("zip,y\n" + "".join(f"z{n % 40},{n % 2}\n" for n in range(400)))
    out = run("fit t.csv --target y --max-depth 1 --folds 0 -o new.json").out
    assert " more)" in out
    assert "--whole" in out
    assert "more" not in run("rules new.json --whole").out
