"""The steps before the tree, as one function that runs them and a record of where each output comes from.

Every step that can be imported makes each output from a single input. So each column that the tree reads
is a function of one raw column, and running the steps on chosen values reveals that function.
"""

import copy
from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from attrs import evolve
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.preprocessing import (
    FunctionTransformer,
    MinMaxScaler,
    OneHotEncoder,
    OrdinalEncoder,
    StandardScaler,
)
from toolz import compose_left

from treerules.data.columns import is_missing
from treerules.importers.inputs import Block, Lineage, Stage, dense
from treerules.importers.sklearn.unwrapping import check_fitted, is_a, refusal, steps_of


def chain(steps: Sequence[Any], inputs: Sequence[Lineage]) -> Stage:
    runs = []
    for step in steps:
        stage = _stage(step, inputs)
        runs.append(stage.run)
        inputs = stage.outputs
    return Stage(compose_left(*runs), inputs)


def _stage(step: Any, inputs: Sequence[Lineage]) -> Stage:
    if is_a(step, FunctionTransformer) and step.func is None:  # what "passthrough" becomes when fitted
        return chain([], inputs)
    for kind, read in _READERS.items():
        if is_a(step, kind):
            check_fitted(step)
            check_width(step, inputs)
            return read(step, inputs)
    known = ", ".join(kind.__name__ for kind in _READERS)
    raise refusal(
        step,
        f"only {known} and passthrough fold into a tree. Drop the step, or import the tree alone and give "
        "it transformed columns.",
    )


def check_width(step: Any, inputs: Sequence[Lineage]) -> None:
    if step.n_features_in_ != len(inputs):
        raise refusal(
            step,
            f"it was fitted on {step.n_features_in_} columns, but the steps before it give {len(inputs)}. "
            "Fit the pipeline again.",
        )


def _for_arrays(step: Any) -> Any:
    """A copy that takes and gives arrays, and whose options may be changed."""
    plain = copy.deepcopy(step).set_output(transform="default")
    vars(plain).pop("feature_names_in_", None)
    return plain


def _columns(step: Any, inputs: Sequence[Lineage]) -> Stage:
    if step.transformer_weights:
        raise refusal(step, "it has transformer_weights. A tree needs none, so fit it without them.")
    parts = []
    for name, transformer, _ in step.transformers_:
        positions = step._transformer_to_input_indices[name]
        if len(positions) and transformer != "drop":
            parts.append((positions, chain(steps_of(transformer), [inputs[at] for at in positions])))

    def run(block: Block) -> Block:
        blocks = [stage.run(block[:, positions]) for positions, stage in parts]
        # The form must be the model's own: a scaler rounds sparse and dense input differently.
        if step.sparse_output_:
            numbers = [each.astype(np.float64) if each.dtype == object else each for each in blocks]
            return sparse.hstack(numbers).tocsr()
        return np.hstack([dense(each) for each in blocks])

    return Stage(run, [lineage for _, stage in parts for lineage in stage.outputs])


def _scaler(step: Any, inputs: Sequence[Lineage]) -> Stage:
    outputs = [evolve(lineage, form="scaled") if lineage.form == "raw" else lineage for lineage in inputs]
    return Stage(_for_arrays(step).transform, outputs)


def _imputer(step: Any, inputs: Sequence[Lineage]) -> Stage:
    if step.missing_values is None:
        raise refusal(step, "missing_values=None tells None from NaN. Fit it with NaN for missing values.")
    if not is_missing(step.missing_values):
        inputs = [
            evolve(lineage, markers=(*lineage.markers, step.missing_values))
            if lineage.form in ("raw", "scaled")
            else lineage
            for lineage in inputs
        ]
    fills = zip(inputs, step.statistics_)
    kept = [lineage for lineage, fill in fills if step.keep_empty_features or fill == fill]
    flagged = [inputs[at] for at in step.indicator_.features_] if step.add_indicator else []
    flags = [lineage if lineage.form == "coded" else evolve(lineage, form="flag") for lineage in flagged]
    return Stage(_for_arrays(step).transform, kept + flags)


def _coded(step: Any, inputs: Sequence[Lineage]) -> list[Lineage]:
    outputs = []
    for lineage, categories in zip(inputs, step.categories_):
        if lineage.form == "scaled":
            raise refusal(step, f"it encodes {lineage.name!r} after a scaler. Encode the raw column.")
        for other in (each for each in categories if is_missing(each) and not isinstance(each, Real)):
            raise refusal(
                step,
                f"it has {other} as a category of {lineage.name!r}, so it tells {other} from NaN, and in a "
                "tree or in SQL both are missing. Fit it with NaN for missing values.",
            )
        known = tuple(category for category in categories if not is_missing(category))
        outputs.append(evolve(lineage, form="coded", categories=known) if lineage.form == "raw" else lineage)
    return outputs


def _one_hot(step: Any, inputs: Sequence[Lineage]) -> Stage:
    """Where the encoder would raise on an unknown category, it gives all zeros."""
    encoder, coded = _for_arrays(step), _coded(step, inputs)
    if encoder.handle_unknown == "error":
        encoder.handle_unknown = "ignore"
    encoder.feature_name_combiner = lambda feature, _: feature
    sources = encoder.get_feature_names_out([str(at) for at in range(len(inputs))])
    return Stage(lambda block: encoder.transform(block.astype(object)), [coded[int(at)] for at in sources])


def _ordinal(step: Any, inputs: Sequence[Lineage]) -> Stage:
    """Where the encoder would raise on an unknown category, it gives NaN."""
    encoder = _for_arrays(step)
    encoder.dtype = np.float64  # has room for NaN
    if encoder.handle_unknown == "error":
        encoder.handle_unknown, encoder.unknown_value = "use_encoded_value", np.nan

    def run(block: Block) -> Block:
        codes = encoder.transform(block.astype(object))
        return np.where(np.isnan(codes), np.nan, codes.astype(np.int64).astype(step.dtype))

    return Stage(run, _coded(step, inputs))


_READERS: dict[type, Callable[[Any, Sequence[Lineage]], Stage]] = {
    ColumnTransformer: _columns,
    OneHotEncoder: _one_hot,
    OrdinalEncoder: _ordinal,
    SimpleImputer: _imputer,
    StandardScaler: _scaler,
    MinMaxScaler: _scaler,
}
