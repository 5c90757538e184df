"""`Scorecard` as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import type_of_target

from treerules.arrays import Array
from treerules.errors import TreeRulesError
from treerules.learn.scorecard import Scorecard
from treerules.model.ensemble import Ensemble
from treerules.model.scalars import Label
from treerules.scoring.predict import predict
from treerules.sklearn.base import Classifying, Estimator


class _ScorecardEstimator(Estimator):
    ensemble_: Ensemble
    _fitted_as = "ensemble_"

    def __init__(
        self,
        *,
        n_rules: int = 8,
        max_conditions: int = 3,
        label: Label | None = None,
        one_sided: bool = False,
        monotone: Mapping[str, str] | None = None,
        thresholds: Mapping[str, Any] | None = None,
        categorical: Sequence[str] | None = None,
        ordered: Mapping[str, Sequence[Label]] | None = None,
    ) -> None:
        self.n_rules = n_rules
        self.max_conditions = max_conditions
        self.label = label
        self.one_sided = one_sided
        self.monotone = monotone
        self.thresholds = thresholds
        self.categorical = categorical
        self.ordered = ordered

    def _learner(self, options: dict[str, Any]) -> Scorecard:
        return Scorecard(**options)


class ScorecardClassifier(ClassifierMixin, Classifying, _ScorecardEstimator):  # type: ignore[misc]
    """A scorecard for two classes, on raw columns. The options are `Scorecard`'s, plus `fit`'s `categorical`
    and `ordered`. After `fit`, `ensemble_` is the immutable model, which prints as a card.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        if y is not None and type_of_target(y, input_name="y") == "multiclass":
            raise TreeRulesError(  # scikit-learn expects the first sentence
                "Only binary classification is supported. For more than two classes, wrap the "
                "ScorecardClassifier in OneVsRestClassifier, or use a TreeClassifier."
            )
        return self._fit_classes(X, y, sample_weight, self._options(ScorecardClassifier))


class ScorecardRegressor(RegressorMixin, _ScorecardEstimator):  # type: ignore[misc]
    """A scorecard for regression, with the options of `ScorecardClassifier` apart from `label`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit_values(X, y, sample_weight, self._options(ScorecardRegressor))

    def predict(self, X: Any) -> Array:
        return np.asarray(predict(self._model, self._rows(X)))
