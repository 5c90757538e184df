"""`treerules predict`. DuckDB holds the rows, and only a batch of them is ever in Python."""

import click
import numpy as np

import treerules as tr
from treerules.cli.messages import naming_lines
from treerules.cli.options import read_flags
from treerules.cli.output import check_output
from treerules.cli.scored import write_scored
from treerules.data.tables import Columns
from treerules.errors import TreeRulesError
from treerules.files.formats.loading import as_pattern, format_of
from treerules.files.options import ReadOptions
from treerules.files.source import Source, open_rows
from treerules.model.outputs import leaf_probabilities, leaf_values


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "-o", "--output", metavar="FILE", help=".csv, .tsv, .parquet or .jsonl  [default: standard output]"
)
@click.option("--probabilities", is_flag=True, help="Add a column probability_CLASS for each class.")
@click.option("--rule-id", is_flag=True, help="Add the number of each row's rule.")
@click.option("--prefix", default="", metavar="TEXT", help="Put this before the names of the new columns.")
@click.option("--raw", is_flag=True, help="Do not escape text that a spreadsheet would run as a formula.")
@read_flags
def predict(
    model: str,
    data: str,
    output: str | None,
    probabilities: bool,
    rule_id: bool,
    prefix: str,
    raw: bool,
    reading: ReadOptions,
) -> None:
    """Write the rows of a file with the model's prediction for each."""
    check_output(output, model, data)
    form = "csv" if output is None else format_of(output)
    tree = tr.load(model)
    answers = {prefix + name: values for name, values in _answers(tree, probabilities, rule_id).items()}
    source = open_rows(data, reading, tree.features)
    for name in answers:
        if name.lower() in map(str.lower, source.names):
            raise TreeRulesError(
                f"{data!r} already has a column {name!r}. Rename the new ones with --prefix."
            )
    _store_rule_ids(tree, source)
    write_scored(source, answers, output, form, escapes=not raw)


def _answers(tree: tr.Tree, probabilities: bool, rule_id: bool) -> Columns:
    """The new columns, with a row for each rule."""
    answers = {"prediction": leaf_values(tree).tolist()}
    if probabilities:
        if not tree.classes:
            raise TreeRulesError("A regression tree has no probabilities. Leave out --probabilities.")
        names = (f"probability_{label}" for label in tree.classes)
        answers.update(zip(names, leaf_probabilities(tree).T.tolist()))
    if rule_id:
        answers["rule_id"] = list(range(1, tree.n_leaves + 1))
    return answers


def _store_rule_ids(tree: tr.Tree, source: Source) -> None:
    """Creates the table `reached`, with the `rule_id` of each row in order."""
    path = source.raw.workspace.folder / "rule_ids"
    with path.open("w", encoding="ascii", newline="") as file:
        file.write("rule_id\n")
        for batch in source.batches():
            with naming_lines(batch):
                file.writelines(np.char.add(tr.rule_id(tree, batch.table()).astype(str), "\n").tolist())
    source.raw.workspace.run(
        """CREATE TABLE reached AS FROM read_csv(?, columns = {rule_id: 'INTEGER'}, header = true,
        auto_detect = false, hive_partitioning = false)""",
        as_pattern(path),
    )
