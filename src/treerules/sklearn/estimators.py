"""The tree learners as scikit-learn estimators."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
from sklearn.base import ClassifierMixin, RegressorMixin

from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice
from treerules.learn.learners import ALGORITHMS
from treerules.learn.plan import Learner
from treerules.model.criteria import CRITERIA
from treerules.model.scalars import Label
from treerules.model.tree import Tree
from treerules.scoring.predict import predict
from treerules.sklearn.base import Classifying, Estimator


class _TreeEstimator(Estimator):
    tree_: Tree
    _fitted_as = "tree_"

    def _learner(self, options: dict[str, Any]) -> Learner:
        learner = ALGORITHMS[self.algorithm]
        for name in sorted(options.keys() - attrs.fields_dict(learner).keys()):
            raise TreeRulesError(
                f"algorithm={self.algorithm!r} does not take {name}={getattr(self, name)!r}. Leave it out; "
                "in a search, give each algorithm a grid of its own."
            )
        return learner(**options)


class TreeClassifier(ClassifierMixin, Classifying, _TreeEstimator):  # type: ignore[misc]
    """A classification tree on raw columns: text, missing values and dates need no preparation.

    `algorithm` is "cart", "id3" or "c45", and the options are those of `Cart`, `Id3` and `C45`, plus `fit`'s
    `categorical` and `ordered`. `min_samples_leaf=None` is 1 for CART and 2 for C4.5. `random_state` has no
    effect, as nothing here is random. After `fit`, `tree_` is the immutable `Tree`.
    """

    def __init__(
        self,
        *,
        algorithm: str = "cart",
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float | None = None,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Mapping[Any, float] | str | None = None,
        ccp_alpha: float | str = 0.0,
        max_bins: int | str | None = "auto",
        level_penalty: float = True,
        monotone: Mapping[str, str] | None = None,
        thresholds: Mapping[str, Any] | None = None,
        label: Label | None = None,
        confidence: float = 0.25,
        prune: bool = True,
        categorical: Sequence[str] | None = None,
        ordered: Mapping[str, Sequence[Label]] | None = None,
        random_state: Any = None,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_bins = max_bins
        self.level_penalty = level_penalty
        self.monotone = monotone
        self.thresholds = thresholds
        self.label = label
        self.confidence = confidence
        self.prune = prune
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_choice("algorithm", self.algorithm, ["cart", "id3", "c45"])
        options = self._options(TreeClassifier)
        if self.algorithm != "cart" and self.criterion in ("entropy", "log_loss"):
            del options["criterion"]  # these use entropy without being asked
        return self._fit_classes(X, y, sample_weight, options)


class TreeRegressor(RegressorMixin, _TreeEstimator):  # type: ignore[misc]
    """A regression tree on raw columns. The options are `TreeClassifier`'s, but only CART does regression."""

    def __init__(
        self,
        *,
        algorithm: str = "cart",
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: int | float = 2,
        min_samples_leaf: int | float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float | str = 0.0,
        max_bins: int | str | None = "auto",
        level_penalty: float = True,
        monotone: Mapping[str, str] | None = None,
        thresholds: Mapping[str, Any] | None = None,
        categorical: Sequence[str] | None = None,
        ordered: Mapping[str, Sequence[Label]] | None = None,
        random_state: Any = None,
    ) -> None:
        self.algorithm = algorithm
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.max_bins = max_bins
        self.level_penalty = level_penalty
        self.monotone = monotone
        self.thresholds = thresholds
        self.categorical = categorical
        self.ordered = ordered
        self.random_state = random_state

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        check_choice("The algorithm for regression", self.algorithm, ["cart"])
        check_choice(
            "The criterion for regression",
            self.criterion,
            [name for name, each in CRITERIA.items() if each.task == "regression"],
        )
        return self._fit_values(X, y, sample_weight, self._options(TreeRegressor))

    def predict(self, X: Any) -> Array:
        return predict(self._model, self._rows(X))
