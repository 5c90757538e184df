"""Steps that map each category to numbers."""

from collections.abc import Callable, Sequence
from numbers import Real
from typing import Any

import numpy as np
from sklearn import preprocessing

from treerules.data.columns import is_missing
from treerules.importers.data import ASK_FOR_DATA
from treerules.importers.inputs import Block, Inputs, as_categorical
from treerules.importers.sklearn.unwrapping import for_arrays
from treerules.importers.source import refusal


def known_categories(encoder: Any, inputs: Inputs, position: int, categories: Sequence[Any]) -> list[Any]:
    name = inputs.columns[position].name
    for other in (each for each in categories if is_missing(each) and not isinstance(each, Real)):
        if other is not None or name not in inputs.missing_as_none:
            raise refusal(
                encoder,
                f"it has {other} as a category of {name!r}, so it tells {other} from NaN, and in a "
                "tree or in SQL both are missing. ",
                *ASK_FOR_DATA,
            )
    return [category for category in categories if not is_missing(category)]


def _encoded(step: Any, inputs: Inputs, run: Callable[[Block], Block], sources: Sequence[int]) -> Inputs:
    """`sources` has, for each output, the position of its input."""
    categories = {
        at: known_categories(step, inputs, at, levels) for at, levels in enumerate(step.categories_)
    }
    inputs = as_categorical(inputs, categories, type(step).__name__)

    def encode(block: Block) -> Block:
        if block.dtype == float and np.isnan(block).all():  # as in the search for thresholds, on many rows
            return run(block[:1].astype(object))[np.zeros(len(block), int)]
        return run(block.astype(object))

    return inputs.then(encode, [inputs.columns[at] for at in sources])


def _one_hot(step: Any, inputs: Inputs) -> Inputs:
    """Where the encoder would raise on an unknown category, it gives all zeros."""
    encoder = for_arrays(step)
    if encoder.handle_unknown == "error":
        encoder.handle_unknown = "ignore"
    encoder.feature_name_combiner = lambda feature, _: feature
    sources = encoder.get_feature_names_out([str(at) for at in range(len(inputs.columns))])
    return _encoded(step, inputs, encoder.transform, list(map(int, sources)))


def _ordinal(step: Any, inputs: Inputs) -> Inputs:
    """Where the encoder would raise on an unknown category, it gives NaN."""
    encoder = for_arrays(step)
    encoder.dtype = np.float64  # has room for NaN
    if encoder.handle_unknown == "error":
        encoder.handle_unknown, encoder.unknown_value = "use_encoded_value", np.nan

    def run(block: Block) -> Block:
        codes = encoder.transform(block)
        return np.where(np.isnan(codes), np.nan, codes.astype(step.dtype))

    return _encoded(step, inputs, run, range(len(inputs.columns)))


def _target_encoder(step: Any, inputs: Inputs) -> Inputs:
    width = len(step.classes_) if step.target_type_ == "multiclass" else 1
    sources = np.arange(len(inputs.columns)).repeat(width).tolist()
    return _encoded(step, inputs, for_arrays(step).transform, sources)


READERS: dict[type, Callable[[Any, Inputs], Inputs]] = {
    preprocessing.OneHotEncoder: _one_hot,
    preprocessing.OrdinalEncoder: _ordinal,
    preprocessing.TargetEncoder: _target_encoder,
}
