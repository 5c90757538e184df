"""`treerules distill`."""

from typing import Any

import click

import treerules as tr
from treerules.cli.inputs import load_model, rows_of
from treerules.cli.learners import card_flags, learner_options, student_flags
from treerules.cli.listing import model_listing
from treerules.cli.messages import flag_for
from treerules.cli.options import as_class, given, read_flags, wording_flags
from treerules.cli.output import check_saved_model, note_saving, write_text
from treerules.errors import TreeRulesError
from treerules.files.opened import open_examples
from treerules.files.options import ReadOptions
from treerules.files.reading import like_model


@click.command()
@click.argument("teacher")
@click.argument("data")
@click.option("-o", "--output", metavar="FILE", help="Save the model here, as JSON.")
@click.option("--target", metavar="COLUMN", help="The true answers, if any.  [default: the teacher's target]")
@click.option("--ignore", metavar="COLUMN", multiple=True, help="Do not test it. Repeatable.")
@click.option("--weights", metavar="COLUMN", help="Each row's weight.")
@click.option(
    "--algorithm", type=click.Choice(["cart", "scorecard"], case_sensitive=False), help="[default: cart]"
)
@student_flags
@card_flags
@wording_flags
@read_flags
def distill(
    teacher: str,
    data: str,
    output: str | None,
    target: str | None,
    ignore: tuple[str, ...],
    weights: str | None,
    algorithm: str | None,
    plain: bool | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Learn a small tree or a scorecard that imitates a model, on rows like those of a file."""
    check_saved_model(output, teacher, data)
    model = load_model(teacher)
    is_card, has_text = algorithm == "scorecard", any(isinstance(each, str) for each in model.classes)
    options = learner_options(given(**flags), lambda: has_text, takes_label=is_card)
    of_card = {
        name: options.pop(name) for name in ("n_rules", "max_conditions", "one_sided") if name in options
    }
    if is_card:
        options["learner"] = tr.Scorecard(**of_card)
    elif of_card:
        raise TreeRulesError(
            f"{flag_for(min(of_card))} is for --algorithm scorecard. Add that, or leave it out."
        )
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
