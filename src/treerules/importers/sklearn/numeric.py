"""Steps that are monotone in each column, but for some breaks, and steps that fill or flag gaps."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve
from scipy import sparse
from sklearn import preprocessing
from sklearn.impute import MissingIndicator, SimpleImputer

from treerules.data.columns import is_missing
from treerules.importers.comparisons import with_breaks
from treerules.importers.inputs import Inputs, Lineage
from treerules.importers.sklearn.unwrapping import for_arrays
from treerules.importers.source import refusal
from treerules.importers.thresholds import float32_below

# Each is monotone on both sides of its edge, where it turns or below which it is undefined.
# The cube root is absent: the C library's is not monotone in the last bit.
_FUNCTIONS: dict[Any, float | None] = {
    np.log1p: -1.0,
    **dict.fromkeys([np.log, np.log2, np.log10, np.sqrt, np.abs, np.square], 0.0),
    **dict.fromkeys([np.exp, np.expm1, np.negative, np.floor, np.ceil, np.rint, np.sign, np.clip]),
    **dict.fromkeys([np.arcsinh, np.arctan, np.tanh]),
}


def _numeric(inputs: Inputs, form: Any) -> list[Lineage]:
    return [evolve(each, form=form) if each.form in ("raw", "scaled") else each for each in inputs.columns]


def _everywhere(inputs: Inputs, *edges: float) -> dict[int, Sequence[float]]:
    return dict.fromkeys(range(len(inputs.columns)), edges)


def _scaler(step: Any, inputs: Inputs) -> Inputs:
    return inputs.then(for_arrays(step).transform, _numeric(inputs, "scaled"))


def _quantiles(step: Any, inputs: Inputs) -> Inputs:
    if step.output_distribution != "uniform":
        raise refusal(
            step,
            "its normal output is not monotone in floating point, so no threshold is exact. Fit it again "
            "with output_distribution='uniform', which orders the rows alike.",
        )
    is_sparse = sparse.issparse(inputs.run(inputs.blank_rows(1)))  # then it leaves zeros as they are
    return _scaler(step, with_breaks(inputs, _everywhere(inputs, -math.ulp(0), 0)) if is_sparse else inputs)


def _power(step: Any, inputs: Inputs) -> Inputs:
    """Where Box-Cox would raise, on zero or less, it gives what it does for the least positive number."""
    if step.method != "box-cox":
        return _scaler(step, inputs)
    positive = with_breaks(inputs, _everywhere(inputs, 0))
    return _scaler(
        step, positive.then(lambda block: np.maximum(block.astype(float), math.ulp(0)), inputs.columns)
    )


def function(step: Any, inputs: Inputs) -> Inputs:
    if step.func is None:  # what "passthrough" becomes when fitted
        return inputs
    options = step.kw_args or {}
    is_known = any(step.func is each for each in _FUNCTIONS)
    if not is_known or (options and step.func is not np.clip):
        raise refusal(
            step,
            f"only {', '.join(each.__name__ for each in _FUNCTIONS)} fold into a tree. "
            "Give it the NumPy function itself, as in FunctionTransformer(np.log1p), and fit again.",
        )
    if (edge := _FUNCTIONS[step.func]) is not None:
        below = _everywhere(inputs, math.nextafter(edge, -math.inf))
        inputs = with_breaks(inputs, below, floor=step.func not in (np.abs, np.square))
        inputs = with_breaks(inputs, _everywhere(inputs, edge))
    return inputs.then(lambda block: step.func(block.astype(float), **options), _numeric(inputs, "scaled"))


def _binarizer(step: Any, inputs: Inputs) -> Inputs:
    inputs = with_breaks(inputs, _everywhere(inputs, step.threshold))
    return inputs.then(for_arrays(step).transform, _numeric(inputs, "binned"))


def _bins(step: Any, inputs: Inputs) -> Inputs:
    inner = [np.asarray(edges[1:-1], np.float64) for edges in step.bin_edges_]
    below = float32_below if step.dtype == np.float32 else lambda edges: np.nextafter(edges, -np.inf)
    inputs = with_breaks(inputs, dict(enumerate(map(below, inner))))
    widths = [1 if step.encode == "ordinal" else count for count in step.n_bins_]
    columns = [column for column, width in zip(_numeric(inputs, "binned"), widths) for _ in range(width)]
    return inputs.then(for_arrays(step).transform, columns)


def _marked(step: Any, inputs: Inputs) -> Inputs:
    marker = step.missing_values
    if marker is None:
        raise refusal(step, "missing_values=None tells None from NaN. Fit it with NaN for missing values.")
    if is_missing(marker):
        return inputs
    if not isinstance(marker, str):
        inputs = with_breaks(inputs, _everywhere(inputs, math.nextafter(marker, -math.inf), marker))
    columns = [
        each if each.form == "coded" else evolve(each, markers=(*each.markers, marker))
        for each in inputs.columns
    ]
    return evolve(inputs, columns=columns)


def _flags(indicator: Any, inputs: Inputs) -> list[Lineage]:
    flagged = [inputs.columns[at] for at in indicator.features_]
    return [each if each.form == "coded" else evolve(each, form="flag") for each in flagged]


def _imputer(step: Any, inputs: Inputs) -> Inputs:
    inputs = _marked(step, inputs)
    kept = [
        each
        for each, fill in zip(inputs.columns, step.statistics_)
        if step.keep_empty_features or fill == fill
    ]
    flags = _flags(step.indicator_, inputs) if step.add_indicator else []
    return inputs.then(for_arrays(step).transform, kept + flags)


def _indicator(step: Any, inputs: Inputs) -> Inputs:
    """Where it would raise, on a gap in a column that had none, it goes on."""
    inputs, indicator = _marked(step, inputs), for_arrays(step)
    indicator.error_on_new = False
    return inputs.then(indicator.transform, _flags(step, inputs))


READERS: dict[type, Callable[[Any, Inputs], Inputs]] = {
    SimpleImputer: _imputer,
    MissingIndicator: _indicator,
    preprocessing.StandardScaler: _scaler,
    preprocessing.MinMaxScaler: _scaler,
    preprocessing.MaxAbsScaler: _scaler,
    preprocessing.RobustScaler: _scaler,
    preprocessing.PowerTransformer: _power,
    preprocessing.QuantileTransformer: _quantiles,
    preprocessing.Binarizer: _binarizer,
    preprocessing.KBinsDiscretizer: _bins,
}
