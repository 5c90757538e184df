"""Checks exported code against the model, where that code will run."""

import contextlib
import os
from collections.abc import Generator, Mapping
from typing import TYPE_CHECKING, Any

from treerules.errors import Option, TreeRulesError
from treerules.model.scalars import Label
from treerules.verify.report import Report

if TYPE_CHECKING:
    from treerules.model.ensemble import Model
    from treerules.verify.runner import Problem, Question, Run


def verify(
    tree: "Model",
    connection: Any = None,
    *,
    dialect: str | None = None,
    data: Any = None,
    sql: str | None = None,
    output: str = "prediction",
    label: Label | None = None,
    alias: str | None = None,
    columns: Mapping[str, str] | None = None,
    language: str | None = None,
    file: str | os.PathLike[str] | None = None,
) -> Report:
    """Runs a model's SQL, or the given `sql`, on probe rows and compares its answers with the model's.

    With no connection it checks the generated Python, SQLite and DuckDB. With a `language`, or a `file` that
    `to_code` wrote, it builds and runs that code and checks all its functions, unless `output` picks one.
    `data` adds real rows: a table in memory, or a `SqlTable`, whose column types the probes then take. It
    only reads. The other options are those of `to_sql`.
    """
    # `import treerules` loads this module, so the runners and exporters wait until they are needed.
    from treerules.data.tables import prediction_table
    from treerules.database.tables import SqlTable
    from treerules.model.outputs import choose_output
    from treerules.verify.code import run_code
    from treerules.verify.comparison import compared
    from treerules.verify.runner import Question

    choose_output(tree, output, label)
    question = Question(tree, output, label)
    if not isinstance(data, SqlTable | None):
        data = prediction_table(data, tree.features)
    for_sql = {"connection": connection, "dialect": dialect, "sql": sql, "alias": alias, "columns": columns}
    given = [name for name, value in for_sql.items() if value is not None]
    if language is None and file is None:
        has_python = not isinstance(data, SqlTable) and {"alias", "columns"}.issuperset(given)
        runs = _with_sql(question, data, for_sql, has_python=has_python)
    elif given or isinstance(data, SqlTable):
        raise TreeRulesError(
            Option(given[0], bare=True) if given else "A SqlTable",
            " is for checking SQL, but ",
            Option("language" if file is None else "file", bare=True),
            " checks code. Check them one at a time.",
        )
    else:
        runs = run_code(question, data, language, file, whole=output == "prediction")
    with contextlib.closing(runs):
        return compared(question, runs)


def _with_sql(
    question: "Question", data: Any, options: dict[str, Any], *, has_python: bool
) -> Generator["Run | Problem", None, None]:
    from treerules.verify.code import run_code
    from treerules.verify.sql.runner import run_sql

    if has_python:
        yield from run_code(question, data, "python", None, whole=False)
    yield from run_sql(question, data=data, **options)
