"""`treerules score` and `explain`."""

from typing import Any

import click
import numpy as np

import treerules as tr
from treerules.cli.inputs import judged_on, load_model, rows_of
from treerules.cli.listing import aligned
from treerules.cli.messages import naming_lines
from treerules.cli.options import as_class, column_flags, read_flags
from treerules.cli.output import write_text
from treerules.cli.scores import METRIC_NAMES, figures_on
from treerules.errors import TreeRulesError
from treerules.files.opened import open_rows
from treerules.files.options import ReadOptions
from treerules.files.reading import like_features
from treerules.words.numbers import counted, show_value


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--metric",
    "metrics",
    type=click.Choice(METRIC_NAMES),
    metavar="NAME",
    multiple=True,
    help=", ".join(METRIC_NAMES) + ". Repeatable.",
)
@click.option("--label", metavar="CLASS", help="The class whose precision and recall are shown.")
@column_flags
@read_flags
def score(
    model: str, data: str, metrics: tuple[str, ...], label: str | None, reading: ReadOptions, **flags: Any
) -> None:
    """Say how well a model does on the rows of a file."""
    loaded = load_model(model)
    with judged_on(data, reading, loaded, flags) as options:
        figures = figures_on(loaded, metrics, as_class(label, loaded), options)
        lines = [
            f"{counted(options['data'].n_rows, 'row')}",
            *(f"{name}: {each:.4g}" for name, each in figures.items()),
        ]
        if loaded.classes and not metrics:
            counts = tr.confusion(loaded, **options)
            lines += ["", aligned(counts | {"actual": list(map(show_value, counts["actual"]))})]
    write_text("\n".join(lines))


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "--row", type=click.IntRange(1), metavar="N", help="Of several rows, the one to explain, from 1."
)
@click.option("--label", metavar="CLASS", help="The class that the reasons speak for.")
@click.option(
    "--reasons", type=click.IntRange(1), default=4, metavar="N", show_default=True, help="The most to name."
)
@read_flags
def explain(
    model: str, data: str, row: int | None, label: str | None, reasons: int, reading: ReadOptions
) -> None:
    """Say why a model gives its answer for one row of a file."""
    loaded = load_model(model)
    file, chosen = open_rows(data, reading, like_features(loaded.features)), as_class(label, loaded)
    with rows_of(file) as table:
        assert table is not None
        if (row or 1) > table.n_rows or (row is None and table.n_rows > 1):
            raise TreeRulesError(
                f"{data!r} has {counted(table.n_rows, 'row')}. Pick one with --row, counting from 1."
            )
    place = np.array([(row or 1) - 1])
    with naming_lines(file, place):
        one = table.take(place)
        found, causes = (
            tr.explain(loaded, one, label=chosen),
            tr.reasons(loaded, one, label=chosen, top=reasons),
        )
    named = [show_value(cause) for [cause] in causes.values() if cause is not None]
    write_text(f"{found}\nReasons: {', '.join(named) or 'none'}")
