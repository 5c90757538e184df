"""`treerules fit`."""

import contextlib
import csv
import statistics
from collections.abc import Iterator, Sequence
from typing import Any

import click

import treerules as tr
from treerules.analysis.rule_table import rule_table
from treerules.cli.databases import URL_HELP, connected, table_in, table_of
from treerules.cli.learners import OPTIONS, learner_flags, learner_from
from treerules.cli.messages import naming_lines
from treerules.cli.options import as_labels, as_pair, given, read_flags
from treerules.cli.output import check_output, write_text
from treerules.cli.rule_list import rule_list
from treerules.data.tables import Table
from treerules.database.tables import SqlTable, table_column
from treerules.errors import TreeRulesError
from treerules.files.opened import open_examples
from treerules.files.options import ReadOptions
from treerules.learn.plan import Learner
from treerules.learn.validation import cross_validate
from treerules.regions.wording import counted, show_text
from treerules.scoring.metrics import METRICS, metric_name

_FOLDS = 5
_METRICS = [metric for metrics in METRICS.values() for metric in metrics]


@click.command()
@click.argument("data", required=False)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--output", metavar="FILE", help="Save the model here, as JSON.")
@click.option("--task", type=click.Choice(list(METRICS)), help="[default: by the target's values]")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Do not learn from it. Repeatable.")
@click.option("--categorical", metavar="COLUMN", multiple=True, help="Its numbers are codes. Repeatable.")
@click.option("--ordered", metavar="COLUMN=A,B,C", multiple=True, help="Levels from low to high. Repeatable.")
@click.option("--weights", metavar="COLUMN", help="Each row's weight.")
@click.option("--drop-missing-target", is_flag=True, default=None, help="Leave out rows with no answer.")
@learner_flags
@click.option("--folds", type=int, metavar="N", help=f"For the score; 0 skips it.  [default: {_FOLDS}]")
@click.option("--metric", type=click.Choice(_METRICS), metavar="NAME", help=", ".join(_METRICS) + ".")
@click.option("--threads", type=click.IntRange(1, 1024), metavar="N", help="[default: the cores, up to 4]")
@click.option("--progress/--no-progress", default=None, help="[default: on long fits at a terminal]")
@click.option("--out-of-core", is_flag=True, help="Learn through DuckDB, from a file too large for memory.")
@click.option("--url", metavar="URL", help=f"Learn in a database. {URL_HELP}")
@click.option("--table", metavar="[SCHEMA.]NAME", help="The table or view in that database.")
@click.option("--query", metavar="SELECT", help="A query, in place of --table.")
@read_flags
def fit(
    data: str | None,
    target: str,
    output: str | None,
    algorithm: str | None,
    ordered: tuple[str, ...],
    folds: int | None,
    metric: str | None,
    out_of_core: bool,
    url: str | None,
    table: str | None,
    query: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Learn a tree, and print its rules and its score.

    DATA is a CSV, TSV, Parquet, JSON Lines, xlsx or ARFF file. With no learner flag, the tree is a small
    one, pruned by cross-validation. With any, the others have scikit-learn's defaults, which do not prune:
    add --ccp-alpha cv.
    """
    _check_source(data, url, table, query, reading)
    if folds and (url or out_of_core):
        raise TreeRulesError("Cross-validation needs the table in memory. Leave out --folds.")
    if folds is not None and folds != 0 and folds < 2:
        raise TreeRulesError(f"--folds must be at least 2, or 0 for no score, not {folds}.")
    check_output(output, data, url)
    options = {name: flag for name, flag in given(**flags).items() if name not in OPTIONS}
    of_learner = {name: flag for name, flag in given(**flags).items() if name in OPTIONS}
    with contextlib.ExitStack() as stack:
        rows: Table | SqlTable
        if data is None:
            rows = table_in(stack.enter_context(connected(url or "")), table, query)
        else:
            levelled = {*flags["categorical"], *(flag.partition("=")[0] for flag in ordered)}
            file = open_examples(data, reading, categorical=levelled, progress=flags["progress"])
            stack.enter_context(naming_lines(file))
            if out_of_core and "threads" in options:
                file.raw.workspace.use_threads(options.pop("threads"))
            drops_missing = bool(flags["drop_missing_target"])
            rows = (
                table_of(file, options.pop("ignore", ()), target, drops_missing=drops_missing)
                if out_of_core
                else file.table()
            )
        has_text_classes = "class_weight" in of_learner and _holds_text(rows, target)
        learner = learner_from(algorithm, of_learner, has_text_classes=has_text_classes)
        options["ordered"] = dict(_orders(ordered, rows))
        tree = tr.fit(rows, target, learner, **options)
        metric = metric_name(tree.task, metric)
        if output is not None:
            tr.save(tree, output)
        write_text(f"{rule_list(tree, rule_table(tree))}\n\n{_summary(tree)}")
        if folds != 0:
            write_text(_score(tree, rows, learner, folds, metric, options))
    click.echo(f"Saved {output}" if output else "To keep the model, add -o model.json", err=True)


def _check_source(
    data: str | None, url: str | None, table: str | None, query: str | None, reading: ReadOptions
) -> None:
    if (data is None) == (url is None) or (url is None and (table or query)):
        raise TreeRulesError("Give either a file to learn from, or --url with --table or --query.")
    if url is not None and reading != ReadOptions():
        raise TreeRulesError("A database states its own types. Leave out the flags for reading files.")


def _holds_text(rows: Table | SqlTable, name: str) -> bool:
    column = rows.column(name) if isinstance(rows, Table) else table_column(rows, name, "column")
    return column.content == "text"


def _orders(flags: Sequence[str], rows: Table | SqlTable) -> Iterator[tuple[str, list[Any]]]:
    for flag in flags:
        name, listed = as_pair(flag, "--ordered", "size=S,M,L")
        levels = next(csv.reader(listed.splitlines(), skipinitialspace=True), [])
        yield name, as_labels(levels, are_text=_holds_text(rows, name))


def _summary(tree: tr.Tree) -> str:
    size = f"{counted(tree.n_leaves, 'rule')}, depth {tree.depth}"
    return f"Task: {tree.task} of {show_text(tree.target.name)} ({size})"


def _score(
    tree: tr.Tree,
    rows: Table | SqlTable,
    learner: Learner | None,
    folds: int | None,
    metric: str,
    options: dict[str, Any],
) -> str:
    if isinstance(rows, SqlTable):
        found = tr.score(tree, rows, metric=metric, weights=options.get("weights"))
        return f"Score: {metric} {found:.4g} on the training rows, not cross-validated"
    folds = folds or _FOLDS
    try:
        scores = cross_validate(rows, tree.target.name, learner, folds=folds, metric=metric, **options)
    except TreeRulesError as error:  # such as too few rows, which is no reason to fail a finished tree
        return f"Score: none. {error}"
    mean, spread = statistics.fmean(scores["test_score"]), statistics.stdev(scores["test_score"])
    return f"Score: {metric} {mean:.4g} (sd {spread:.2g}), cross-validated in {folds} folds"
