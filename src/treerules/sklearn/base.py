"""What the scikit-learn estimators share."""

import inspect
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_is_fitted, column_or_1d, validate_data

from treerules.arrays import Array
from treerules.data.columns import Column, as_column, is_frame_or_series
from treerules.data.tables import Table, training_table
from treerules.data.targets import complete, read_weights
from treerules.errors import TreeRulesError
from treerules.learn.fit import fit
from treerules.learn.plan import Learner
from treerules.model.ensemble import Model
from treerules.model.schema import Task
from treerules.scoring.predict import importances, predict, predict_proba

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


class Estimator(BaseEstimator):  # type: ignore[misc]
    _fitted_as: str  # the attribute that holds the model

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

    def _learner(self, options: dict[str, Any]) -> Learner:
        raise NotImplementedError

    def _fit(
        self, table: Table, target: Column, weights: Array | None, options: dict[str, Any], task: Task
    ) -> None:
        columns = {"categorical": self.categorical, "ordered": self.ordered}
        model = fit(
            table, target, self._learner(options), weights=weights, task=task, progress=False, **columns
        )
        setattr(self, self._fitted_as, model)

    def _fit_values(self, X: Any, y: Any, sample_weight: Any, options: dict[str, Any]) -> Self:
        table, values, weights = self._training_data(X, y, sample_weight)
        self._fit(table, _target(y, values), weights, options, "regression")
        return self

    @property
    def _model(self) -> Model:
        check_is_fitted(self, self._fitted_as)
        model: Model = getattr(self, self._fitted_as)
        return model

    def _rows(self, X: Any) -> Table:
        """As everywhere in scikit-learn, columns count by position, and any names must match."""
        names, table = [feature.name for feature in self._model.features], _table(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        return table.renamed(names)

    @property
    def feature_importances_(self) -> Array:
        """Each column's share of the impurity that the model removes."""
        shares = importances(self._model)
        return np.array([shares[feature.name] for feature in self._model.features])


class Classifying(Estimator):
    def _fit_classes(self, X: Any, y: Any, sample_weight: Any, options: dict[str, Any]) -> Self:
        table, labels, weights = self._training_data(X, y, sample_weight)
        target = _target(y, labels)
        check_classification_targets(labels)
        if isinstance(options.get("class_weight"), dict):
            options["class_weight"] = _among_present(options["class_weight"], labels, weights)
        self._fit(table, target, weights, options, "classification")
        self.classes_ = np.unique(labels)
        return self

    def predict(self, X: Any) -> Array:
        return np.asarray(predict(self._model, self._rows(X)).astype(self.classes_.dtype))

    def predict_proba(self, X: Any) -> Array:
        """Columns follow `classes_`. A class whose rows all had weight 0 has probability 0."""
        rows = self._rows(X)
        shares = np.zeros((rows.n_rows, len(self.classes_)))
        shares[:, self.classes_.searchsorted(self._model.classes)] = predict_proba(self._model, rows)
        return shares
