"""Results: to standard output, or to a file all at once."""

import contextlib
import gzip
import io
import os
import sys
from collections.abc import Iterator, Mapping
from typing import IO

import click

from treerules.errors import TreeRulesError
from treerules.model.files import replacing
from treerules.words.numbers import counted

_NOT_TEXT = (".xlsx", ".xlsm", ".xls", ".ods", ".parquet", ".pq", ".pdf", ".docx", ".jpg", ".png", ".zip")
CLOSED_PIPE = 141  # as if ended by SIGPIPE


def check_output(path: str | None, *inputs: str | None) -> None:
    """Before any long work, so that it is not done in vain."""
    if path is None:
        return
    if path == "-":
        raise TreeRulesError(
            "-o takes the name of a file, not '-'. Without -o, results go to standard output."
        )
    path = os.path.expanduser(path)
    if not os.path.isdir(os.path.dirname(path) or "."):
        raise TreeRulesError(f"Cannot write {path!r}: its folder does not exist. Create it first.")
    if any(is_same_file(path, name) for name in inputs):
        raise TreeRulesError(
            f"Writing {path!r} would replace an input or another output. Give it another name."
        )


def check_saved_model(path: str | None, *inputs: str | None) -> None:
    check_output(path, *inputs)
    if ending := form_of(path, {ending: ending for ending in (*_NOT_TEXT, ".csv", ".html", ".htm", ".sql")}):
        raise TreeRulesError(
            f"-o saves the model, as JSON, which is no {ending} file. End its name in .json. For other "
            "forms, use `treerules export` or `fit --page`."
        )


def is_same_file(a: str | None, b: str | None) -> bool:
    """They need not exist yet."""
    if not (a and b):
        return False
    a, b = (os.path.realpath(os.path.expanduser(each)) for each in (a, b))
    return os.path.samefile(a, b) if os.path.exists(a) and os.path.exists(b) else a == b


@contextlib.contextmanager
def text_output(path: str | None, encoding: str = "utf-8") -> Iterator[IO[str]]:
    if path is None or path == "/dev/stdout":  # replacing it would empty the file that the shell appends to
        try:
            yield sys.stdout
            sys.stdout.flush()
        except BrokenPipeError:  # click would exit with 1, which passes for a difference
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # for Python's last flush
            raise click.exceptions.Exit(CLOSED_PIPE) from None
        return
    if ending := form_of(path, {ending: ending for ending in _NOT_TEXT}):
        raise TreeRulesError(f"This writes text, which is no {ending} file. Give {path!r} another ending.")
    with replacing(path) as draft, draft.open("wb") as file:
        sink = gzip.GzipFile(path, "wb", fileobj=file) if path.lower().endswith(".gz") else file
        with io.TextIOWrapper(sink, encoding, newline="") as text:
            yield text


def form_of(path: str | None, forms: Mapping[str, str]) -> str | None:
    """By the name's ending."""
    return forms.get(os.path.splitext((path or "").lower().removesuffix(".gz"))[1])


def note_saving(path: str | None) -> None:
    click.echo(f"Saved {path}" if path else "To keep the model, add -o model.json", err=True)


def note(text: str) -> None:
    click.echo(f"note: {text}", err=True)


def note_escapes(n_cells: int) -> None:
    if n_cells:
        note(
            f"Put ' before {counted(n_cells, 'cell')} that a spreadsheet would run as a formula. --raw turns "
            "this off."
        )


def write_text(text: str, path: str | None = None) -> None:
    with text_output(path) as file:
        file.write(text if text.endswith("\n") else text + "\n")
