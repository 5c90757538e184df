"""`treerules import`."""

from typing import Any

import click
from attrs import evolve

import treerules as tr
from treerules.cli.inputs import judged_on, load_model, read_sql, rows_of
from treerules.cli.listing import model_listing
from treerules.cli.messages import flag_for
from treerules.cli.options import (
    as_formulas,
    as_labels,
    derived_flag,
    dialect_flag,
    given,
    items_in,
    read_flags,
)
from treerules.cli.output import check_saved_model, note_saving, write_text
from treerules.errors import TreeRulesError
from treerules.files.opened import open_examples
from treerules.files.options import ReadOptions
from treerules.verification.sql.saved import is_sql_file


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
@derived_flag
@click.option("--offset", metavar="COLUMN|0", help="The column that training added to the raw score.")
@dialect_flag
@click.option("--like", metavar="MODEL", help="For SQL: a model whose columns and classes it shares.")
@read_flags
def import_(
    file: str,
    output: str | None,
    data: str | None,
    classes: str | None,
    feature_names: str | None,
    derived: tuple[str, ...],
    offset: str | None,
    dialect: str | None,
    like: str | None,
    reading: ReadOptions,
    **flags: Any,
) -> None:
    """Read a model that LightGBM, XGBoost or CatBoost saved, or a CASE expression in a .sql file."""
    from treerules.importers.files import from_file

    check_saved_model(output, file, data)
    options = given(
        classes=None if classes is None else as_labels(items_in(classes), are_text=False),
        feature_names=None if feature_names is None else items_in(feature_names),
        derived=as_formulas(derived),
        offset=0 if offset == "0" else offset,
        **flags,
    )
    for name in sorted(
        options.keys() - {"target_name"} if is_sql_file(file) else given(dialect=dialect, like=like)
    ):
        raise TreeRulesError(
            f"{flag_for(name)} is {'not' if is_sql_file(file) else 'only'} for a .sql file. Leave it out."
        )
    model: Any
    listing = None
    if is_sql_file(file):
        model = read_sql(file, dialect, None if like is None else load_model(like))
        model = evolve(model, target=evolve(model.target, name=options.get("target_name", model.target.name)))
        if data is not None:  # SQL has no figures of its own
            with judged_on(data, reading, model, {}) as judged:
                if model.target.name in judged["data"].names:
                    model = tr.recount(model, **judged)
                else:  # a tree's figures are of the answers, so these are only shown
                    listing = model_listing(model, data=judged["data"])
    else:
        with rows_of(None if data is None else open_examples(data, reading)) as rows:
            model = from_file(file, data=rows, **options)
    if output is not None:
        tr.save(model, output)
    write_text(listing or model_listing(model))
    note_saving(output)
