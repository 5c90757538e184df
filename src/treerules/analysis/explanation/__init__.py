"""Why a row got its answer."""

from typing import Any, overload

from treerules.analysis.explanation.changes import Change, Explanation, explain_tree
from treerules.analysis.explanation.contributions import Contributions, explain_ensemble
from treerules.model.ensemble import Ensemble, Model
from treerules.model.scalars import Label
from treerules.model.tree import Tree, tested_features
from treerules.scoring.rows import read_row

__all__ = ["Change", "Contributions", "Explanation", "explain"]


@overload
def explain(tree: Tree, row: Any, *, label: Label | None = None) -> Explanation: ...
@overload
def explain(tree: Ensemble, row: Any, *, label: Label | None = None) -> Contributions: ...
def explain(tree: Model, row: Any, *, label: Label | None = None) -> Explanation | Contributions:
    """For a tree, the rule that answers one row, and the nearest changes that give another answer.

    For an ensemble, each feature's contribution to the raw score. `label` chooses the class whose rate, or
    whose score, is shown.
    """
    features = tested_features(tree)
    values = read_row(row, tree.features, features)
    return (
        explain_tree(tree, values, label) if isinstance(tree, Tree) else explain_ensemble(tree, values, label)
    )
