"""Compares an imported tree with the scikit-learn model that it came from."""

import contextlib
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.pipeline import Pipeline

import treerules as tr
from tests.support.generated import module_of


def quick_and_slow(cases, quick):
    """Parameters of which the default run takes only those in `quick`."""
    return [pytest.param(case, marks=() if case in quick else pytest.mark.slow) for case in cases]


def _records(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("records")


def through_python(tree, frame):
    module = module_of(tree)
    return [module["predict"](row) for row in _records(frame)]


def through_sqlite(tree, frame):
    with contextlib.closing(sqlite3.connect(":memory:")) as connection:
        frame.to_sql("cases", connection, index=False)
        query = f"SELECT {tr.to_sql(tree, 'sqlite')} FROM cases ORDER BY rowid"
        return [answer for (answer,) in connection.execute(query)]


def through_duckdb(tree, frame):
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.register("cases", frame)
        query = f"SELECT {tr.to_sql(tree, 'duckdb')} FROM cases"
        return [answer for (answer,) in connection.execute(query).fetchall()]


def assert_answers(tree, frame, expected, engines=(through_sqlite,)):
    """Through `predict`, the Python export and SQL."""
    assert tr.predict(tree, frame).tolist() == expected
    for run in (through_python, *engines):
        assert run(tree, frame) == expected, run.__name__


def assert_agrees(tree, model, frame, engines=(through_sqlite,)):
    assert_answers(tree, frame, model.predict(frame).tolist(), engines)
    if tree.classes:
        np.testing.assert_allclose(tr.predict_proba(tree, frame), model.predict_proba(frame), atol=1e-12)


def as_frame(rows, like):
    """Dict rows in the form of a training frame, with NaN for missing values and for unused columns."""
    frame = pd.DataFrame(rows).reindex(columns=like.columns)
    numbers = set(like.select_dtypes("number"))
    return pd.DataFrame(
        {
            name: column.astype(float) if name in numbers else column.astype(object).where(column.notna())
            for name, column in frame.items()
        }
    )


def accepted(model, frame):
    """The rows that overflow nowhere on their way to the tree."""
    frame = frame[~(frame.select_dtypes("number").abs() > 1e200).any(axis=1)]
    if frame.empty:
        return frame
    seen = model[:-1].transform(frame) if isinstance(model, Pipeline) else frame
    with np.errstate(over="ignore"):
        if sparse.issparse(seen):  # which may not hold NaN either
            return frame[np.isfinite(seen.toarray().astype(np.float32)).all(1)]
        return frame[~np.isinf(np.asarray(seen, float).astype(np.float32)).any(1)]
