"""The library's messages, in the terms of someone who types flags and looks at a file."""

import contextlib
import re
import warnings
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import unquote

import click

from treerules.arrays import Array
from treerules.errors import Option, Part, RowNumber, TreeRulesError, TreeRulesWarning, parts_of
from treerules.files.opened import OpenFile

_PASSWORD = re.compile(r":/+[^:/]*:(.+)@|(?:password|passwd|pwd)(?:=|%3D)([^&;\s]+)", re.IGNORECASE)
_OTHER_NAMES = {"output": "returns", "outputs": "returns", "columns": "column"}


def flag_for(name: str) -> str:
    return "--" + _OTHER_NAMES.get(name, name).replace("_", "-")


def flags_of(command: click.Command) -> set[str]:
    return {flag for parameter in command.params for flag in parameter.opts + parameter.secondary_opts}


def in_flags(message: BaseException, flags: Collection[str]) -> str:
    """Turns `na=['-']` into `--na '-'`, and `max_depth` into `--max-depth`, if the command has that flag."""

    def as_flag(part: Part) -> Part:
        if not isinstance(part, Option) or (flag := flag_for(part.name)) not in flags:
            return part
        if part.value is None or part.value is True:
            return flag
        if part.value is False:
            return negated if (negated := f"--no-{flag[2:]}") in flags else f"{flag} none"
        return " ".join(f"{flag} {value!r}" for value in _as_typed(part.value)) or flag

    return "".join(map(str, parts_of(message, as_flag)))


def _as_typed(value: object) -> list[object]:
    """One for each time that the flag is repeated."""
    if isinstance(value, Mapping):
        return [f"{key}={','.join(map(str, _as_typed(item)))}" for key, item in value.items()]
    return list(value) if isinstance(value, list | tuple) else ["tab" if value == "\t" else value]


@contextlib.contextmanager
def naming_lines(file: OpenFile, rows: Array | None = None) -> Iterator[None]:
    """The library counts a table's rows from 0, which is no help in finding them in a file.

    If the table is only some of the file's rows, `rows` says which.
    """

    def place(number: int) -> str:
        return file.place(number if rows is None else int(rows[number]))

    def with_lines(message: Any) -> list[Part]:
        return parts_of(message, lambda part: place(part.number) if isinstance(part, RowNumber) else part)

    show = warnings.showwarning
    warnings.showwarning = lambda message, *rest: show(TreeRulesWarning(*with_lines(message)), *rest)
    try:
        yield
    except TreeRulesError as error:
        raise TreeRulesError(*with_lines(error)) from error
    finally:
        warnings.showwarning = show


def without_passwords(message: str, arguments: Sequence[str]) -> str:
    """Hides the passwords of any URLs among the arguments, wherever a driver or a parser repeats them."""
    written = [match[1] or match[2] for argument in arguments for match in _PASSWORD.finditer(argument)]
    # A parser takes whatever follows an unescaped @ for the host.
    parts = [part for password in written for part in re.split("[@:/?#]", password)]
    secrets = {form for each in written + parts for form in (each, unquote(each), repr(each)[1:-1]) if form}
    for secret in sorted(secrets, key=len, reverse=True):
        message = re.sub(rf"(?:(?<![^\W_])|(?<=%3D)){re.escape(secret)}(?![^\W_])", "***", message)
    return message
