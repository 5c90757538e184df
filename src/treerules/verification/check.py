"""Checks exported code against the model, where that code will run."""

import contextlib
import functools
import os
from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from typing import Any

from treerules.analysis.explanation.paths import explained_labels
from treerules.analysis.explanation.ranking import ReasonGroups, ranking_of
from treerules.analysis.explanation.shapley import contributions
from treerules.analysis.rules import rules
from treerules.database.sql_table import SqlTable
from treerules.errors import Option, TreeRulesError, check_choice
from treerules.model.ensemble import Model
from treerules.model.outputs import ALL_OUTPUTS, REASONS, choose_output
from treerules.model.scalars import Label
from treerules.model.tree import Tree
from treerules.scoring.predict import grouped
from treerules.scoring.rows import prediction_table
from treerules.verification.code import run_code
from treerules.verification.explanations import judged
from treerules.verification.report import MOST_KEPT, Mismatch, Report
from treerules.verification.runner import Problem, Question, Run
from treerules.verification.sql.runner import run_sql
from treerules.verification.sql.saved import header_report, is_sql_file, sql_in


def verify(
    tree: "Model",
    connection: Any = None,
    *,
    dialect: str | None = None,
    data: Any = None,
    sql: str | None = None,
    output: str = "prediction",
    label: Label | None = None,
    top: int | None = None,
    groups: ReasonGroups | None = None,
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

    A `file` that ends in .sql is read as `sql`. Where no engine can run it, only its header is checked.
    `output` may also be "contributions" or "reasons", with the `label`, `top` and `groups` of `reasons`.
    """
    check_choice("output", output, ALL_OUTPUTS)
    if language is None and sql is None and file is not None and is_sql_file(file):
        sql, file = sql_in(file), None
    if connection is None and data is None and (report := header_report(tree, sql, dialect)) is not None:
        return report
    of_reasons: dict[str, Any] = {"label": label, "top": top, "groups": groups}
    stated = {name: value for name, value in of_reasons.items() if value is not None}
    if sql is not None and output == "prediction" and stated.keys() - {"label"}:
        output = REASONS.name  # the label is then theirs, and a statement's other columns are checked anyway
    question = Question(tree, output, **stated)
    _check_question(question, stated, is_file=file is not None, is_sql=sql is not None)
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
        runs = run_code(question, data, language, file, whole=output == "prediction", stated=stated)
    with contextlib.closing(runs):
        return compared(question, runs)


def _check_question(question: Question, stated: Mapping[str, Any], *, is_file: bool, is_sql: bool) -> None:
    """Given code may hold reasons beside the output that is asked for."""
    ranking_of(question.model, None, question.top, question.groups)
    if question.is_explanation or (is_file and question.output == "prediction"):
        explained_labels(question.model, question.label)
    else:
        choose_output(question.model, question.output, question.label)
    for name in (
        stated.keys() - {"label"} if question.output != REASONS.name and not (is_file or is_sql) else ()
    ):
        raise TreeRulesError(
            Option(name, bare=True), " is for ", Option("output", "reasons"), ". Add that, or leave it out."
        )


def _with_sql(
    question: "Question", data: Any, options: dict[str, Any], *, has_python: bool
) -> Generator["Run | Problem", None, None]:

    if has_python:
        yield from run_code(question, data, "python", None, whole=False)
    yield from run_sql(question, data=data, **options)


def compared(question: Question, runs: Iterable[Run | Problem]) -> Report:
    engines: dict[str, None] = {}
    checked = failed = 0
    kept: list[Mismatch] = []
    problems: list[str] = []
    for run in runs:
        if isinstance(run, Problem):
            problems.append(run.text)
            continue
        engines[run.engine] = None
        checked += len(run.rows)
        found = list(mismatches(run.question or question, run))
        failed += len(found)
        kept += found[: MOST_KEPT - len(kept)]
    return Report(tuple(engines), checked, failed, tuple(kept), tuple(dict.fromkeys(problems)))


def mismatches(question: Question, run: Run, tolerance: float = 0) -> Iterator[Mismatch]:
    """For each row, the first output that differs."""
    model = question.model
    table = prediction_table(list(run.rows), model.features).remembering()
    groups = grouped(model, table)
    parts = functools.cache(lambda label: contributions(model, table, label=label, progress=False))

    def verdicts(asked: Question, given: Sequence[Any]) -> list[tuple[Any, bool]]:
        if asked.is_explanation:
            return list(judged(asked, parts(asked.label), given, tolerance))
        return [(own, asked.agrees(own, each, tolerance)) for own, each in zip(asked.answers(groups), given)]

    outputs = [(each, verdicts(each, given), given) for each, given in [(question, run.answers), *run.also]]
    for at, row in enumerate(run.rows):
        for asked, found, actual in outputs:
            expected, agrees = found[at]
            if not agrees:
                position = run.positions[at] if run.source == "data" and run.positions else None
                rule = rules(model)[groups.of_row[at]] if isinstance(model, Tree) else None
                yield Mismatch(
                    run.engine, run.source, row, expected, actual[at], rule, position, asked.output
                )
                break
