"""The columns that a source's trees read, and the raw features from which they derive."""

import math
from collections.abc import Callable, Sequence
from typing import Any, Literal

from attrs import frozen
from toolz import groupby, unique

from treerules.errors import TreeRulesError
from treerules.model.scalars import Label, as_label, as_tuple, check_distinct_and_alike
from treerules.model.schema import Feature

Block = Any
"""Rows by columns: a NumPy array or a sparse matrix."""


@frozen
class Lineage:
    """How a column derives from the raw column called `name`.

    A "raw" one has its values, a "scaled" one rises with them, a "coded" one depends on which of the
    `categories` the value is, and a "flag" on whether it is missing.
    """

    name: str
    form: Literal["raw", "scaled", "coded", "flag"] = "raw"
    categories: tuple[Any, ...] = ()
    markers: tuple[Any, ...] = ()  # ordinary values that an imputer takes for missing


@frozen(eq=False)
class Stage:
    run: Callable[[Block], Block]
    outputs: Sequence[Lineage]


def dense(block: Block) -> Block:
    return block.toarray() if hasattr(block, "toarray") else block


def raw_names(steps: Sequence[Any], given: Sequence[str] | None) -> tuple[tuple[str, ...], bool]:
    """The names of the model's input columns, and whether it was fitted with them."""
    first = next((step for step in steps if hasattr(step, "n_features_in_")), None)
    has_names = hasattr(first, "feature_names_in_")
    count = getattr(first, "n_features_in_", 0)
    names = tuple(getattr(first, "feature_names_in_", (f"x{position}" for position in range(count))))
    if given is None:
        return names, has_names
    given = tuple(map(str, as_tuple(given, "feature_names")))  # as a table's column labels are read
    if has_names and given != names:
        raise TreeRulesError("feature_names is for a model without names, and this one has its own. Omit it.")
    if len(given) != count:
        raise TreeRulesError(
            f"feature_names has {len(given)} names but the model reads {count} columns. "
            "Give one name per column."
        )
    check_distinct_and_alike(given, "feature_names")
    return given, has_names


def features_of(names: Sequence[str], lineages: Sequence[Lineage]) -> list[Feature]:
    """`lineages` are those of the columns that the tree reads."""
    uses = groupby(lambda lineage: lineage.name, lineages)
    return [_feature(name, uses.get(name, [])) for name in names]


def _feature(name: str, uses: Sequence[Lineage]) -> Feature:
    forms = {use.form for use in uses}
    markers = [marker for use in uses for marker in use.markers]
    if "coded" not in forms:
        if markers:
            raise TreeRulesError(
                f"Cannot import SimpleImputer: missing_values={markers[0]!r} takes a single value out of the "
                f"numeric column {name!r}, which no threshold can do. Replace it with NaN and fit again."
            )
        return Feature(name)
    if forms & {"raw", "scaled"}:
        raise TreeRulesError(
            f"Cannot import ColumnTransformer: it passes {name!r} on both as categories and as a number. "
            "Choose one, or copy the column under a second name."
        )
    # The one-hot columns of a feature share one lineage, which may be long to compare.
    categories = [category for use in unique(uses, key=id) for category in use.categories]
    try:
        return Feature(name, "categorical", _levels([*categories, *markers]))
    except TreeRulesError as error:
        raise TreeRulesError(f"Cannot import the encoder of {name!r}. {error}") from None


def _levels(categories: Sequence[Any]) -> list[Label]:
    labels: list[Any] = list(dict.fromkeys(map(as_label, categories)))
    kinds = set(map(type, labels))
    if str in kinds or kinds == {bool}:
        return labels
    # As in training: whole numbers are floats only because a missing value made them so.
    number = int if all(label == math.floor(label) for label in labels) else float
    return [number(label) for label in labels]
