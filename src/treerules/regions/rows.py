"""A user's row as the plain values that conditions take."""

from collections.abc import Collection, Mapping, Sequence, Sized
from typing import Any

from treerules.data.columns import Column, is_frame_or_series
from treerules.data.features import values_for
from treerules.data.tables import Table, as_table, prediction_table
from treerules.errors import TreeRulesError
from treerules.model.schema import ZERO, Feature

Row = dict[str, Any]
"""Values by feature name, with None for missing."""


def read_row(
    row: Any,
    features: Sequence[Feature],
    needed: Sequence[Feature] | None = None,
    *,
    needs_names: bool = False,
) -> Row:
    """Reads the `needed` features, or all, as prediction does. A row without names has all, in order."""
    table = as_table(_as_rows(row), features)
    if table.n_rows != 1:
        raise TreeRulesError(f"Expected one row, but the table has {table.n_rows}. Pick one.")
    if needs_names and not table.has_names:
        raise TreeRulesError("This needs a row with names. Give a dict of values by column name.")
    return read_rows(prediction_table(table, features), features if needed is None else needed)[0]


def read_rows(table: Table, features: Sequence[Feature]) -> list[Row]:
    columns = {each.name: _values(each, table.column(each.name)) for each in features}
    return [{name: values[row] for name, values in columns.items()} for row in range(table.n_rows)]


def _as_rows(row: Any) -> Any:
    if _is_table(row):
        return row
    if hasattr(row, "_asdict"):
        return [row._asdict()]
    return [dict(row) if hasattr(row, "keys") and not isinstance(row, Mapping) else row]


def _is_table(given: Any) -> bool:
    """A row holds plain values, and a table holds rows or columns."""
    if is_frame_or_series(given):
        return hasattr(given, "columns")
    parts = given.values() if isinstance(given, Mapping) else given
    if not isinstance(parts, Collection) or not len(parts):
        return False
    return all(isinstance(part, Sized) and not isinstance(part, str | bytes) for part in parts)


def _values(feature: Feature, column: Column) -> list[Any]:
    compared = values_for(feature, column)
    if feature.has_levels:
        known = dict(enumerate(feature.levels))
        return [known.get(code, given) for code, given in zip(compared.tolist(), column.to_list())]
    if feature.kind == "numeric":
        least = ZERO if feature.zero_as_missing else -1  # and NaN is above nothing
        return [float(value) if abs(value) > least else None for value in compared.tolist()]
    return list(compared.tolist())
