"""From every source to every export: no raw score and no label differs, on real rows or boundary rows."""

import functools

import numpy as np
import pandas as pd
import pytest

import treerules as tr
from tests.support.boosted import TASKS, VARIANTS, imported
from tests.support.engines import on
from tests.support.generated import module_of
from tests.support.sql import loaded
from treerules.probes import boundary_rows

ROUNDS = 8
QUICK = ("xgboost", "penguins")
MATRIX = [
    pytest.param(variant, name, marks=() if (variant, name) == QUICK else pytest.mark.slow)
    for variant in VARIANTS
    for name in ("credit_data", "adult", "penguins", "ames")
    if TASKS[name] in VARIANTS[variant].tasks
]


def accepted(case, feature):
    """XGBoost takes no unseen name, CatBoost no missing category, and scikit-learn no huge number."""

    def near(value):
        if not feature.has_levels:
            return [value] if value is None or abs(value) < 1e30 else []
        if value is None:
            return [] if case.library == "catboost" else [None]
        is_strict = case.library == "xgboost" and not hasattr(case.source, "steps")
        return [value] if value in feature.levels or not is_strict else []

    return near


@functools.cache
def expected(variant, name):
    """The model, its rows, and the source's raw scores and labels."""
    case = imported(variant, name, ROUNDS)
    nearest = {feature: accepted(case, feature) for feature in case.model.features}
    edges = pd.DataFrame(boundary_rows(case.model, nearest=nearest, limit=500))[list(case.data)]
    assert len(edges) > 20
    frame = pd.concat([case.data, edges.astype(dict.fromkeys(case.data.select_dtypes("number"), float))])
    for text, known in case.data.select_dtypes("category").items():
        levels = pd.unique(pd.Series([*known.cat.categories, *frame[text].dropna()]))
        frame[text] = pd.Categorical(frame[text].astype(object), levels)
    columns = {each: [None if value != value else value for value in frame[each].tolist()] for each in frame}
    scores = case.raw_scores(frame).reshape(len(frame), -1)
    if not case.model.classes:
        return case.model, columns, scores.tolist(), None
    labels = case.labels(frame).tolist()
    if len(case.model.classes) > 2:  # where the top probabilities tie, the first largest raw score wins
        top = np.sort(case.source.predict_proba(frame))
        for row in np.flatnonzero(top[:, -1] == top[:, -2]):
            labels[row] = case.model.classes[scores[row].argmax()]
    return case.model, columns, scores.tolist(), labels


@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")  # of unseen text that resembles a level
@pytest.mark.parametrize(("variant", "name"), MATRIX)
def test_predict_and_python(variant, name):
    model, columns, scores, labels = expected(variant, name)
    module, rows = module_of(model), [dict(zip(columns, row)) for row in zip(*columns.values())]
    assert tr.raw_score(model, columns).reshape(len(rows), -1).tolist() == scores
    found = [module["raw_score"](row) for row in rows]
    assert [
        list(each.values()) if isinstance(each, dict) else np.ravel(each).tolist() for each in found
    ] == scores
    if labels:
        assert tr.predict(model, columns).tolist() == labels
        assert [module["predict"](row) for row in rows] == labels


@on("sqlite", "duckdb", "postgres")
@pytest.mark.parametrize(("variant", "name"), MATRIX)
def test_sql(engine, variant, name):
    model, columns, scores, labels = expected(variant, name)
    table = loaded(engine, model, columns)
    query = tr.to_select(model, engine.name, table, keep="n_", outputs=["prediction", "raw_score"])
    found = sorted(engine.run(query))
    engine.run(f"DROP TABLE {table}")
    assert [list(row[2:]) for row in found] == scores
    assert labels is None or [row[1] for row in found] == labels
