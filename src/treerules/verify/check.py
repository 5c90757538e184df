"""Checks exported code against the tree, where that code will run."""

import contextlib
import itertools
from collections.abc import Mapping
from typing import Any

from treerules.model.scalars import Label
from treerules.model.tree import Tree, check_tree
from treerules.verify.report import Report


def verify(
    tree: Tree,
    connection: Any = None,
    *,
    dialect: str | None = None,
    data: Any = None,
    sql: str | None = None,
    output: str = "prediction",
    label: Label | None = None,
    alias: str | None = None,
    columns: Mapping[str, str] | None = None,
) -> Report:
    """Runs the tree's SQL, or the expression `sql`, on probe rows and compares its answers with the tree's.

    With no connection it checks the generated Python, SQLite and DuckDB. `data` adds real rows: a table in
    memory, or a `SqlTable`, whose column types the probes then take. It only reads. The other options are
    those of `to_sql`.
    """
    # `import treerules` loads this module, so the runners and exporters wait until here.
    from treerules.data.tables import prediction_table
    from treerules.database.tables import SqlTable
    from treerules.verify.comparison import compared
    from treerules.verify.databases import run_sql
    from treerules.verify.python import run_python
    from treerules.verify.runner import Question

    check_tree(tree)
    question = Question(tree, output, label)
    if not isinstance(data, SqlTable | None):
        data = prediction_table(data, tree.features)
    is_open = connection is None and dialect is None and sql is None and not isinstance(data, SqlTable)
    runs = run_sql(question, connection, dialect=dialect, data=data, sql=sql, alias=alias, columns=columns)
    with contextlib.closing(runs):
        return compared(question, itertools.chain(run_python(question, data) if is_open else [], runs))
