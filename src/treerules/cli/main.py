"""The entry point: it runs a command, and turns whatever goes wrong into a message and an exit code."""

import contextlib
import io
import signal
import sys
import traceback
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import click

from treerules.cli.commands.checking import diff, verify
from treerules.cli.commands.distilling import distill
from treerules.cli.commands.exporting import export
from treerules.cli.commands.fitting import fit
from treerules.cli.commands.importing import import_
from treerules.cli.commands.predicting import predict
from treerules.cli.commands.reviewing import recount, rules
from treerules.cli.commands.scoring import explain, score
from treerules.cli.messages import flags_of, in_flags, without_passwords
from treerules.errors import TreeRulesError, TreeRulesWarning

MISTAKE, BUG, INTERRUPTED = 2, 70, 130


@click.group(
    commands=[fit, import_, distill, export, predict, explain, score, rules, recount, verify, diff],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(package_name="treerules")
def treerules() -> None:
    """Learn or import a tree model, read it as rules, and export it as code or SQL that gives its answers."""


@contextlib.contextmanager
def _stopping_tidily() -> Iterator[None]:
    """Takes a scheduler's SIGTERM for Ctrl-C, after which drafts and temporary copies are removed."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    command = treerules.commands.get(arguments[0], treerules) if arguments else treerules
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")

    def report(level: str, message: Any) -> None:
        line = " ".join(map(str.strip, in_flags(message, flags_of(command)).splitlines()))
        click.echo(f"{level}: {without_passwords(line, arguments)}", err=True)

    with warnings.catch_warnings(), _stopping_tidily():
        warnings.simplefilter("default", TreeRulesWarning)
        warnings.showwarning = lambda message, *_, **__: report("warning", message)
        try:
            return int(treerules.main(arguments, "treerules", standalone_mode=False) or 0)
        except click.exceptions.NoArgsIsHelpError as error:
            error.show()
        except click.ClickException as error:
            report("error", error.format_message())
        except (TreeRulesError, OSError) as error:
            report("error", error)
        except MemoryError:
            cure = " Add --out-of-core to learn through DuckDB." if command is fit else ""
            report("error", f"The table does not fit in memory.{cure}")
        except click.Abort:
            return INTERRUPTED
        except Exception:  # Python's own exit code, 1, would pass for a difference
            click.echo(without_passwords(traceback.format_exc(), arguments), err=True, nl=False)
            return BUG
    return MISTAKE
