"""`treerules rules` and `recount`."""

from typing import Any

import click

import treerules as tr
from treerules.cli.inputs import as_tree, judged_on, load_model, load_tree
from treerules.cli.listing import model_listing, rule_list
from treerules.cli.options import (
    as_class,
    column_flags,
    member_flag,
    raw_flag,
    read_flags,
    wording_flags,
)
from treerules.cli.output import check_output, form_of, note_escapes, note_saving, text_output, write_text
from treerules.errors import TreeRulesError
from treerules.files.options import ReadOptions
from treerules.files.writing import write_columns
from treerules.words.branches import MOST_CATEGORIES

_NOT_WRITTEN = (".xlsx", ".tsv", ".parquet", ".json", ".jsonl", ".html")


@click.command()
@click.argument("model")
@click.option(
    "--data", metavar="FILE", help="Count the rules on these rows, and show the shift from training."
)
@column_flags
@click.option(
    "--quantiles", type=float, metavar="X", multiple=True, help="Of the target, such as 0.5. Repeatable."
)
@wording_flags
@click.option("--whole", is_flag=True, help="Do not shorten long lists of categories. CSV never does.")
@member_flag
@click.option("--to", "form", type=click.Choice(["text", "csv"]), help="[default: by the ending of -o]")
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@raw_flag
@read_flags
def rules(
    model: str,
    data: str | None,
    label: str | None,
    plain: bool | None,
    whole: bool,
    member: int | None,
    form: str | None,
    output: str | None,
    raw: bool,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """List a tree's rules, with their support and quality."""
    check_output(output, model, data)
    if form is None and (ending := form_of(output, {ending: ending for ending in _NOT_WRITTEN})):
        raise TreeRulesError(
            f"Rules are not written as {ending}. Use .csv, which a spreadsheet opens, or .txt."
        )
    is_csv = (form or form_of(output, {".csv": "csv"})) == "csv"
    tree = as_tree(load_model(model, member), model)
    wording: dict[str, Any] = {"label": as_class(label, tree), "plain": bool(plain)}
    with judged_on(data, reading, tree, flags) as options:
        most = None if whole or is_csv else MOST_CATEGORIES
        table = tr.rule_table(tree, max_categories=most, **wording, **options)
    if not is_csv:
        write_text(rule_list(tree, table, **wording), output)
        return
    with text_output(output) as lines:
        n_escaped = write_columns(table, lines, escapes=not raw)
    note_escapes(n_escaped)


@click.command()
@click.argument("model")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="Save the recounted tree here, as JSON.")
@click.option("--relabel", is_flag=True, help="Give each leaf the answer of its new rows too.")
@column_flags
@wording_flags
@read_flags
def recount(
    model: str,
    data: str,
    output: str | None,
    label: str | None,
    plain: bool | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Keep a tree's tests, and take its figures from the rows of a file."""
    check_output(output, model, data)
    tree = load_tree(model)
    with judged_on(data, reading, tree, flags) as options:
        fresh = tr.recount(tree, **options)
    listing = model_listing(fresh, as_class(label, fresh), bool(plain))
    if output is not None:
        tr.save(fresh, output)
    write_text(listing)
    note_saving(output)
