"""`read`, and a path wherever a table is expected."""

import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from toolz import unique

from treerules.data.tables import Columns, Table
from treerules.files.opened import open_examples, open_rows
from treerules.files.options import Expected, ReadOptions
from treerules.model.ensemble import Model
from treerules.model.files import FilePath
from treerules.model.inputs import columns_of, without_computed
from treerules.model.schema import Feature
from treerules.model.tree import check_model


def read(
    path: FilePath,
    *,
    encoding: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    na: str | Sequence[str] | None = None,
    skip: int | None = None,
    date_format: str | None = None,
    text: str | Sequence[str] | None = None,
    like: Model | None = None,
    header: bool = True,
    header_lines: int | None = None,
    sheet: str | int | None = None,
    progress: bool | None = None,
) -> Columns:
    """Reads CSV, TSV, Parquet, JSON Lines, xlsx or ARFF as a dict of columns, with None for missing values.

    The `separator`, the `decimal` mark, the lines to `skip` above the header and the `date_format` are taken
    from the file. Where it is ambiguous, the error names the option to give. `encoding` defaults to UTF-8.
    `na` lists more spellings of a missing value. The columns in `text` stay exactly as they are written.
    With `header=False` the columns are `column_1`, `column_2` and so on. Of several
    `header_lines`, the first has the names. `sheet` is a workbook's sheet, by
    name or by position from 0. `like` reads a file for prediction: the model's columns take its types, and
    empty rows are kept. `progress` defaults to a bar on long reads at a terminal.
    """
    options = ReadOptions(
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        na=na,
        skip=skip,
        date_format=date_format,
        text=text,
        header=header,
        header_lines=header_lines,
        sheet=sheet,
    )
    if like is None:
        return open_examples(path, options, progress=progress).to_columns()
    check_model(like)
    return open_rows(path, options, like_model(like), progress=progress).to_columns()


def training_file(data: Any, categorical: Collection[str] = ()) -> Any:
    """The table at a path, or any other data as it is.

    A column in `categorical` is text unless it holds only numbers or only booleans.
    """
    if not isinstance(data, str | os.PathLike):
        return data
    return open_examples(data, ReadOptions(), categorical=categorical).table()


def prediction_file(data: Any, features: Sequence[Feature]) -> Any:
    """The table at a path, with the types of the features; or any other data as it is."""
    if not isinstance(data, str | os.PathLike) or not features:
        return training_file(data)
    return open_rows(data, ReadOptions(), like_features(features)).table()


def labelled_file(
    path: FilePath, model: Model, target: object = None, columns: Mapping[str, str] | None = None
) -> Table:
    """A file to judge a model by. `columns` gives the file's names for any of the model's that differ."""
    expected = like_model(model, target if isinstance(target, str) else None)
    renamed = {(columns or {}).get(name, name): each for name, each in expected.items()}
    return open_examples(path, ReadOptions(), renamed).table()


def like_features(features: Sequence[Feature], *, in_order: bool = True) -> dict[str, Expected]:
    """`in_order` says that these are all of a model's features, as a file with no header would have them."""
    return {
        feature.name: Expected(
            feature.value_type,
            tuple(level for level in feature.levels if isinstance(level, str)),
            position if in_order else None,
            bool(feature.had_missing),
            takes_markers=feature.had_unlisted and feature.had_missing is None,  # as rules read from SQL have
        )
        for position, feature in enumerate(
            unique([*without_computed(features), *columns_of(features)], key=lambda each: each.name)
        )
    }


def like_model(model: Model, target: str | None = None) -> dict[str, Expected]:
    """The features, and the column of answers."""
    labels = tuple(label for label in model.classes if isinstance(label, str))
    are_booleans = any(isinstance(label, bool) for label in model.classes)
    answers = Expected("text" if labels else "boolean" if are_booleans else "number", labels)
    return {target or model.target.name: answers} | like_features(model.features)
