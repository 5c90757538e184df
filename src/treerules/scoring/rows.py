"""A user's rows as a model reads them: as a table under its features' names, or as plain values."""

from collections.abc import Collection, Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np

from treerules.data.columns import (
    from_values,
    is_frame_or_series,
)
from treerules.data.features import values_for
from treerules.data.tables import Table, as_table, matched_names, numbered
from treerules.errors import TreeRulesError, listing
from treerules.files.reading import prediction_file
from treerules.model.inputs import without_computed
from treerules.model.schema import Feature
from treerules.scoring.router import prepare
from treerules.scoring.walk import coded_rows

_BLOCK = 10_000

Row = dict[str, Any]
"""Values by feature name, with None for missing."""


def prediction_table(data: Any, features: Sequence[Feature]) -> Table:
    """Rows whose names, if any, include no feature must hold exactly the features, in their order."""
    features = without_computed(features)
    table = as_table(prediction_file(data, features))
    names = [feature.name for feature in features]
    if table.has_names:
        return _under_names_of(table, names)
    if (matched := matched_names(table.fields, names)) is not names:
        return table.renamed(matched)
    if table.n_rows == 0:
        return Table(tuple(names), 0, lambda position: from_values(names[position], []))
    if len(table.names) != len(names):
        raise TreeRulesError(
            f"Rows without names must have the tree's {len(names)} features in order ({listing(names)}), "
            f"but these have {len(table.names)} values. Add or drop columns, or pass a table with names."
        )
    return table.renamed(names)


def _under_names_of(table: Table, features: Sequence[str]) -> Table:
    """LightGBM writes `_` for a space, and scikit-learn takes pandas' labels 0, 1, ... for no names."""
    if not (absent := set(features).difference(table.names)):
        return table
    if table.names == tuple(map(str, range(len(features)))) and tuple(features) == numbered(len(features)):
        return table.renamed(features)
    joined = [name if name in features else name.replace(" ", "_") for name in table.names]
    return table.renamed(
        [new if new in absent and joined.count(new) == 1 else old for old, new in zip(table.names, joined)]
    )


def read_row(
    row: Any,
    features: Sequence[Feature],
    needed: Sequence[Feature] | None = None,
    *,
    needs_names: bool = False,
) -> Row:
    """Reads the `needed` features, or all, as prediction does. A row without names has all, in order."""
    table = as_table(prediction_file(as_rows(row), features))
    if table.n_rows != 1:
        raise TreeRulesError(f"Expected one row, but the table has {table.n_rows}. Pick one.")
    if needs_names and not table.has_names:
        raise TreeRulesError("This needs a row with names. Give a dict of values by column name.")
    return _as_tested(prediction_table(table, features), features if needed is None else needed)


def plain_rows(table: Table, features: Sequence[Feature]) -> Iterator[Row]:
    """What the columns hold, in the types of the features."""
    columns = [table.column(feature.name) for feature in features]
    typed = [values_for(feature, column) for feature, column in zip(features, columns)]
    converters = {"number": float, "boolean": bool}
    for start in range(0, table.n_rows, _BLOCK):
        part = np.arange(start, min(start + _BLOCK, table.n_rows))
        rows: list[Row] = [{} for _ in part]
        for feature, column, values in zip(features, columns, typed):
            convert = converters.get(feature.value_type, lambda value: value)
            cells = column.take(part).to_list() if feature.has_levels else values[part].tolist()
            for row, cell in zip(rows, cells):
                row[feature.name] = None if cell is None or cell != cell else convert(cell)
        yield from rows


def _as_tested(table: Table, features: Sequence[Feature]) -> Row:
    """The inputs of the first row. A known category is spelt as the model spells it."""
    [coded] = coded_rows(prepare(features, table))

    def plain(feature: Feature, value: Any) -> Any:
        if value is None or feature.kind == "numeric":
            return value
        if not feature.has_levels:
            return value.item()
        return (
            feature.levels[int(value)]
            if value < len(feature.levels)
            else table.column(feature.name).to_list()[0]
        )

    return {each.name: plain(each, coded[each.name]) for each in features}


def as_rows(row: Any) -> Any:
    if _is_table(row):
        return row
    if hasattr(row, "_asdict"):
        return [row._asdict()]
    return [dict(row) if hasattr(row, "keys") and not isinstance(row, Mapping) else row]


def _is_table(given: Any) -> bool:
    """A row holds plain values, and a table holds rows or columns."""
    if isinstance(given, Table):
        return True
    if is_frame_or_series(given):
        return hasattr(given, "columns")
    parts = given.values() if isinstance(given, Mapping) else given
    if not isinstance(parts, Collection) or not len(parts):
        return False
    return all(isinstance(part, Sized) and not isinstance(part, str | bytes) for part in parts)
