"""`treerules verify` and `diff`."""

import contextlib
from typing import Any

import click

import treerules as tr
from treerules.cli.databases import URL_HELP, connected, table_in
from treerules.cli.inputs import load_model, load_tree, rows_of
from treerules.cli.options import read_flags, sql_flags, sql_options
from treerules.cli.output import check_output, form_of, write_text
from treerules.data.tables import Table
from treerules.errors import TreeRulesError
from treerules.export.code.languages import LANGUAGES
from treerules.files.opened import open_rows
from treerules.files.options import ReadOptions
from treerules.files.reading import like_features
from treerules.model.files import as_path
from treerules.model.tree import tested_features

DIFFERENT = 1
_DIFFS: dict[str, Any] = {"text": str, "markdown": tr.Diff.to_markdown, "json": tr.Diff.to_json}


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
@click.option("--label", metavar="CLASS", help="The class whose probability to check.")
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
    if sql is None and form_of(file, {".sql": "sql"}):
        sql, file = file, None
    loaded = load_model(model)
    options = sql_options(loaded, sql=None if sql is None else _sql_in(sql), file=file, **flags)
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


def _sql_in(path: str) -> str:
    try:
        return as_path(path).read_bytes().decode("utf-8-sig")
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
@click.option("--to", "form", type=click.Choice(list(_DIFFS)), help="[default: by the ending of -o]")
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@read_flags
def diff(
    old: str,
    new: str,
    data: str | None,
    form: str | None,
    output: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> int:
    """Show exactly where two trees disagree. Exits 1 if they do."""
    check_output(output, old, new, data)
    a, b = load_tree(old), load_tree(new)
    features = (
        *a.features,
        *b.features,
        *tested_features(a),
        *tested_features(b),
    )  # the last of a name counts
    expected = like_features(list({each.name: each for each in features}.values()))
    with rows_of(None if data is None else open_rows(data, reading, expected)) as rows:
        found = tr.diff(a, b, data=rows, **flags)
    write = _DIFFS[form or form_of(output, {".md": "markdown", ".json": "json"}) or "text"]
    write_text(write(found), output)
    return DIFFERENT if found else 0
