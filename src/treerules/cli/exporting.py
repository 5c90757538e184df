"""`treerules export`."""

from pathlib import Path
from typing import Any

import click

import treerules as tr
from treerules.cli.options import given, sql_flags, sql_options
from treerules.cli.output import check_output, write_text
from treerules.errors import TreeRulesError, listing
from treerules.export.graph.drawing import draw
from treerules.export.sql.dialects import DIALECTS
from treerules.model.files import replacing

_FORMS = {".py": "python", ".sql": "sql", ".dot": "dot", ".txt": "text", ".svg": "svg", ".png": "png"}


@click.command()
@click.argument("model")
@click.option("--to", "form", type=click.Choice(list(_FORMS.values())), help="[default: by the ending of -o]")
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@click.option("--max-depth", type=int, metavar="N", help="Show only the top of a text or a picture.")
@sql_flags
@click.option("--readable", is_flag=True, default=None, help="Leave out the casts that keep SQL exact.")
@click.option("--escape", metavar="LAYER", help="Protect SQL from pyformat, sqlalchemy or jinja.")
def export(model: str, form: str | None, output: str | None, max_depth: int | None, **sql: Any) -> None:
    """Write a model as Python, SQL, DOT, text or a picture."""
    form = form or _FORMS.get(Path(output or "").suffix.lower()) or ("sql" if sql["dialect"] else None)
    if form is None:
        raise TreeRulesError(f"Say what to write with --to: {', '.join(_FORMS.values())}.")
    if _FORMS.get(Path(output or "").suffix.lower(), form) not in (form, "text"):
        raise TreeRulesError(f"The ending of {output!r} is not that of --to {form}. Change one of them.")
    if form != "sql" and given(**sql):
        raise TreeRulesError(f"--{min(given(**sql))} is for --to sql. Leave it out.")
    if form == "sql" and sql["dialect"] is None:
        raise TreeRulesError(f"SQL needs a --dialect. Choose from {listing(DIALECTS, 20)}.")
    if form in ("sql", "python") and max_depth is not None:
        raise TreeRulesError("--max-depth is for text and pictures. Code always holds the whole tree.")
    check_output(output, model)
    tree = tr.load(model)
    if form == "png":
        _write_png(draw(tree, max_depth=max_depth).png, output)
    elif form == "svg":
        write_text(draw(tree, max_depth=max_depth).svg, output)
    elif form == "sql":
        write_text(tr.to_sql(tree, **sql_options(tree, **sql)), output)
    elif form == "python":
        write_text(tr.to_python(tree), output)
    else:
        write_text((tr.to_dot if form == "dot" else tr.to_text)(tree, max_depth=max_depth), output)


def _write_png(picture: bytes, output: str | None) -> None:
    if output is None:
        raise TreeRulesError("A PNG picture needs a file. Name one with -o.")
    with replacing(output) as draft:
        draft.write_bytes(picture)
