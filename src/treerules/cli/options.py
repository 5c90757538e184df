"""Flags that several commands share, and values that are typed as text."""

import contextlib
import functools
from collections.abc import Callable, Sequence
from typing import Any

import attrs
import click

from treerules.errors import TreeRulesError
from treerules.export.sql.dialects import DIALECTS
from treerules.files.options import ReadOptions
from treerules.model.outputs import OUTPUTS
from treerules.model.scalars import Label
from treerules.model.tree import Tree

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


def as_class(text: str, tree: Tree) -> Label:
    return as_labels([text], are_text=any(isinstance(label, str) for label in tree.classes))[0]


def as_pair(text: str, flag: str, example: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not equals:
        raise TreeRulesError(f"{flag} takes a value such as {example}, not {text!r}.")
    return name, value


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


sql_flags = together(
    click.option(
        "--dialect", type=click.Choice(list(DIALECTS)), metavar="NAME", help=", ".join(DIALECTS) + "."
    ),
    click.option(
        "--returns", type=click.Choice(list(OUTPUTS)), help="What the SQL gives.  [default: prediction]"
    ),
    click.option("--label", metavar="CLASS", help="The class whose probability the SQL gives."),
    click.option("--alias", metavar="NAME", help="The table's name in your query."),
    click.option("--column", metavar="FEATURE=NAME", multiple=True, help="Its name in SQL. Repeatable."),
)


def sql_options(
    tree: Tree, returns: str | None, label: str | None, column: Sequence[str], **others: Any
) -> dict[str, Any]:
    """The flags as arguments of `to_sql` and `verify`."""
    return given(
        output=returns or (None if label is None else "probability"),
        label=None if label is None else as_class(label, tree),
        columns=dict(as_pair(text, "--column", "Age=age_years") for text in column) or None,
        **others,
    )
