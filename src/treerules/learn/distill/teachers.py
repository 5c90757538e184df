"""Asking a teacher about rows: a model of ours, a fitted estimator, or a function."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.data.columns import Column, as_column, is_frame_or_series
from treerules.data.tables import Table
from treerules.errors import Option, TreeRulesError, listing
from treerules.model.ensemble import Ensemble, Model
from treerules.model.schema import Task
from treerules.scoring.predict import predict, predict_proba

Picks = Mapping[str, Array]
"""For each column, the real row that each cell comes from."""


@frozen(eq=False)
class Teacher:
    name: str
    columns: Sequence[str]  # that it reads
    task: Task | None  # if it says
    answers: Callable[[Picks], Any]
    probabilities: Callable[[Picks], Any] | None = None
    classes: Sequence[Any] = ()
    gives_rates: bool = False  # whose effects multiply, and which are never negative

    def ask(self, picks: Picks) -> Column:
        found, n_rows = as_column("prediction", self.answers(picks)), len(picks[self.columns[0]])
        if len(found.values) != n_rows or found.missing.any():
            raise TreeRulesError(
                f"The teacher gave {(~found.missing).sum():,} answers for {n_rows:,} rows. It must give one "
                "label or number for each row of a table."
            )
        return found


def teacher_of(
    teacher: Any, data: Any, table: Table, columns: Sequence[str], ignored: Sequence[str]
) -> Teacher:
    """`columns` are those of the table that are no target or weight."""
    if isinstance(teacher, Model):
        own = [each.name for each in teacher.features if each.name in columns] or columns

        def rows(picks: Picks) -> Table:
            return Table(
                tuple(own), len(picks[own[0]]), lambda at: table.column(own[at]).take(picks[own[at]])
            )

        chances = (lambda picks: predict_proba(teacher, rows(picks))) if teacher.classes else None
        name = teacher.origin.learner or type(teacher).__name__
        gives_rates = bool(teacher.target.exposure) or (
            isinstance(teacher, Ensemble) and teacher.link == "exp" and not teacher.after_link
        )
        return Teacher(
            name,
            own,
            teacher.task,
            lambda picks: predict(teacher, rows(picks)),
            chances,
            teacher.classes,
            gives_rates,
        )
    if not (hasattr(teacher, "predict") or callable(teacher)):
        raise TreeRulesError(
            f"The teacher must be a Tree, an Ensemble, a fitted estimator or a function from a table to "
            f"answers, not a {type(teacher).__name__}."
        )
    if type(teacher).__name__ == "Booster" and type(teacher).__module__.startswith("xgboost"):
        raise TreeRulesError("An XGBoost Booster takes only its own matrices. Distil from_xgboost(booster).")
    own = _fitted_columns(teacher, table, columns, ignored)

    def native(picks: Picks) -> Any:
        return _in_form_of(
            data, table, {name: picks[name] for name in own}, is_estimator=hasattr(teacher, "predict")
        )

    if not hasattr(teacher, "predict"):
        return Teacher("a function", own, None, lambda picks: teacher(native(picks)))
    classes = np.asarray(getattr(teacher, "classes_", ())).tolist()
    chances = (
        (lambda picks: teacher.predict_proba(native(picks)))
        if classes and hasattr(teacher, "predict_proba")
        else None
    )
    task: Task | None = (
        "classification" if classes else "regression" if hasattr(teacher, "n_features_in_") else None
    )
    return Teacher(
        type(teacher).__name__, own, task, lambda picks: teacher.predict(native(picks)), chances, classes
    )


def _fitted_columns(
    teacher: Any, table: Table, columns: Sequence[str], ignored: Sequence[str]
) -> Sequence[str]:
    """Those that an estimator says it was fitted on, by name or by count; for any other teacher, all."""
    names = _fitted_names(teacher)
    spelled = {name.replace(" ", "_"): name for name in table.names} | {name: name for name in table.names}
    if names and table.has_names and not set(names).isdisjoint(spelled):  # LightGBM writes _ for a space
        return [table.names[table.position(spelled.get(name, name))] for name in names]
    count = getattr(teacher, "n_features_in_", len(columns))
    own = columns if count == len(columns) else [name for name in columns if name not in ignored]
    if count != len(own):
        cause = (
            f"The teacher reads {count} columns, and the table has {listing(own)}. Leave the others out with "
        )
        raise TreeRulesError(cause, Option("ignore"), ".")
    return own


def _fitted_names(teacher: Any) -> list[str]:
    """As scikit-learn, LightGBM's estimators, CatBoost and LightGBM's boosters keep them."""
    for attribute in ("feature_names_in_", "feature_name_", "feature_names_", "feature_name"):
        if (names := getattr(teacher, attribute, None)) is not None:
            return list(map(str, names() if callable(names) else names))
    return []


def _in_form_of(data: Any, table: Table, picks: Picks, *, is_estimator: bool) -> Any:
    """The same kind of table as the user's, with the same types of column. A file gives a dict of columns."""
    if is_frame_or_series(data):
        import narwhals as nw

        frame = nw.from_native(data, eager_only=True)
        labels = dict(zip(table.names, frame.columns))
        parts = [
            nw.maybe_reset_index(frame[rows, [frame.columns.index(labels[name])]])
            for name, rows in picks.items()
        ]
        return nw.concat(parts, how="horizontal").to_native()
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return np.column_stack([data[rows, table.position(name)] for name, rows in picks.items()])
    columns = {name: table.column(name).take(rows).to_list() for name, rows in picks.items()}
    if not table.has_names or (isinstance(data, list | tuple) and not isinstance(data[0], Mapping)):
        return [list(row) for row in zip(*columns.values())]
    if isinstance(data, list | tuple):
        return [dict(zip(columns, row)) for row in zip(*columns.values())]
    if is_estimator and isinstance(data, str | os.PathLike | Mapping):
        import pandas as pd

        return pd.DataFrame(columns)
    return columns
