"""`treerules verify` and `diff`."""

import contextlib
from operator import methodcaller
from typing import Any

import click

import treerules as tr
from treerules.cli.databases import URL_HELP, connected, table_in
from treerules.cli.inputs import load_model, read_sql, rows_of
from treerules.cli.options import dialect_flag, read_flags, sql_flags, sql_options
from treerules.cli.output import check_output, form_of, note, write_text
from treerules.data.tables import Table
from treerules.errors import TreeRulesError
from treerules.export.code.languages import LANGUAGES
from treerules.files.opened import open_rows
from treerules.files.options import ReadOptions
from treerules.files.reading import like_features
from treerules.model.tree import tested_features
from treerules.verification.sql.saved import is_sql_file, sql_in
from treerules.words.numbers import show_share

DIFFERENT = 1
_DIFFS: dict[str, Any] = {
    "text": str,
    "markdown": methodcaller("to_markdown"),
    "json": methodcaller("to_json"),
}


@click.command()
@click.argument("model")
@click.option("--data", metavar="FILE", help="Check these rows too.")
@click.option(
    "--language", type=click.Choice(list(LANGUAGES)), help="Build and run the code in this language."
)
@click.option("--file", metavar="FILE", help="Check this saved code or SQL, in place of a fresh export.")
@click.option("--url", metavar="URL", help=f"Where to run the SQL. {URL_HELP}")
@click.option("--table", metavar="[SCHEMA.]NAME", help="Check on this table's column types and rows.")
@click.option("--query", metavar="SELECT", help="A query, in place of --table.")
@click.option("--sql", metavar="FILE", help="The same as --file, for SQL under any name.")
@click.option("--label", metavar="CLASS", help="The class whose probability or reasons to check.")
@sql_flags
@read_flags
def verify(
    model: str,
    data: str | None,
    file: str | None,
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
    loaded = load_model(model)
    options = sql_options(loaded, sql=None if sql is None else sql_in(sql), file=file, **flags)
    with contextlib.ExitStack() as stack:
        connection = None if url is None else stack.enter_context(connected(url))
        rows: Table | tr.SqlTable | None = None
        if data is not None:
            rows = stack.enter_context(rows_of(open_rows(data, reading, like_features(loaded.features))))
        elif table or query:
            rows = table_in(connection, table, query)
        report = tr.verify(loaded, connection, data=rows, **options)
    write_text(str(report))
    return 0 if report.ok else DIFFERENT


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--data", metavar="FILE", help="Count how many of these rows would change.")
@click.option(
    "--on", type=click.Choice(["prediction", "probability"]), default="prediction", show_default=True
)
@click.option("--tolerance", type=float, default=0.0, metavar="X", help="Numbers this close count as equal.")
@click.option(
    "--max-share", type=click.FloatRange(0, 1), metavar="X", help="Accept a change in this share of --data."
)
@dialect_flag
@click.option("--to", "form", type=click.Choice(list(_DIFFS)), help="[default: by the ending of -o]")
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@read_flags
def diff(
    old: str,
    new: str,
    data: str | None,
    max_share: float | None,
    dialect: str | None,
    form: str | None,
    output: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> int:
    """Show where two models disagree. Exits 1 if they do.

    Two trees are compared exactly, and either may be a .sql file with a CASE expression. Any other two models
    are compared on the rows of --data.
    """
    check_output(output, old, new, data)
    a, b = _pair(old, new, dialect)
    are_trees = isinstance(a, tr.Tree) and isinstance(b, tr.Tree)
    if data is None and (max_share is not None or not are_trees):
        what = "--max-share counts" if are_trees else "An ensemble is compared on"
        raise TreeRulesError(f"{what} the rows of a file. Give it with --data.")
    form = form or form_of(output, {".md": "markdown", ".json": "json"}) or "text"
    tested = (*tested_features(a), *tested_features(b))
    is_exact = are_trees and not (data and any(each.is_computed for each in tested))
    if not is_exact and flags["on"] != "prediction":
        raise TreeRulesError("These models are compared on their predictions. Leave out --on.")
    features = {each.name: each for each in (*a.features, *b.features, *tested)}  # the last of a name counts
    expected = like_features(list(features.values()))
    with rows_of(None if data is None else open_rows(data, reading, expected)) as rows:
        found: Any = (
            tr.diff(a, b, data=rows, **flags)
            if is_exact
            else tr.compare(a, b, rows, tolerance=flags["tolerance"])
        )
    write_text(_DIFFS[form](found), output)
    if max_share is None:
        return DIFFERENT if (found if is_exact else found.share) else 0
    verdict = "more than" if found.share > max_share else "within"
    note(f"{show_share(found.share)} of the rows change, which is {verdict} --max-share {max_share:g}.")
    return DIFFERENT if found.share > max_share else 0


def _pair(old: str, new: str, dialect: str | None) -> list[Any]:
    """SQL takes its types from a saved model, and only the spelling of its names from other SQL."""
    saved = {path: load_model(path) for path in (old, new) if not is_sql_file(path)}
    if not saved:
        first = read_sql(old, dialect, None)
        untyped = [tr.Feature(each.name, "categorical") for each in first.features]
        return [first, read_sql(new, dialect, untyped)]
    [like, *_] = saved.values()
    return [saved.get(path) or read_sql(path, dialect, like) for path in (old, new)]
