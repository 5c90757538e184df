"""`treerules rules` and `recount`."""

from typing import Any

import click

import treerules as tr
from treerules.analysis.footnotes import footnotes
from treerules.cli.inputs import as_ruled, judged_on, load_model, load_tree
from treerules.cli.listing import aligned, model_listing, rule_list
from treerules.cli.options import (
    as_class,
    column_flags,
    member_flag,
    raw_flag,
    read_flags,
    wording_flags,
)
from treerules.cli.output import (
    check_output,
    check_saved_model,
    form_of,
    note_escapes,
    note_saving,
    text_output,
    write_text,
)
from treerules.errors import TreeRulesError
from treerules.files.options import ReadOptions
from treerules.files.sheets import write_workbook
from treerules.files.writing import write_columns
from treerules.model.files import replacing
from treerules.words.branches import MOST_CATEGORIES

_NOT_WRITTEN = (".xls", ".tsv", ".parquet", ".json", ".jsonl", ".html")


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
@click.option(
    "--to", "form", type=click.Choice(["text", "csv", "xlsx"]), help="[default: by the ending of -o]"
)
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
    """List the rules of a tree or a scorecard, with their support and quality."""
    check_output(output, model, data)
    if form is None and (ending := form_of(output, {ending: ending for ending in _NOT_WRITTEN})):
        raise TreeRulesError(f"Rules are not written as {ending}. Use .xlsx, .csv or .txt.")
    form = form or form_of(output, {".csv": "csv", ".xlsx": "xlsx"}) or "text"
    if form == "xlsx" and output is None:
        raise TreeRulesError("A workbook needs a file. Name one with -o.")
    ruled: Any = as_ruled(load_model(model, member), model)
    # CSV is mostly read by programs, which need conditions that hold for every row.
    wording: dict[str, Any] = {
        "label": as_class(label, ruled),
        "plain": form != "csv" if plain is None else plain,
    }
    with judged_on(data, reading, ruled, flags) as options:
        most = MOST_CATEGORIES if form == "text" and not whole else None
        table = tr.rule_table(ruled, max_categories=most, **wording, **options)
    is_tree = isinstance(ruled, tr.Tree)
    notes = footnotes(ruled, plain=wording["plain"]) if is_tree else tr.rules(ruled, **wording).footnotes
    if form == "text":
        write_text(
            rule_list(ruled, table, **wording) if is_tree else "\n".join([aligned(table), *notes]), output
        )
    elif form == "xlsx":
        rows = [*zip(*table.values()), *([[]] if notes else []), *([each] for each in notes)]
        with replacing(output or "") as draft:
            write_workbook(list(table), rows, len(rows), draft)
    else:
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
    check_saved_model(output, model, data)
    tree = load_tree(model)
    with judged_on(data, reading, tree, flags) as options:
        fresh = tr.recount(tree, **options)
    listing = model_listing(fresh, as_class(label, fresh), plain)
    if output is not None:
        tr.save(fresh, output)
    write_text(listing)
    note_saving(output)
