"""The learners as scikit-learn estimators."""

import inspect
from collections.abc import Mapping, Sequence
from typing import Any, Self

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from treerules.arrays import Array
from treerules.data.columns import Column, as_column, is_frame_or_series
from treerules.data.dataset import complete, read_weights
from treerules.data.tables import Table, training_table
from treerules.errors import TreeRulesError, check_choice
from treerules.learn.fit import fit
from treerules.learn.learners import ALGORITHMS
from treerules.model.scalars import Label
from treerules.model.schema import Task
from treerules.model.tree import Tree
from treerules.scoring.predict import importances, leaf_values, predict, predict_proba, rule_id

_NOT_FOR_THE_LEARNER = ("algorithm", "categorical", "ordered", "random_state")


class _CellError(TreeRulesError, TypeError):
    """scikit-learn expects a TypeError for a cell that is no scalar."""


def _table(X: Any) -> Table:
    """Data frames keep their columns' types. All else follows scikit-learn's rules for arrays."""
    if is_frame_or_series(X):
        return training_table(X)
    dtype = object if isinstance(X, list | tuple) else None  # NumPy would turn numbers beside text into text
    array = check_array(X, dtype=dtype, ensure_all_finite=False)
    for kind in set(map(type, array.flat)) if array.dtype == object else ():
        if issubclass(kind, dict | list | set | tuple):
            raise _CellError(
                f"The X argument must be made of strings and numbers, but has a {kind.__name__}."
            )
    return training_table(array)


def _target(y: Any, values: Array) -> Column:
    name = getattr(y, "name", None)
    return complete(as_column(name if isinstance(name, str) and name else "target", values))


def _among_present(class_weight: dict[Any, float], labels: Array, weights: Array | None) -> dict[Any, float]:
    """A fold or a bootstrap sample may lack a class that `class_weight` names."""
    classes = np.unique(labels)
    factors = compute_class_weight(class_weight, classes=classes, y=labels)
    present = set((labels if weights is None else labels[weights > 0]).tolist())
    return {label: factor for label, factor in zip(classes.tolist(), factors.tolist()) if label in present}


class _TreeEstimator(BaseEstimator):  # type: ignore[misc]
    tree_: Tree

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _training_data(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Array, Array | None]:
        table = _table(X)
        validate_data(self, X, y, skip_check_array=True)
        weights = None if sample_weight is None else read_weights(table, np.asarray(sample_weight))
        return table, column_or_1d(y, warn=True), weights

    def _options(self, estimator: type) -> dict[str, Any]:
        """The learner's options that differ from the defaults of the `estimator` class."""
        return {
            name: getattr(self, name)
            for name, parameter in inspect.signature(estimator).parameters.items()
            if name not in _NOT_FOR_THE_LEARNER and getattr(self, name) != parameter.default
        }

    def _grown(
        self, table: Table, target: Column, weights: Array | None, options: Mapping[str, Any], task: Task
    ) -> Tree:
        learner = ALGORITHMS[self.algorithm]
        for name in sorted(options.keys() - attrs.fields_dict(learner).keys()):
            raise TreeRulesError(
                f"algorithm={self.algorithm!r} does not take {name}={getattr(self, name)!r}. Leave it out; "
                "in a search, give each algorithm a grid of its own."
            )
        return fit(
            table,
            target,
            learner(**options),
            weights=weights,
            categorical=self.categorical,
            ordered=self.ordered,
            task=task,
            progress=False,
        )

    def _rows(self, X: Any) -> Table:
        """As everywhere in scikit-learn, columns count by position, and any names must match."""
        check_is_fitted(self, "tree_")
        table = _table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return table.renamed([feature.name for feature in self.tree_.features])

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the impurity that the tree removes."""
        check_is_fitted(self, "tree_")
        shares = importances(self.tree_)
        return np.array([shares[feature.name] for feature in self.tree_.features])


class TreeClassifier(ClassifierMixin, _TreeEstimator):  # type: ignore[misc]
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
        level_penalty: float = 0.0,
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
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        table, labels, weights = self._training_data(X, y, sample_weight)
        target = _target(y, labels)
        check_classification_targets(labels)
        options = self._options(TreeClassifier)
        if self.algorithm != "cart" and self.criterion in ("entropy", "log_loss"):
            del options["criterion"]  # these use entropy without being asked
        if isinstance(self.class_weight, dict):
            options["class_weight"] = _among_present(self.class_weight, labels, weights)
        self.tree_ = self._grown(table, target, weights, options, "classification")
        self.classes_ = np.unique(labels)
        return self

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return np.asarray(leaf_values(self.tree_).astype(self.classes_.dtype)[rule_id(self.tree_, rows) - 1])

    def predict_proba(self, X: Any) -> Array:
        """Columns follow `classes_`. A class whose rows all had weight 0 has probability 0."""
        rows = self._rows(X)
        shares = np.zeros((rows.n_rows, len(self.classes_)))
        shares[:, self.classes_.searchsorted(self.tree_.classes)] = predict_proba(self.tree_, rows)
        return shares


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
        level_penalty: float = 0.0,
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
        check_choice("The criterion for regression", self.criterion, ["squared_error", "poisson"])
        table, values, weights = self._training_data(X, y, sample_weight)
        options = self._options(TreeRegressor)
        self.tree_ = self._grown(table, _target(y, values), weights, options, "regression")
        return self

    def predict(self, X: Any) -> Array:
        rows = self._rows(X)
        return predict(self.tree_, rows)
