"""`treerules distill`."""

from typing import Any

import click

import treerules as tr
from treerules.cli.inputs import load_model, rows_of
from treerules.cli.learners import learner_options, student_flags
from treerules.cli.listing import model_listing
from treerules.cli.options import as_class, given, read_flags, wording_flags
from treerules.cli.output import check_output, note_saving, write_text
from treerules.files.opened import open_examples
from treerules.files.options import ReadOptions
from treerules.files.reading import like_model


@click.command()
@click.argument("teacher")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="Save the tree here, as JSON.")
@click.option("--target", metavar="COLUMN", help="The true answers, if any.  [default: the teacher's target]")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Do not test it. Repeatable.")
@click.option("--weights", metavar="COLUMN", help="Each row's weight.")
@student_flags
@wording_flags
@read_flags
def distill(
    teacher: str,
    data: str,
    output: str | None,
    target: str | None,
    ignore: tuple[str, ...],
    weights: str | None,
    plain: bool | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Learn a small tree that imitates a model, on rows like those of a file."""
    check_output(output, teacher, data)
    model = load_model(teacher)
    options = learner_options(given(**flags), lambda: any(isinstance(each, str) for each in model.classes))
    with rows_of(open_examples(data, reading, like_model(model, target))) as rows:
        tree = tr.distill(model, rows, target, ignore=ignore, weights=weights, **options)
    listing = model_listing(tree, as_class(flags["label"], tree), plain)
    if output is not None:
        tr.save(tree, output)
    write_text(listing)
    if tree.origin.agreement is not None:
        measure = "accuracy" if tree.classes else "r2"
        write_text(f"Agreement: {measure} {tree.origin.agreement:.4g} with the teacher, on held-out rows")
    note_saving(output)
