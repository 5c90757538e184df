"""`read`, and a path wherever a table is expected."""

import os
from collections.abc import Sequence

from treerules.data.tables import Columns, Table, as_table
from treerules.files.options import ReadOptions
from treerules.files.source import open_examples, open_rows, with_target
from treerules.model.files import FilePath
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_tree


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
    like: Tree | None = None,
) -> Columns:
    """Reads CSV, TSV, Parquet or JSON Lines as a dict of columns, with None for missing values.

    The `separator`, the `decimal` mark, the lines to `skip` above the header and the `date_format` are taken
    from the file. Where it is ambiguous, the error names the option to give. `encoding` defaults to UTF-8.
    `na` lists more spellings of a missing value. The columns in `text` stay exactly as they are written.
    `like` reads a file for prediction: the tree's columns take its types, and empty rows are kept.
    """
    options = ReadOptions(
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        na=na,
        skip=skip,
        date_format=date_format,
        text=text,
    )
    if like is None:
        return open_examples(path, options).to_columns()
    check_tree(like)
    return open_rows(path, options, with_target(like)).to_columns()


@as_table.register(str)
@as_table.register(os.PathLike)
def _from_path(path: FilePath, features: Sequence[Feature]) -> Table:
    open_file = open_rows if features else open_examples
    return open_file(path, ReadOptions(), features).table()
