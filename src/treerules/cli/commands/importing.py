"""`treerules import`."""

from typing import Any

import click

import treerules as tr
from treerules.cli.inputs import rows_of
from treerules.cli.listing import model_listing
from treerules.cli.options import as_labels, given, items_in, read_flags
from treerules.cli.output import check_output, note_saving, write_text
from treerules.files.opened import open_examples
from treerules.files.options import ReadOptions


@click.command("import")
@click.argument("file")
@click.option("-o", "--output", metavar="FILE", help="Save the model here, as JSON.")
@click.option("--data", metavar="FILE", help="The training table, for the names of columns and categories.")
@click.option("--classes", metavar="A,B,C", help="The labels, in the model's order.")
@click.option("--feature-names", metavar="A,B,C", help="The columns, in the model's order.")
@click.option("--target-name", metavar="NAME", help="The column of answers.  [default: target]")
@click.option("--missing", type=float, metavar="X", help="The number that XGBoost was told means missing.")
@click.option("--objective", metavar="NAME", help="The built-in objective that a custom one stands for.")
@click.option(
    "--iterations",
    type=click.Choice(["best", "all"]),
    help="For XGBoost after early stopping: which rounds count.",
)
@read_flags
def import_(
    file: str,
    output: str | None,
    data: str | None,
    classes: str | None,
    feature_names: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Read a model that LightGBM, XGBoost or CatBoost saved."""
    from treerules.importers.files import from_file

    check_output(output, file, data)
    with rows_of(None if data is None else open_examples(data, reading)) as rows:
        model = from_file(
            file,
            data=rows,
            classes=None if classes is None else as_labels(items_in(classes), are_text=False),
            feature_names=None if feature_names is None else items_in(feature_names),
            **given(**flags),
        )
    if output is not None:
        tr.save(model, output)
    write_text(model_listing(model))
    note_saving(output)
