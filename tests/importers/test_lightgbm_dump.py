import json

import lightgbm
import numpy as np
import pytest

import treerules as tr
from tests.support.boosted import imported
from tests.support.shared import shared_path
from treerules.importers.lightgbm_dump import as_model_text


def from_dump(dump, folder, **options):
    (folder / "model.txt").write_text(as_model_text(dump), "utf-8")
    return tr.from_lightgbm(folder / "model.txt", **options)


def trained(x, y, rounds=3, **options):
    return lightgbm.train({"verbose": -1, "num_threads": 1, **options}, lightgbm.Dataset(x, y), rounds)


@pytest.mark.parametrize(
    ("variant", "name"),
    [
        ("lightgbm", "penguins"),
        ("lightgbm_rf", "penguins_mass"),
        ("lightgbm_zero_as_missing", "penguins_mass"),
        ("lightgbm_sigmoid", "penguins_adelie"),
    ],
)
def test_a_dump_gives_the_boosters_model(variant, name, tmp_path):
    booster = imported(variant, name, 5).source.booster_
    assert from_dump(booster.dump_model(), tmp_path) == tr.from_lightgbm(booster)


def test_a_clipped_threshold_is_infinite_again(tmp_path):
    x = np.tile([[-1.0], [0.0], [2.0], [np.nan]], (40, 1))
    booster, rows = trained(x, np.isnan(x[:, 0])), np.array([[1e305], [np.inf], [np.nan], [1]])
    assert booster.dump_model()["tree_info"][0]["tree_structure"]["threshold"] == 1e300
    assert (tr.predict(from_dump(booster.dump_model(), tmp_path), rows) == booster.predict(rows)).all()


def test_many_categories_and_a_tree_of_one_leaf(tmp_path):
    x = np.arange(3000)[:, None] % 100.0
    for y in (x[:, 0] % 3, np.ones(len(x))):
        booster = lightgbm.train({"verbose": -1}, lightgbm.Dataset(x, y, categorical_feature=[0]), 2)
        assert (tr.predict(from_dump(booster.dump_model(), tmp_path), x) == booster.predict(x)).all()


def test_a_published_dump_needs_its_objective(tmp_path):
    path = shared_path("data/models/lightgbm_dump_dart.json")
    dump, expected = (json.loads(each.read_text()) for each in (path, path.with_suffix(".expected.json")))
    with pytest.raises(tr.TreeRulesError, match="objective='binary'"):
        from_dump(dump, tmp_path)
    model = from_dump(dump, tmp_path, objective="binary")
    assert tr.raw_score(model, expected["rows"]).tolist() == expected["raw"]


def test_refusals(tmp_path):
    x = np.arange(200.0)[:, None]
    with pytest.raises(tr.TreeRulesError, match="linear models"):
        from_dump(trained(x, x[:, 0], linear_tree=True).dump_model(), tmp_path)
    forest = trained(x, x[:, 0], boosting="rf", bagging_freq=1, bagging_fraction=0.7).dump_model()
    for key, message in [("average_output", "whether its trees are averaged"), ("tree_info", "not a whole")]:
        with pytest.raises(tr.TreeRulesError, match=message):
            as_model_text({name: value for name, value in forest.items() if name != key})
