"""`treerules export`."""

import functools
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from typing import Any

import click
from attrs import frozen

import treerules as tr
from treerules.cli.databases import name_parts
from treerules.cli.inputs import as_ruled, as_tree, judged_on, load_model
from treerules.cli.messages import flag_for
from treerules.cli.options import (
    as_class,
    as_groups,
    as_pair,
    as_scalar,
    column_flags,
    given,
    member_flag,
    read_flags,
    sql_flags,
    sql_options,
    wording_flags,
)
from treerules.cli.output import check_output, form_of, write_text
from treerules.errors import TreeRulesError, listing
from treerules.export.code.languages import LANGUAGES
from treerules.export.code.source import to_code
from treerules.export.page.document import to_html
from treerules.export.sql.dialects import DIALECTS
from treerules.files.options import ReadOptions
from treerules.model.ensemble import Model
from treerules.model.files import replacing


@frozen
class Form:
    endings: Collection[str]
    takes: Collection[str]  # the flags that mean something to it
    write: Callable[..., str | bytes]  # from a model and those flags
    fitting: Callable[[Model, str], Model] = lambda model, path: model  # refuses a model that it cannot show


def _sql(model: Model, table: str | None = None, **flags: Any) -> str:
    if "dialect" not in flags:
        raise TreeRulesError(f"SQL needs a --dialect. Choose from {listing(DIALECTS, 20)}.")
    if table is None and "query" not in flags:
        for name in sorted(flags.keys() & {"keep", "view", "top", "group"}):
            raise TreeRulesError(
                f"--{name} is for a whole SELECT. Name its table with --table, or give --query."
            )
        return tr.to_sql(model, **sql_options(model, **flags))
    if "alias" in flags:
        raise TreeRulesError("--alias is for an expression in a query of your own. Leave it out, or --table.")
    outputs, view = flags.pop("returns", ()), flags.pop("view", None)
    options = sql_options(model, **flags, view=view and name_parts(view))
    default = options.pop("output", "prediction")
    return tr.to_select(model, table=table and name_parts(table), outputs=outputs or default, **options)


def _code(model: Model, label: str | None = None, group: Sequence[str] = (), **flags: Any) -> str:
    return to_code(model, label=as_class(label, model), groups=as_groups(group), **flags)


def _page(model: Model, segment: Sequence[str] = (), **flags: Any) -> str:
    pairs = (as_pair(text, "--segment", "3=Newcomers") for text in segment)
    names: dict[Any, str] = {as_scalar(rule_id): name for rule_id, name in pairs}
    return to_html(model, names=names, **flags)


def _shown(show: Callable[..., str | bytes]) -> Callable[..., str | bytes]:
    return lambda model, label=None, **flags: show(model, label=as_class(label, model), **flags)


_OF_REASONS = ("label", "top", "group")
_OF_CODE = ("name", "package", "reasons", *_OF_REASONS)
_OF_SELECT = ("table", "query", "keep", "view", *_OF_REASONS)
_OF_SQL = ("dialect", "returns", "alias", "column", "readable", "escape", *_OF_SELECT)
_OF_PAGE = ("data", "label", "title", "segment", "dialect", "target", "weights", "exposure")
_OF_TEXT = ("max_depth", "label", "plain")
_OF_PICTURES = (*_OF_TEXT, "percentages")
_FORMS = {
    **{
        name: Form(language.endings, _OF_CODE, functools.partial(_code, language=name))
        for name, language in LANGUAGES.items()
    },
    "sql": Form([".sql"], _OF_SQL, _sql),
    "html": Form([".html", ".htm"], _OF_PAGE, _shown(_page)),
    "text": Form([".txt"], _OF_TEXT, _shown(tr.to_text), as_ruled),
    "dot": Form([".dot"], _OF_PICTURES, _shown(tr.to_dot), as_tree),
    "svg": Form([".svg"], _OF_PICTURES, _shown(lambda tree, **flags: tr.draw(tree, **flags).svg), as_tree),
    "png": Form([".png"], _OF_PICTURES, _shown(lambda tree, **flags: tr.draw(tree, **flags).png), as_tree),
}


@click.command()
@click.argument("model")
@click.option("--to", "form", type=click.Choice(list(_FORMS)), help="[default: by the ending of -o]")
@click.option("-o", "--output", metavar="FILE", help="[default: standard output]")
@member_flag
@click.option("--name", metavar="NAME", help="Java's class, Go's package, or the prefix of C's names.")
@click.option("--package", metavar="NAME", help="Java's package.")
@click.option("--reasons", is_flag=True, default=None, help="Add contributions and reasons to the code.")
@click.option("--max-depth", type=int, metavar="N", help="Show only the top of a text or a picture.")
@wording_flags
@click.option("--percentages/--no-percentages", default=None, help="In a picture, in place of impurity.")
@sql_flags
@click.option("--table", metavar="[SCHEMA.]NAME", help="Write a whole SELECT from this table.")
@click.option("--query", metavar="SELECT", help="A query, or dbt's {{ ref('name') }}, in place of --table.")
@click.option("--keep", metavar="COLUMN", multiple=True, help="Select this column too, or '*'. Repeatable.")
@click.option("--view", metavar="[SCHEMA.]NAME", help="Write a CREATE VIEW of that SELECT.")
@click.option("--readable", is_flag=True, default=None, help="Leave out the casts that keep SQL exact.")
@click.option("--escape", metavar="LAYER", help="Protect SQL from pyformat, sqlalchemy or jinja.")
@click.option("--data", metavar="FILE", help="Holdout rows, whose totals the page shows.")
@column_flags
@click.option("--title", metavar="TEXT", help="The page's heading.")
@click.option("--segment", metavar="RULE=NAME", multiple=True, help="A rule's name on the page. Repeatable.")
@read_flags
def export(
    model: str, form: str | None, output: str | None, member: int | None, reading: ReadOptions, **flags: Any
) -> None:
    """Write a model as code, SQL, a review page, text or a picture."""
    chosen, data = _FORMS[form := _checked_form(form, output, given(**flags))], flags.pop("data")
    check_output(output, model, data)
    if form == "java" and output is not None and flags["name"] is None:
        flags["name"] = Path(output).stem  # javac wants a class in the file of its name
    loaded = load_model(model, member)
    with judged_on(data, reading, loaded, flags) as options:
        written = chosen.write(chosen.fitting(loaded, model), **options)
    if isinstance(written, str):
        write_text(written, output)
    else:
        with replacing(output or "") as draft:
            draft.write_bytes(written)


def _checked_form(form: str | None, output: str | None, flags: dict[str, Any]) -> str:
    by_ending = form_of(output, {ending: name for name, each in _FORMS.items() for ending in each.endings})
    form = form or by_ending or ("sql" if "dialect" in flags else None)
    if form is None:
        raise TreeRulesError(f"Say what to write with --to: {', '.join(_FORMS)}.")
    if by_ending in ("svg", "png") and form != by_ending:
        raise TreeRulesError(f"The ending of {output!r} is not that of --to {form}. Change one of them.")
    if form == "png" and output is None:
        raise TreeRulesError("A PNG picture needs a file. Name one with -o.")
    for name in sorted(flags.keys() - set(_FORMS[form].takes)):
        owners = " or ".join(other for other, each in _FORMS.items() if name in each.takes)
        why = " Code always holds the whole tree." * (name == "max_depth")
        raise TreeRulesError(f"{flag_for(name)} is for --to {owners}.{why} Leave it out.")
    return form
