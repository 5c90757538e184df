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
from treerules.importers.data import ASK_FOR_DATA, float_types
from treerules.importers.inputs import Block, Inputs, Lineage, narrowed
from treerules.importers.sklearn.own_steps import ASK_FOR_FORMULAS
from treerules.importers.sklearn.unwrapping import for_arrays, on_real_rows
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

_EXACT = (np.abs, np.negative, np.floor, np.ceil, np.rint, np.sign, np.clip)  # alike in every type


def _numeric(inputs: Inputs, form: Any, rounded_by: str | None = None) -> list[Lineage]:
    return [
        evolve(each, form=form, rounded_by=rounded_by or each.rounded_by)
        if each.form in ("raw", "scaled")
        else each
        for each in inputs.columns
    ]


def _types_of(step: Any, inputs: Inputs) -> list[np.dtype[Any]]:
    """The type in which a step computes each column of the user's own rows. Without those it is float64."""
    if inputs.real is None:
        return [np.dtype(np.float64)] * len(inputs.columns)
    return float_types(on_real_rows(step, inputs))


def _in_types(
    transform: Callable[[Block], Block], types: Sequence[np.dtype[Any]]
) -> Callable[[Block], Block]:
    if all(kind.itemsize == 8 for kind in types):
        return lambda block: transform(block if block.dtype.kind == "f" else block.astype(float))

    def run(block: Block) -> Block:
        result = transform(block.astype(types[0])).astype(np.float64)
        for kind in set(types) - {types[0]}:
            chosen = [each == kind for each in types]
            result[:, chosen] = transform(block.astype(kind))[:, chosen]
        return result

    return run


def _everywhere(inputs: Inputs, *edges: float) -> dict[int, Sequence[float]]:
    return dict.fromkeys(range(len(inputs.columns)), edges)


def _scaler(step: Any, inputs: Inputs, edges: Sequence[float] = (), *, is_positive: bool = False) -> Inputs:
    types, transform = _types_of(step, inputs), for_arrays(step).transform
    inputs = narrowed(inputs, types)
    inputs = with_breaks(inputs, _everywhere(inputs, *edges))

    def run(block: Block) -> Block:
        return transform(
            np.maximum(block, np.finfo(block.dtype).smallest_subnormal) if is_positive else block
        )

    return inputs.then(_in_types(run, types), _numeric(inputs, "scaled", type(step).__name__))


def _quantiles(step: Any, inputs: Inputs) -> Inputs:
    if step.output_distribution != "uniform":
        raise refusal(
            step,
            "its normal output is not monotone in floating point, so no threshold is exact. Fit it again "
            "with output_distribution='uniform', which orders the rows alike.",
        )
    is_sparse = sparse.issparse(inputs.run(inputs.blank_rows(1)))  # then it leaves zeros as they are
    return _scaler(step, inputs, (-math.ulp(0), 0) if is_sparse else ())


def _power(step: Any, inputs: Inputs) -> Inputs:
    """Where Box-Cox would raise, on zero or less, it gives what it does for the least positive number."""
    return _scaler(step, inputs, [0], is_positive=True) if step.method == "box-cox" else _scaler(step, inputs)


def is_monotone(step: Any) -> bool:
    """Whether a FunctionTransformer has no function, or one that is known."""
    is_known = any(step.func is each for each in _FUNCTIONS) and (not step.kw_args or step.func is np.clip)
    return step.func is None or is_known


def function(step: Any, inputs: Inputs) -> Inputs:
    if step.func is None:  # what "passthrough" becomes when fitted
        return inputs
    options = step.kw_args or {}
    if not is_monotone(step):
        raise refusal(
            step,
            f"only {', '.join(each.__name__ for each in _FUNCTIONS)} fold into a tree. "
            "Give it the NumPy function itself, as in FunctionTransformer(np.log1p), and fit again. ",
            *ASK_FOR_FORMULAS,
        )
    types = _types_of(step, inputs)
    inputs = narrowed(inputs, types)
    if (edge := _FUNCTIONS[step.func]) is not None:
        below = _everywhere(inputs, math.nextafter(edge, -math.inf))
        inputs = with_breaks(inputs, below, floor=step.func not in (np.abs, np.square))
        inputs = with_breaks(inputs, _everywhere(inputs, edge))
    columns = _numeric(inputs, "scaled", None if step.func in _EXACT else step.func.__name__)
    return inputs.then(_in_types(lambda block: step.func(block, **options), types), columns)


def _binarizer(step: Any, inputs: Inputs) -> Inputs:
    types = _types_of(step, inputs)
    inputs = narrowed(inputs, types)
    inputs = with_breaks(inputs, {at: [float(kind.type(step.threshold))] for at, kind in enumerate(types)})
    return inputs.then(_in_types(for_arrays(step).transform, types), _numeric(inputs, "binned"))


def _bins(step: Any, inputs: Inputs) -> Inputs:
    inner = [np.asarray(edges[1:-1], np.float64) for edges in step.bin_edges_]
    below = float32_below if step.dtype == np.float32 else lambda edges: np.nextafter(edges, -np.inf)
    inputs = with_breaks(inputs, dict(enumerate(map(below, inner))))
    widths = [1 if step.encode == "ordinal" else count for count in step.n_bins_]
    columns = [column for column, width in zip(_numeric(inputs, "binned"), widths) for _ in range(width)]
    return inputs.then(for_arrays(step).transform, columns)


def _marked(step: Any, inputs: Inputs) -> Inputs:
    marker = step.missing_values
    if marker is None and inputs.real is None:
        raise refusal(
            step, "missing_values=None tells None from NaN, so it matters which a row has. ", *ASK_FOR_DATA
        )
    if is_missing(marker):
        return inputs
    if not isinstance(marker, str):
        inputs = with_breaks(inputs, _everywhere(inputs, math.nextafter(marker, -math.inf), marker))
        # The step raises on NaN. If that counts as the marker, one test serves for both.
        inputs = inputs.then(
            lambda block: block if sparse.issparse(block) else np.where(block != block, marker, block),
            inputs.columns,
        )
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
    imputer, [kind, *_] = for_arrays(step), _types_of(step, inputs)
    if kind.itemsize < 8:  # what it fills in is rounded to the column's type
        imputer.statistics_, inputs = imputer.statistics_.astype(kind), evolve(inputs, is_typed=True)
    return inputs.then(imputer.transform, kept + flags)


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
