"""scikit-learn, both ways. It is imported only when a model is converted or an estimator is asked for."""

from typing import TYPE_CHECKING

from treerules.importers.sklearn import from_sklearn, require_sklearn

if TYPE_CHECKING:
    from treerules.sklearn.estimators import TreeClassifier, TreeRegressor
    from treerules.sklearn.forests import ForestClassifier, ForestRegressor

__all__ = ["ForestClassifier", "ForestRegressor", "TreeClassifier", "TreeRegressor", "from_sklearn"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_sklearn(name)
    from treerules.sklearn import estimators, forests

    return getattr(forests if name.startswith("Forest") else estimators, name)


def __dir__() -> list[str]:
    return __all__
