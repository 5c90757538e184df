"""`treerules rules`, `verify` and `diff`."""

import contextlib
from pathlib import Path
from typing import Any

import click

import treerules as tr
from treerules.analysis import comparison
from treerules.analysis.rule_table import rule_table
from treerules.cli.databases import URL_HELP, connected, table_in
from treerules.cli.messages import naming_lines
from treerules.cli.options import read_flags, sql_flags, sql_options
from treerules.cli.output import write_text
from treerules.cli.rule_list import rule_list
from treerules.data.tables import Table
from treerules.database.tables import SqlTable
from treerules.errors import TreeRulesError
from treerules.files.like import like_features, like_model
from treerules.files.opened import OpenFile, open_examples, open_rows
from treerules.files.options import ReadOptions
from treerules.verify.check import verify as verify_exports

DIFFERENT = 1


def _table(file: OpenFile, stack: contextlib.ExitStack) -> Table:
    stack.enter_context(naming_lines(file))
    return file.table()


@click.command()
@click.argument("model")
@click.option(
    "--data", metavar="FILE", help="Count the rules on these rows, and show the shift from training."
)
@click.option("--target", metavar="COLUMN", help="The answers in that file.  [default: the model's target]")
@click.option("--weights", metavar="COLUMN", help="Each row's weight in that file.")
@read_flags
def rules(
    model: str, data: str | None, target: str | None, weights: str | None, reading: ReadOptions
) -> None:
    """List a model's rules, with their support and quality."""
    if data is None and (target or weights):
        raise TreeRulesError("--target and --weights name columns of a file. Give it with --data.")
    tree = tr.load(model)
    with contextlib.ExitStack() as stack:
        rows = None if data is None else _table(open_examples(data, reading, like_model(tree, target)), stack)
        write_text(rule_list(tree, rule_table(tree, rows, target=target, weights=weights)))


@click.command()
@click.argument("model")
@click.option("--data", metavar="FILE", help="Check these rows too.")
@click.option("--url", metavar="URL", help=f"Where to run the SQL. {URL_HELP}")
@click.option("--table", metavar="[SCHEMA.]NAME", help="Check on this table's column types and rows.")
@click.option("--query", metavar="SELECT", help="A query, in place of --table.")
@click.option("--sql", metavar="FILE", help="Check the expression in this file, in place of a fresh export.")
@sql_flags
@read_flags
def verify(
    model: str,
    data: str | None,
    url: str | None,
    table: str | None,
    query: str | None,
    sql: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> int:
    """Check that the exports give the model's answers. Exits 1 if not."""
    if (table or query) and (data or not url):
        raise TreeRulesError("--table and --query go with --url, in place of --data.")
    tree = tr.load(model)
    options = sql_options(tree, sql=None if sql is None else _sql_in(sql), **flags)
    with contextlib.ExitStack() as stack:
        connection = None if url is None else stack.enter_context(connected(url))
        rows: Table | SqlTable | None = None
        if data is not None:
            rows = _table(open_rows(data, reading, like_features(tree.features)), stack)
        elif table or query:
            rows = table_in(connection, table, query)
        report = verify_exports(tree, connection, data=rows, **options)
    write_text(str(report))
    return 0 if report.ok else DIFFERENT


def _sql_in(path: str) -> str:
    try:
        return Path(path).expanduser().read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise TreeRulesError(f"{path!r} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise TreeRulesError(f"Cannot read {path!r}: {error.strerror}. Check the path.") from error


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--data", metavar="FILE", help="Count how many of these rows would change.")
@click.option(
    "--on", type=click.Choice(["prediction", "probability"]), default="prediction", show_default=True
)
@click.option("--tolerance", type=float, default=0.0, metavar="X", help="Numbers this close count as equal.")
@read_flags
def diff(
    old: str, new: str, data: str | None, on: comparison.On, tolerance: float, reading: ReadOptions
) -> int:
    """Show exactly where two models disagree. Exits 1 if they do."""
    a, b = tr.load(old), tr.load(new)
    with contextlib.ExitStack() as stack:
        rows = (
            None
            if data is None
            else _table(
                open_rows(data, reading, like_features(a.features) | like_features(b.features)), stack
            )
        )
        found = comparison.diff(a, b, data=rows, on=on, tolerance=tolerance)
    write_text(str(found))
    return DIFFERENT if found else 0
