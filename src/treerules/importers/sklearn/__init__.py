"""`from_sklearn`. The modules beside this one import scikit-learn, so they load only when it is called."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal


def from_sklearn(
    model: Any,
    *,
    feature_names: Sequence[str] | None = None,
    target_name: str = "target",
    data: Any = None,
    classes: Sequence[Any] | None = None,
    objective: str | None = None,
    derived: Mapping[str, str] | None = None,
    offset: str | Literal[0] | None = None,
) -> Any:
    """A `Tree` or an `Ensemble` that gives the model's answer on every row that the model accepts.

    `model` is a fitted tree, forest or boosted model, a pipeline that ends in one, or a search over either.
    It may be calibrated. Encoders, imputers and monotone steps fold into the tests. `feature_names` names
    the columns of a model that was fitted on an array. scikit-learn does not keep the target's name.
    `data` is real rows in the types that the model gets. The import follows those types, and is checked on
    those rows. `classes`, `objective` and `offset` are as in `from_lightgbm`.

    `derived` maps names to formulas on the raw columns. Each stands for a prepared column that the model
    gets, or for one that a step of your own makes in the pipeline. That step is checked against it on `data`.
    """
    require_sklearn("from_sklearn")
    from treerules.importers.sklearn.conversion import convert

    return convert(model, data, classes, feature_names, target_name, objective, derived, offset)


def require_sklearn(user: str) -> None:
    try:
        import sklearn  # noqa: F401
    except ImportError as error:
        raise ImportError(f"{user} needs scikit-learn. Install it: pip install scikit-learn") from error
