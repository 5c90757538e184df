import io

import pandas as pd
import pytest

import treerules as tr
from tests.support.boosted import imported


@pytest.fixture
def boosted(run):
    """LightGBM's model, as the command imports it into `boosted.json`."""
    found = imported("lightgbm", "penguins", rounds=3)
    found.source.booster_.save_model("saved.txt")
    found.data.to_csv("rows.csv", index=False)
    classes = ",".join(found.model.classes)
    assert "importance" in run(f"import saved.txt --data rows.csv --classes {classes} -o boosted.json").out
    return found


def test_an_import_gives_the_sources_answers(run, boosted):
    out = run("predict boosted.json rows.csv --raw-score --probabilities").out
    scored = pd.read_csv(io.StringIO(out), dtype=str)
    assert scored["prediction"].tolist() == list(boosted.labels(boosted.data))
    assert (scored.filter(like="raw_score_").map(float).to_numpy() == boosted.raw_scores(boosted.data)).all()
    assert scored.filter(like="probability_").shape[1] == 3


def test_exports_are_checked(run, boosted):
    run("export boosted.json -o boosted.py")
    run("verify boosted.json --file boosted.py --data rows.csv")
    assert (
        run("export boosted.json --dialect sqlite --table t").out.strip()
        == tr.to_select(tr.load("boosted.json"), "sqlite", "t").strip()
    )


def test_what_needs_a_tree_names_the_way_to_one(run, mistake, boosted):
    for line in ("rules boosted.json", "export boosted.json --to dot"):
        assert "--tree" in mistake(line)
    assert "treerules distill" in mistake("recount boosted.json rows.csv")
    assert "treerules import" in mistake("predict saved.txt rows.csv")
    assert "--rule-id" in mistake("predict boosted.json rows.csv --rule-id")
    assert "has 9 trees" in mistake("rules boosted.json --tree 10")
    assert (
        run("export boosted.json --to text --tree 2").out.strip()
        == tr.to_text(tr.load("boosted.json").trees[1]).strip()
    )


@pytest.mark.slow
def test_distill(run, model):
    assert (
        "Agreement: accuracy"
        in run("distill model.json penguins.csv --max-leaf-nodes 3 --seed 1 -o new.json").out
    )
    assert tr.load("new.json") == tr.distill(model, "penguins.csv", max_leaf_nodes=3, seed=1)
