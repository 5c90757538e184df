"""`Forest` as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state

from treerules.arrays import Array
from treerules.learn.forest import Forest, MaxFeatures
from treerules.model.ensemble import Ensemble
from treerules.model.scalars import Label
from treerules.scoring.predict import predict
from treerules.sklearn.base import Classifying, Estimator


class _ForestEstimator(Estimator):
    ensemble_: Ensemble
    _fitted_as = "ensemble_"

    def __init__(
        self,
        *,
        n_trees: int = 100,
        max_features: MaxFeatures = "auto",
        criterion: str | None = None,
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | str | None = "auto",
        min_impurity_decrease: float = 0.0,
        class_weight: Mapping[Any, float] | str | None = None,
        max_bins: int | str | None = "auto",
        level_penalty: float = 1.0,
        categorical: Sequence[str] | None = None,
        ordered: Mapping[str, Sequence[Label]] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.n_trees = n_trees
        self.max_features = max_features
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.max_bins = max_bins
        self.level_penalty = level_penalty
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state

    def _learner(self, options: dict[str, Any]) -> Forest:
        seed = self.random_state
        return Forest(
            seed=seed if isinstance(seed, int) else check_random_state(seed).randint(2**31 - 1), **options
        )

    @property
    def oob_score_(self) -> float | None:
        """The accuracy or R² of each row's answer by the trees that did not draw it."""
        return self._model.origin.out_of_bag_score


class ForestClassifier(ClassifierMixin, Classifying, _ForestEstimator):  # type: ignore[misc]
    """A random forest on raw columns. The options are `Forest`'s, with `random_state` for its `seed`, plus
    `fit`'s `categorical` and `ordered`. After `fit`, `ensemble_` is the immutable `Ensemble`.
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit_classes(X, y, sample_weight, self._options(ForestClassifier))


class ForestRegressor(RegressorMixin, _ForestEstimator):  # type: ignore[misc]
    """A random forest for regression, with the options of `ForestClassifier`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        return self._fit_values(X, y, sample_weight, self._options(ForestRegressor))

    def predict(self, X: Any) -> Array:
        return np.asarray(predict(self._model, self._rows(X)))
