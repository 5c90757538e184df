"""The steps before the trees. A reader for each kind runs it on arrays, and traces each column."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import evolve
from scipy import sparse
from sklearn import preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectorMixin
from sklearn.pipeline import FeatureUnion

from treerules.importers.comparisons import with_breaks
from treerules.importers.inputs import Block, Inputs, dense, side_by_side
from treerules.importers.sklearn import encoders, numeric
from treerules.importers.sklearn.own_steps import ASK_FOR_FORMULAS, own_step
from treerules.importers.sklearn.unwrapping import check_fitted, is_a, on_real_rows, steps_of
from treerules.importers.source import refusal


def through(steps: Sequence[Any], inputs: Inputs) -> Inputs:
    for step in steps:
        inputs = evolve(_read(step, inputs), real=on_real_rows(step, inputs))
    return inputs


def is_own(step: Any) -> bool:
    """Whether only formulas can tell what the step does."""
    if isinstance(step, preprocessing.FunctionTransformer):
        return not numeric.is_monotone(step)
    return not isinstance(step, (SelectorMixin, *_READERS))


def _read(step: Any, inputs: Inputs) -> Inputs:
    if inputs.derived and is_own(step):
        return own_step(step, inputs)
    if is_a(step, preprocessing.FunctionTransformer):  # which needs no fit
        return numeric.function(step, inputs)
    if isinstance(step, SelectorMixin):
        check_fitted(step)
        check_width(step, len(step.get_support()), inputs)
        return inputs.take(step.get_support(indices=True))
    for kind, read in _READERS.items():
        if is_a(step, kind):
            check_fitted(step)
            check_width(step, getattr(step, "n_features_in_", len(inputs.columns)), inputs)
            return read(step, inputs)
    raise refusal(
        step,
        f"only {', '.join(kind.__name__ for kind in _READERS)}, selectors and monotone functions fold into a "
        "tree. Import the pipeline's last step alone, and give it what the steps before it put out. ",
        *ASK_FOR_FORMULAS,
    )


def check_width(step: Any, width: int, inputs: Inputs) -> None:
    if width != len(inputs.columns):
        raise refusal(
            step,
            f"it was fitted on {width} columns, but the steps before it give {len(inputs.columns)}. "
            "Fit the pipeline again.",
        )


def _stack(blocks: list[Block], is_sparse: bool) -> Block:
    """The form must be the model's own: a scaler rounds sparse and dense input differently."""
    if not is_sparse:
        return np.hstack([dense(each) for each in blocks])
    return sparse.hstack(
        [each.astype(np.float64) if each.dtype == object else each for each in blocks]
    ).tocsr()


def _stacked(parts: Sequence[Inputs], is_sparse: bool) -> Inputs:
    """A sparse matrix does not store the zeros, which a later step may then treat apart."""
    inputs = side_by_side(parts, lambda blocks: _stack(blocks, is_sparse))
    return (
        with_breaks(inputs, dict.fromkeys(range(len(inputs.columns)), (-math.ulp(0), 0)))
        if is_sparse
        else inputs
    )


def _check_unweighted(step: Any) -> None:
    if step.transformer_weights:
        raise refusal(step, "it has transformer_weights. A tree needs none, so fit it again without them.")


def _columns(step: Any, inputs: Inputs) -> Inputs:
    _check_unweighted(step)
    parts = [
        through(steps_of(transformer), inputs.take(positions))
        for name, transformer, _ in step.transformers_
        if len(positions := step._transformer_to_input_indices[name]) and transformer != "drop"
    ]
    return _stacked(parts, step.sparse_output_)


def _union(step: Any, inputs: Inputs) -> Inputs:
    _check_unweighted(step)
    parts = [through(steps_of(part), inputs) for _, part in step.transformer_list if part != "drop"]
    return _stacked(parts, any(sparse.issparse(part.run(part.blank_rows(1))) for part in parts))


_READERS: dict[type, Callable[[Any, Inputs], Inputs]] = {
    ColumnTransformer: _columns,
    FeatureUnion: _union,
    **encoders.READERS,
    **numeric.READERS,
}
