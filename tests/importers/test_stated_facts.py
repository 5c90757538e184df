"""A saved model is read whole, with all that it states, or refused."""

import json
import re

import lightgbm
import numpy as np
import pandas as pd
import pytest
import xgboost

import treerules as tr
from tests.support.shared import shared_path
from treerules.importers.files import from_file

RANDOM = np.random.default_rng(0)
X = pd.DataFrame({"size": RANDOM.normal(size=400).round(2), "year": RANDOM.integers(2019, 2022, 400)})
Y = ((X["size"] > 0) ^ (X.year == 2021)).astype(int)
YEARS = X.astype({"year": "category"})


def edited(source, path, change):
    source.save_model(path := path / "model.json")
    document = json.loads(path.read_text())
    change(document, document["learner"])
    path.write_text(json.dumps(document))
    return path


def as_version_1(document, learner):
    document["version"] = [1, 7, 0]
    learner["gradient_booster"]["model"].pop("cats", None)


def test_numbers_that_an_old_xgboost_coded_are_named_by_data(tmp_path):
    source = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True).fit(YEARS, Y)
    path = edited(source, tmp_path, as_version_1)
    X.to_csv(tmp_path / "train.csv", index=False)
    assert (tr.predict(from_file(path, data=tmp_path / "train.csv"), X) == source.predict(YEARS)).all()


def test_numbers_that_could_be_codes_or_labels_are_refused(tmp_path):
    small = X.assign(year=X.year - 2018)
    source = xgboost.XGBClassifier(n_estimators=3, enable_categorical=True).fit(
        small.astype({"year": "category"}), Y
    )
    with pytest.raises(tr.TreeRulesError, match=r"only codes for 'year'.*categorical type"):
        from_file(edited(source, tmp_path, as_version_1), data=small)


def test_an_old_estimators_note_gives_its_marker_and_its_classes(tmp_path):
    rows, labels = X.assign(size=X["size"].where(X["size"] < 1, -999)), Y + (X.year == 2019)
    source = xgboost.XGBClassifier(n_estimators=3, missing=-999).fit(rows, labels)
    note = json.dumps({"missing": -999, "classes_": [1, 2, 3], "type": "XGBClassifier"})
    path = edited(source, tmp_path, lambda _, learner: learner["attributes"].update(scikit_learn=note))
    model = from_file(path)
    assert (tr.raw_score(model, rows) == source.predict(rows, output_margin=True)).all()
    assert (tr.predict(model, rows) == source.predict(rows) + 1).all()


@pytest.mark.skipif(xgboost.__version__ < "3.2", reason="earlier releases do not clamp it")
@pytest.mark.parametrize("base_score", [1e-7, 1 - 1e-7])
def test_a_logistic_base_score_is_clamped(base_score, tmp_path):
    source = xgboost.XGBClassifier(n_estimators=2, base_score=base_score).fit(X, Y)
    model = from_file(edited(source, tmp_path, lambda *_: None))
    assert (tr.raw_score(model, X) == source.predict(X, output_margin=True)).all()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda _, learner: learner["gradient_booster"]["model"]["trees"].pop(), "not a whole model"),
        (lambda _, learner: learner["learner_model_param"].update(num_feature="2000000000"), "the limit is"),
        (
            lambda _, learner: learner["learner_model_param"].update(num_class="2000000000"),
            "not a whole model",
        ),
    ],
)
def test_an_xgboost_file_at_odds_with_itself_is_refused(change, message, tmp_path):
    source = xgboost.XGBClassifier(n_estimators=3).fit(X.to_numpy(), Y)
    with pytest.raises(tr.TreeRulesError, match=message):
        from_file(edited(source, tmp_path, change))


@pytest.fixture(scope="module")
def text():
    return lightgbm.LGBMClassifier(n_estimators=3, verbose=-1).fit(YEARS, Y).booster_.model_to_string()


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"(?s)pandas_categorical.*", ""),
        (r"(?s)\[learning_rate.*", ""),
        (r"(?s)feature_importances.*", ""),
        (r"(?s)Tree=1\n.*?(?=Tree=2)", ""),
        (r"(?s)Tree=2\n.*?(?=end of trees)", ""),
        ("num_tree_per_iteration=1", "num_tree_per_iteration=0"),
    ],
)
def test_a_lightgbm_file_that_lacks_a_part_is_refused(text, pattern, replacement, tmp_path):
    (tmp_path / "model.txt").write_text(re.sub(pattern, replacement, text))
    with pytest.raises(tr.TreeRulesError, match=r"not a whole model|cut short"):
        from_file(tmp_path / "model.txt")


def test_a_byte_order_mark_changes_nothing(text, tmp_path):
    for encoding in ("utf-8", "utf-8-sig"):
        (tmp_path / encoding).write_text(text, encoding)
    assert from_file(tmp_path / "utf-8-sig") == from_file(tmp_path / "utf-8")


@pytest.mark.parametrize(
    "name",
    [
        *("lightgbm_21_toy_categorical.txt", "lightgbm_v2_rf_iris.model", "lightgbm_v3_iris.bst"),
        *("lightgbm_v4_categorical.txt", "xgboost_14_toy_categorical.json", "xgboost_15_mushroom.json"),
        *("xgboost_32_categorical.json", pytest.param("catboost_iris.cbm", id="catboost")),
    ],
)
def test_a_published_file_gives_its_librarys_scores(name):
    path = shared_path(f"data/models/{name}")
    expected = json.loads(path.with_suffix(".expected.json").read_text())
    rows = dict(zip(expected["columns"], map(list, zip(*expected["rows"]))))
    model = from_file(path, data=rows if name.startswith("xgboost_14") else None)
    assert tr.raw_score(model, rows).tolist() == expected["raw"]


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("xgboost_get_dump_iris.json", "an XGBoost dump.*save_model"),
        ("xgboost_old_binary_mushroom.model", "old binary form.*save_model"),
    ],
)
def test_other_published_forms_are_named(name, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        from_file(shared_path(f"data/models/{name}"))
