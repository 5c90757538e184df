"""`read`, and a path wherever a table is expected."""

from collections.abc import Collection, Mapping, Sequence

from treerules.data.tables import Columns, Table
from treerules.files.like import like_features, like_model
from treerules.files.opened import open_examples, open_rows
from treerules.files.options import ReadOptions
from treerules.model.ensemble import Model
from treerules.model.files import FilePath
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


def training_file(path: FilePath, categorical: Collection[str] = ()) -> Table:
    """A column in `categorical` is text unless it holds only numbers or only booleans."""
    return open_examples(path, ReadOptions(), categorical=categorical).table()


def prediction_file(path: FilePath, features: Sequence[Feature]) -> Table:
    return open_rows(path, ReadOptions(), like_features(features)).table()


def labelled_file(
    path: FilePath, model: Model, target: object = None, columns: Mapping[str, str] | None = None
) -> Table:
    """A file to judge a model by. `columns` gives the file's names for any of the model's that differ."""
    expected = like_model(model, target if isinstance(target, str) else None)
    renamed = {(columns or {}).get(name, name): each for name, each in expected.items()}
    return open_examples(path, ReadOptions(), renamed).table()
