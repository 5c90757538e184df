"""scikit-learn, both ways. It is imported only when a model is converted or an estimator is asked for."""

from typing import TYPE_CHECKING

from treerules.importers.sklearn import from_sklearn, require_sklearn

if TYPE_CHECKING:
    from treerules.sklearn.estimators import TreeClassifier, TreeRegressor
    from treerules.sklearn.forests import ForestClassifier, ForestRegressor
    from treerules.sklearn.scorecards import ScorecardClassifier, ScorecardRegressor

__all__ = [
    "ForestClassifier",
    "ForestRegressor",
    "ScorecardClassifier",
    "ScorecardRegressor",
    "TreeClassifier",
    "TreeRegressor",
    "from_sklearn",
]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require_sklearn(name)
    from treerules.sklearn import estimators, forests, scorecards

    return next(getattr(each, name) for each in (estimators, forests, scorecards) if hasattr(each, name))


def __dir__() -> list[str]:
    return __all__
