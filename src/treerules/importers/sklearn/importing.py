"""`from_sklearn`: a fitted scikit-learn model as a tree on its raw columns."""

from collections.abc import Sequence
from typing import Any

from treerules.model.tree import Tree


def from_sklearn(
    model: Any, *, feature_names: Sequence[str] | None = None, target_name: str = "target"
) -> Tree:
    """A tree that gives the model's answer on every float64 row that the model accepts.

    `model` is a fitted decision tree, a pipeline that ends in one, or a search over either. Encoders,
    imputers and scalers fold into the tests, and any other step is refused. `feature_names` names the
    columns of a model that was fitted on an array. scikit-learn does not keep the target's name.
    """
    require_sklearn("from_sklearn")
    from treerules.importers.sklearn.trees import convert

    return convert(model, feature_names, target_name)


def require_sklearn(user: str) -> None:
    try:
        import sklearn  # noqa: F401
    except ImportError as error:
        raise ImportError(f"{user} needs scikit-learn. Install it: pip install scikit-learn") from error
