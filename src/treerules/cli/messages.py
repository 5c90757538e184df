"""The library's messages, in the terms of someone who types flags and looks at a file."""

import contextlib
import re
from collections.abc import Collection, Iterator, Sequence
from urllib.parse import unquote

from treerules.errors import TreeRulesError
from treerules.files.source import Source

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_USERS_TEXT = rf"(?<!\w)(?:{_QUOTED})"
_OPTION = re.compile(rf"{_USERS_TEXT}|(?<![\w-])(?P<name>[a-z_]+)(?P<set>=(?:\[(?P<item>{_QUOTED})\])?)?")
_ROW = re.compile(rf"{_USERS_TEXT}|\b(?:in|of) row (?P<row>\d+)")
_PASSWORD = re.compile(r":/+[^:/]*:(.+)@|(?:password|passwd|pwd)(?:=|%3D)([^&;\s]+)", re.IGNORECASE)


def in_flags(message: str, flags: Collection[str]) -> str:
    """Turns `na=['-']` into `--na '-'`, and `max_depth` into `--max-depth`, if the command has that flag."""

    def as_flag(match: re.Match[str]) -> str:
        name = match["name"] or ""
        flag = "--" + name.replace("_", "-")
        if flag not in flags or not (match["set"] or "_" in name):
            return match[0]
        if match["item"]:
            return f"{flag} {match['item']}"
        has_value = match["set"] and re.match(r"""['"\w]""", message[match.end() :])
        return f"{flag} " if has_value else flag

    return _OPTION.sub(as_flag, message)


@contextlib.contextmanager
def naming_lines(source: Source) -> Iterator[None]:
    """The library counts a table's rows from 0, which is no help in finding them in a file."""

    def as_line(match: re.Match[str]) -> str:
        return match[0] if match["row"] is None else f"{match[0][:2]} {source.place(int(match['row']))}"

    try:
        yield
    except TreeRulesError as error:
        raise TreeRulesError(_ROW.sub(as_line, str(error))) from error


def without_passwords(message: str, arguments: Sequence[str]) -> str:
    """Hides the passwords of any URLs among the arguments, wherever a driver or a parser repeats them."""
    written = [match[1] or match[2] for argument in arguments for match in _PASSWORD.finditer(argument)]
    # A parser takes whatever follows an unescaped @ for the host.
    parts = [part for password in written for part in re.split("[@:/?#]", password)]
    secrets = {form for each in written + parts for form in (each, unquote(each), repr(each)[1:-1]) if form}
    for secret in sorted(secrets, key=len, reverse=True):
        message = re.sub(rf"(?:(?<![^\W_])|(?<=%3D)){re.escape(secret)}(?![^\W_])", "***", message)
    return message
