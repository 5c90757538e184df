"""A score in points, as lenders use it."""

from typing import Any, TypeVar

from attrs import evolve

from treerules.arrays import Array
from treerules.errors import TreeRulesError, listing
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import check_classes
from treerules.model.outputs import POINTS
from treerules.model.scalars import Label
from treerules.model.steps import Points
from treerules.model.tree import Tree, check_model
from treerules.scoring.metrics import class_position
from treerules.scoring.predict import answers, users_table

M = TypeVar("M", Tree, Ensemble)


def with_points(
    model: M, label: Label, *, points: float = 600, odds: float = 50, doubled_by: float = 20
) -> M:
    """Takes a model of two classes, and returns it with one more output: a score in points.

    The score is `points` where the odds on `label` are `odds` to 1, and `doubled_by` more each time that they
    double. No other output changes.
    """
    check_model(model)
    check_classes(model)
    if len(model.classes) != 2:
        raise TreeRulesError(
            f"Points stand for the odds between two classes, not {listing(model.classes)}. Fit one class "
            "against the rest."
        )
    return evolve(model, points=Points(model.classes[class_position(model, label)], points, odds, doubled_by))


def points(model: Model, data: Any) -> Array:
    """Takes a scorecard, or a model from `with_points`, and a table. Returns each row's points."""
    return answers(model, data, POINTS, users_table)
