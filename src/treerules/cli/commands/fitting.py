"""`treerules fit`."""

import contextlib
import functools
from collections.abc import Iterator, Sequence
from typing import Any

import click

import treerules as tr
from treerules.cli.databases import URL_HELP, connected, table_in, table_of
from treerules.cli.holdout import Holdout
from treerules.cli.inputs import load_tree
from treerules.cli.learners import OPTIONS, learner_flags, learner_from
from treerules.cli.listing import aligned, model_listing
from treerules.cli.messages import naming_lines
from treerules.cli.options import (
    as_class,
    as_formulas,
    as_labels,
    as_pair,
    derived_flag,
    given,
    items_in,
    read_flags,
    wording_flags,
)
from treerules.cli.output import check_output, check_saved_model, is_same_file, note, note_saving, write_text
from treerules.cli.scores import FOLDS, METRIC_NAMES, figures_on, score_lines
from treerules.data.tables import Table
from treerules.database.sql_table import SqlTable
from treerules.database.tables import table_column
from treerules.errors import TreeRulesError
from treerules.files.opened import OpenFile, open_examples
from treerules.files.options import ReadOptions
from treerules.files.reading import like_features
from treerules.learn.levels import with_spellings
from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.model.tree import tested_features
from treerules.scoring.metrics import METRICS, metric_name
from treerules.words.numbers import counted

_MANY_RULES = 30
_LIMITS = {"ccp_alpha", "max_depth", "max_leaf_nodes", "min_impurity_decrease"}


@click.command()
@click.argument("data", required=False)
@click.option("--target", required=True, metavar="COLUMN", help="The column to predict.")
@click.option("-o", "--output", metavar="FILE", help="Save the model here, as JSON.")
@click.option("--task", type=click.Choice(list(METRICS)), help="[default: by the target's values]")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Do not learn from it. Repeatable.")
@click.option("--categorical", metavar="COLUMN", multiple=True, help="Its numbers are codes. Repeatable.")
@click.option("--ordered", metavar="COLUMN=A,B,C", multiple=True, help="Levels from low to high. Repeatable.")
@click.option("--weights", metavar="COLUMN", help="Each row's weight.")
@click.option("--exposure", metavar="COLUMN", help="Learn the rate of the target's events per unit of this.")
@click.option("--start", metavar="MODEL", help="Keep this tree's tests, and grow on from its leaves.")
@click.option("--drop-missing-target", is_flag=True, default=None, help="Leave out rows with no answer.")
@derived_flag
@learner_flags
@wording_flags
@click.option("--cutoff", type=float, metavar="X", help="Answer --label from this probability up.")
@click.option(
    "--holdout", metavar="SHARE|FILE", help="Judge the model on a share of the rows, or on this file."
)
@click.option("--page", metavar="FILE", help="Write the review page here, with the holdout's figures.")
@click.option("--folds", type=int, metavar="N", help=f"For the score; 0 skips it.  [default: {FOLDS}]")
@click.option("--metric", type=click.Choice(METRIC_NAMES), metavar="NAME", help=", ".join(METRIC_NAMES) + ".")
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
    start: str | None,
    plain: bool | None,
    cutoff: float | None,
    holdout: str | None,
    page: str | None,
    folds: int | None,
    metric: str | None,
    out_of_core: bool,
    url: str | None,
    table: str | None,
    query: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Learn a model, and print its rules and its score.

    DATA is a CSV, TSV, Parquet, JSON Lines, xlsx or ARFF file. With no learner flag, the tree is a small
    one, pruned by cross-validation. Any learner flag, even --monotone, turns that pruning off, since the
    others then have scikit-learn's defaults: add --ccp-alpha cv.
    """
    _check_source(data, url, table, query, reading)
    if folds and (url or out_of_core):
        raise TreeRulesError("Cross-validation needs the table in memory. Leave out --folds.")
    if folds is not None and folds != 0 and folds < 2:
        raise TreeRulesError(f"--folds must be at least 2, or 0 for no score, not {folds}.")
    if cutoff is not None and flags["label"] is None:
        raise TreeRulesError("--cutoff needs the class that it is for. Name it with --label.")
    if is_same_file(holdout, data):
        raise TreeRulesError(
            "A holdout has rows that the model does not learn from. Give it another file, or a share."
        )
    check_saved_model(output, data, url, start, holdout)
    check_output(page, data, url, start, holdout, output)
    flags = given(
        **flags | {"derived": as_formulas(flags["derived"])},
        start=None if start is None else load_tree(start),
    )
    options = {name: flag for name, flag in flags.items() if name not in OPTIONS}
    with contextlib.ExitStack() as stack:
        file = None if data is None else _opened(data, reading, options)
        held = None if holdout is None else Holdout.of(holdout, None if out_of_core else file, target)
        with naming_lines(file, held.training_rows if held else None) if file else contextlib.nullcontext():
            if file is None:
                rows: Table | SqlTable = table_in(stack.enter_context(connected(url or "")), table, query)
            elif out_of_core:
                rows = _in_duckdb(file, target, options)
            else:
                rows = (
                    file.table()
                    if held is None or held.training_rows is None
                    else file.table().take(held.training_rows)
                )
            learner = learner_from(algorithm, flags, functools.partial(_holds_text, rows, target))
            options["ordered"] = dict(_orders(options.get("ordered", ()), rows))
            model: Any = tr.fit(rows, target, learner, **options)
            if file and out_of_core:
                texts = (each.name for each in tested_features(model) if each.value_type == "text")
                model = with_spellings(model, {name: file.converter.spellings(name) for name in texts})
            metric, label = metric_name(model.task, metric, model), as_class(flags.get("label"), model)

            def decide(fitted: Any) -> Any:
                return fitted if cutoff is None or label is None else tr.with_cutoff(fitted, label, cutoff)

            model = decide(model)
            lines = [model_listing(model, label, plain)]
            if folds or (folds is None and held is None):
                lines.append(
                    score_lines(model, rows, learner, metric, label, folds or FOLDS, options, decide)
                )
        drops_missing = "drop_missing_target" in options
        with held.opened(file, reading, model, drops_missing) if held else contextlib.nullcontext() as unseen:
            judged = given(data=unseen, weights=options.get("weights")) if held else {}
            if held:
                model, report = _with_holdout(model, metric, label, plain, judged)
                lines += report
            review = None if page is None else tr.to_html(model, label=label, **judged)
    if output is not None:
        tr.save(model, output)
    if review is not None:
        write_text(review, page)
    write_text("\n".join(lines))
    if model.n_leaves > _MANY_RULES and learner and not algorithm and _LIMITS.isdisjoint(flags):
        note("A learner flag turns the default pruning off. For a smaller tree, add --ccp-alpha cv.")
    note_saving(output)


def _with_holdout(
    model: Any, metric: str, label: Label | None, plain: bool | None, judged: dict[str, Any]
) -> tuple[Model, list[str]]:
    """The model with the holdout's scores in its notes, where any page will show them; and what to print."""
    figures = figures_on(model, [metric], label, judged) | figures_on(model, [], label, judged)
    scores = ", ".join(f"{name} {figure:.4g}" for name, figure in figures.items())
    line = f"Holdout: {scores}, on {counted(judged['data'].n_rows, 'row')} that the model did not learn from"
    # Notes outlive an edit, so this one says which model was judged.
    model = tr.with_notes(model, f"{line} (as first fitted, with the fingerprint {tr.fingerprint(model)})")
    if not isinstance(model, tr.Tree):
        return model, [line]
    wording: dict[str, Any] = {"label": label, "plain": plain is not False}
    table = tr.rule_table(model, **judged, **wording)
    by_rule = aligned(
        {name: values for name, values in table.items() if name not in ("conditions", "prediction")}
    )
    return model, [line, "", "The rules on the holdout:", by_rule]


def _check_source(
    data: str | None, url: str | None, table: str | None, query: str | None, reading: ReadOptions
) -> None:
    if (data is None) == (url is None) or (url is None and (table or query)):
        raise TreeRulesError("Give either a file to learn from, or --url with --table or --query.")
    if url is not None and reading != ReadOptions():
        raise TreeRulesError("A database states its own types. Leave out the flags for reading files.")


def _opened(path: str, reading: ReadOptions, options: dict[str, Any]) -> OpenFile:
    levelled = {
        *options.get("categorical", ()),
        *(each.partition("=")[0] for each in options.get("ordered", ())),
    }
    expected = like_features(tested_features(options["start"]) if "start" in options else (), in_order=False)
    return open_examples(path, reading, expected, categorical=levelled, progress=options.get("progress"))


def _in_duckdb(file: OpenFile, target: str, options: dict[str, Any]) -> SqlTable:
    """Takes out of `options` those that it applies itself."""
    if "threads" in options:
        file.raw.workspace.use_threads(options.pop("threads"))
    return table_of(file, options.pop("ignore", ()), target, drops_missing="drop_missing_target" in options)


def _holds_text(rows: Table | SqlTable, name: str) -> bool:
    column = rows.column(name) if isinstance(rows, Table) else table_column(rows, name, "column")
    return column.content == "text"


def _orders(flags: Sequence[str], rows: Table | SqlTable) -> Iterator[tuple[str, list[Any]]]:
    for flag in flags:
        name, listed = as_pair(flag, "--ordered", "size=S,M,L")
        yield name, as_labels(items_in(listed), are_text=_holds_text(rows, name))
