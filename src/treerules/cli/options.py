"""Flags that several commands share, and values that are typed as text."""

import contextlib
import csv
import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import click

from treerules.errors import TreeRulesError
from treerules.export.sql.dialects import DIALECTS
from treerules.files.options import ReadOptions
from treerules.model.ensemble import Model
from treerules.model.outputs import ALL_OUTPUTS
from treerules.model.scalars import Label

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]


def together(*options: Decorator) -> Decorator:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def given(**values: Any) -> dict[str, Any]:
    """The flags that were typed, so that the library's defaults hold for the others."""
    return {name: value for name, value in values.items() if value is not None and value != ()}


def as_scalar(text: str) -> Label:
    """A number or a boolean, if the text spells one."""
    for number in (int, float):
        with contextlib.suppress(ValueError):
            return number(text)
    return {"true": True, "false": False}.get(text.lower(), text)


def as_labels(texts: Sequence[str], *, are_text: bool) -> list[Label]:
    scalars = list(map(as_scalar, texts))
    return list(texts) if are_text or any(isinstance(scalar, str) for scalar in scalars) else scalars


def as_class(text: str | None, model: Model) -> Label | None:
    if text is None:
        return None
    return as_labels([text], are_text=any(isinstance(label, str) for label in model.classes))[0]


def items_in(text: str) -> list[str]:
    """Between commas. One that holds a comma stands in double quotes."""
    return next(csv.reader(text.splitlines(), skipinitialspace=True), [])


def as_pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise TreeRulesError(f"{flag} takes a value such as {example}, not {text!r}.")
    return name, value


def as_formulas(texts: Sequence[str]) -> dict[str, str] | None:
    pairs = (as_pair(text, "--derived", "'ltv=Amount / Price'") for text in texts)
    return {name.strip(): formula for name, formula in pairs} or None


def as_groups(texts: Sequence[str]) -> dict[str, list[str]] | None:
    pairs = (as_pair(text, "--group", "'Low means=Income,Assets'") for text in texts)
    return {wording: items_in(names) for wording, names in pairs} or None


_read_flags = together(
    click.option("--encoding", metavar="NAME", help="Such as cp1252, gbk or utf-16.  [default: utf-8]"),
    click.option("--separator", metavar="CHARACTER", help="What stands between columns; 'tab' for a tab."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: '.' or ','."),
    click.option("--na", metavar="TEXT", multiple=True, help="A cell that means missing. Repeatable."),
    click.option("--skip", type=int, metavar="N", help="The number of lines above the header."),
    click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y."),
    click.option("--text", metavar="COLUMN", multiple=True, help="Keep a column as written. Repeatable."),
    click.option(
        "--header/--no-header", default=True, help="Without one, columns are column_1, column_2, ..."
    ),
    click.option(
        "--header-lines", type=int, metavar="N", help="The header's lines; the first has the names."
    ),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet.  [default: the first]"),
)


def read_flags(command: Command) -> Command:
    """Adds the options of `read` as flags, and passes them on as `reading`."""

    @functools.wraps(command)
    def with_reading(**values: Any) -> Any:
        options = {name: values.pop(name) for name in attrs.fields_dict(ReadOptions)}
        if options["separator"] in ("tab", r"\t"):
            options["separator"] = "\t"
        return command(**values, reading=ReadOptions(**options))

    return _read_flags(with_reading)


wording_flags = together(
    click.option(
        "--label", metavar="CLASS", help="The class of interest, whose rate or probability is shown."
    ),
    click.option(
        "--plain/--exact",
        default=None,
        help="Word conditions for the values that training saw, or for all.  [default: plain in listings]",
    ),
)
column_flags = together(
    click.option(
        "--target", metavar="COLUMN", help="The answers in the file.  [default: the model's target]"
    ),
    click.option("--weights", metavar="COLUMN|none", help="Each row's weight.  [default: as in training]"),
    click.option("--exposure", metavar="COLUMN", help="For a tree of rates.  [default: as in training]"),
)
derived_flag = click.option(
    "--derived",
    metavar="NAME=FORMULA",
    multiple=True,
    help="A column such as 'ltv=Amount / Price'. Repeatable.",
)
member_flag = click.option(
    "--tree", "member", type=click.IntRange(1), metavar="N", help="One tree of an ensemble, from 1."
)
raw_flag = click.option(
    "--raw", is_flag=True, help="Do not escape text that a spreadsheet would run as a formula."
)
dialect_flag = click.option(
    "--dialect", type=click.Choice(list(DIALECTS)), metavar="NAME", help=", ".join(DIALECTS) + "."
)
sql_flags = together(
    dialect_flag,
    click.option(
        "--returns",
        type=click.Choice(list(ALL_OUTPUTS)),
        multiple=True,
        help="What the SQL gives. Repeatable for a whole SELECT.  [default: prediction]",
    ),
    click.option("--alias", metavar="NAME", help="The table's name in your query."),
    click.option("--column", metavar="FEATURE=NAME", multiple=True, help="Its name in SQL. Repeatable."),
    click.option("--top", type=click.IntRange(1), metavar="N", help="How many reasons.  [default: 4]"),
    click.option(
        "--group", metavar="TEXT=A,B", multiple=True, help="One reason for these features. Repeatable."
    ),
)


def sql_options(
    model: Model,
    returns: Sequence[str] = (),
    label: str | None = None,
    column: Sequence[str] = (),
    group: Sequence[str] = (),
    **others: Any,
) -> dict[str, Any]:
    """The flags as arguments of `to_sql` and `verify`."""
    if len(set(returns)) > 1:
        raise TreeRulesError("An expression gives one output. Give --returns once.")
    return given(
        output=returns[0] if returns else None if label is None else "probability",
        label=as_class(label, model),
        columns=dict(as_pair(text, "--column", "Age=age_years") for text in column) or None,
        groups=as_groups(group),
        **others,
    )
