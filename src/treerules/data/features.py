"""Between columns and features: what a column is in training, and how it is read for prediction."""

import numpy as np

from treerules.arrays import Array
from treerules.data.columns import Column, positions_in
from treerules.errors import RowNumber, TreeRulesError, warn
from treerules.model.schema import (
    SUITABLE_CONTENTS,
    Content,
    Feature,
    Kind,
    ValueType,
    codes_of,
    look_alike,
)


def feature_of(column: Column) -> Feature:
    missing = column.missing
    kind: Kind = "numeric"
    if column.levels is not None:
        kind = "ordered" if column.ordered else "categorical"
    elif column.content == "dates":
        # pandas has no type for dates, so they are known by having no time of day
        known = column.values[~missing]
        kind = "date" if (known == known.astype("datetime64[D]")).all() else "timestamp"
    return Feature(column.name, kind, column.levels or (), had_missing=bool(missing.any()))


def values_for(feature: Feature, column: Column) -> Array:
    """The column in the type of the feature.

    That is numbers, datetime64, or positions in the feature's levels, with -1 for a missing value and
    `len(levels)` for an unseen one.
    """
    if feature.levels or not feature.has_levels:
        _check_content(column, feature.value_type)
    if feature.value_type == "boolean":
        _check_rows(column, positions_in(column, {False: 0, True: 1}, 2) == 2, "booleans")
    if feature.has_levels:
        return positions_in(column, codes_of(feature), len(feature.levels))
    if feature.kind == "numeric":
        return numbers_in(column)
    unit = "datetime64[D]" if feature.kind == "date" else "datetime64[us]"
    return (
        column.values.astype(unit) if column.content == "dates" else np.full(len(column.values), "NaT", unit)
    )


def numbers_in(column: Column) -> Array:
    """The column as numbers of any NumPy type, with NaN for missing."""
    _check_content(column, "number")
    if column.content not in SUITABLE_CONTENTS["number"]:  # so every value is missing
        return np.full(len(column.values), np.nan)
    if column.levels is None:
        return column.values
    return np.asarray(np.array([*column.levels, np.nan], dtype=np.float64)[column.values])


def _check_content(column: Column, value_type: ValueType) -> None:
    if column.content not in (accepted := SUITABLE_CONTENTS[value_type]):
        _check_rows(column, ~column.missing, accepted[0])


def _check_rows(column: Column, wrong: Array, wanted: Content) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise TreeRulesError(
            f"Column {column.name!r} must hold {wanted}, but has {column.content}: "
            f"{column.to_list()[row]!r} in ",
            RowNumber(row),
            f". Convert it to {wanted}, with None for missing values.",
        )


def warn_about_look_alikes(feature: Feature, column: Column) -> None:
    """Such as "YES" where the model knows "yes". It stays an unseen category, as it does in exports."""
    for code, level in enumerate(column.levels or () if column.content == "text" else ()):
        known = look_alike(feature, str(level))
        if known is not None and len(rows := np.flatnonzero(column.values == code)):
            warn(
                f"Column {column.name!r} has {level!r} in ",
                RowNumber(int(rows[0])),
                f", a different category from {known!r}, so the model takes it for an unseen one. "
                "Spell them alike.",
            )
            return
