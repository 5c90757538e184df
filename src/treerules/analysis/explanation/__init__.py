"""Why a row got its answer."""

from typing import Any, overload

from treerules.analysis.explanation.breakdown import Contributions, explain_ensemble
from treerules.analysis.explanation.changes import Change, Explanation, explain_tree
from treerules.analysis.explanation.ranking import reasons
from treerules.analysis.explanation.shapley import contributions
from treerules.model.ensemble import Ensemble, Model
from treerules.model.scalars import Label
from treerules.model.tree import Tree, tested_features
from treerules.scoring.rows import read_row

__all__ = ["Change", "Contributions", "Explanation", "contributions", "explain", "reasons"]


@overload
def explain(tree: Tree, row: Any, *, label: Label | None = None) -> Explanation: ...
@overload
def explain(tree: Ensemble, row: Any, *, label: Label | None = None) -> Contributions: ...
def explain(tree: Model, row: Any, *, label: Label | None = None) -> Explanation | Contributions:
    """For a tree, the rule that answers one row, and the nearest changes that give another answer.

    For an ensemble, each feature's contribution to the raw score. `label` chooses the class whose rate, or
    whose score, is shown.
    """
    if isinstance(tree, Ensemble):
        return explain_ensemble(tree, row, label)
    features = tested_features(tree)
    return explain_tree(tree, read_row(row, tree.features, features), label)
