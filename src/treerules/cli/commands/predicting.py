"""`treerules predict`. DuckDB holds the rows, and only a batch of them is ever in Python."""

from collections.abc import Iterator, Sequence
from typing import Any

import click
import numpy as np

import treerules as tr
from treerules.analysis.explanation.paths import explained_labels
from treerules.arrays import Array
from treerules.cli.inputs import load_model, rows_of
from treerules.cli.options import as_class, raw_flag, read_flags
from treerules.cli.output import check_output, form_of, note, note_escapes, text_output
from treerules.errors import TreeRulesError
from treerules.files.formats.loading import format_of
from treerules.files.opened import OpenFile, open_rows
from treerules.files.options import ReadOptions
from treerules.files.reading import like_features
from treerules.files.writing import (
    Added,
    add_columns,
    write_delimited,
    write_json_lines,
    write_parquet,
    write_sheet,
)
from treerules.model.ensemble import Model
from treerules.model.files import replacing
from treerules.model.outputs import OUTPUTS, POINTS, Output, outputs_of
from treerules.model.scalars import Label
from treerules.scoring.predict import answers

_FLAGS = {"probability": "--probabilities", "rule_id": "--rule-id", "raw_score": "--raw-score"}


@click.command()
@click.argument("model")
@click.argument("data")
@click.option(
    "-o", "--output", metavar="FILE", help=".csv, .tsv, .xlsx, .parquet or .jsonl  [default: standard output]"
)
@click.option("--probabilities", is_flag=True, help="Add a column probability_CLASS for each class.")
@click.option("--rule-id", is_flag=True, help="Add the number of each row's rule.")
@click.option("--raw-score", is_flag=True, help="Add an ensemble's sum before its link.")
@click.option("--points", is_flag=True, help="Add the score in points.")
@click.option(
    "--reasons", type=click.IntRange(1), metavar="N", help="Add the N features that push most to --label."
)
@click.option("--label", metavar="CLASS", help="The class that reasons, or new points, speak for.")
@click.option("--prefix", default="", metavar="TEXT", help="Put this before the names of the new columns.")
@raw_flag
@read_flags
def predict(
    model: str,
    data: str,
    output: str | None,
    probabilities: bool,
    rule_id: bool,
    raw_score: bool,
    points: bool,
    reasons: int | None,
    label: str | None,
    prefix: str,
    raw: bool,
    reading: ReadOptions,
) -> None:
    """Write the rows of a file with the model's prediction for each."""
    check_output(output, model, data)
    if not (syntax := form_of(output, {".xlsx": "xlsx"}) or format_of(output or "").written_as):
        raise TreeRulesError(
            f"Writing {output!r} is not supported. Use CSV, TSV, xlsx, Parquet or JSON Lines."
        )
    if label is not None and not (points or reasons):
        raise TreeRulesError("--label is for --reasons and --points. Add one, or leave it out.")
    loaded: Any = load_model(model)
    chosen = as_class(label, loaded)
    if points and POINTS not in outputs_of(loaded):
        if chosen is None:
            raise TreeRulesError("The model has no points. Name the class that they speak for with --label.")
        loaded = tr.with_points(loaded, chosen)
    own = loaded.points.label if loaded.points else getattr(loaded, "favoured_class", None)
    if points and not reasons and chosen not in (None, own):
        raise TreeRulesError(f"The model's points speak for {own!r}, not {chosen!r}. Leave out --label.")
    wanted = {"prediction": True, "probability": probabilities, "rule_id": rule_id, "raw_score": raw_score}
    outputs = [_output(loaded, name) for name, is_wanted in wanted.items() if is_wanted] + [POINTS] * points
    file = open_rows(data, reading, like_features(loaded.features))
    taken = set(map(str.lower, file.names))
    names = [name for each in outputs for name in _column_names(loaded, each)]
    names = [prefix + name for name in (*names, *(f"reason_{rank + 1}" for rank in range(reasons or 0)))]
    for name in (name for name in names if name.lower() in taken):
        raise TreeRulesError(f"{data!r} already has a column {name!r}. Rename the new ones with --prefix.")
    batches = (list(_columns(loaded, each, outputs, chosen, reasons)) for each in file.batches())
    added = add_columns(file, names, batches)
    if syntax == "csv":
        _write_delimited(file, added, output, escapes=not raw)
    elif syntax == "jsonl":
        with text_output(output) as lines:
            write_json_lines(file, added, lines)
    else:
        with replacing(output or "") as draft:
            (write_sheet if syntax == "xlsx" else write_parquet)(file, added, draft)
    if reasons and chosen is None and loaded.classes:
        [first, *others] = explained_labels(loaded, None)
        whose = "each row's prediction" if others else repr(first)
        note(f"The reasons push towards {whose}. --label names another class.")


def _output(model: Model, name: str) -> Output:
    if OUTPUTS[name] not in outputs_of(model):
        what = f"A {model.task} {type(model).__name__.lower()}"
        raise TreeRulesError(f"{what} has no {name.replace('_', ' ')}. Leave out {_FLAGS[name]}.")
    return OUTPUTS[name]


def _column_names(model: Model, output: Output) -> list[str]:
    return [f"{output.name}_{label}" for label in output.classes(model)] or [output.name]


def _columns(
    model: Model, batch: OpenFile, outputs: Sequence[Output], label: Label | None, n_reasons: int | None
) -> Iterator[Array]:
    with rows_of(batch) as table:
        found = [answers(model, table, output) for output in outputs]
        reasons = tr.reasons(model, table, label=label, top=n_reasons) if n_reasons else {}
    for each in found:
        yield from each.T if each.ndim == 2 else [each]
    yield from (np.array(each, object) for each in reasons.values())


def _write_delimited(file: OpenFile, added: Added, path: str | None, *, escapes: bool) -> None:
    name, separator, encoding = (
        (path or "").lower().removesuffix(".gz"),
        file.raw.separator,
        file.raw.encoding,
    )
    if name.endswith(".tsv"):
        separator = "\t"
    elif name.endswith(".csv") and separator == "\t":
        separator = ","
    try:
        with text_output(path, encoding) as lines:
            n_escaped = write_delimited(file, added, lines, separator, escapes=escapes)
    except UnicodeEncodeError as error:
        raise TreeRulesError(
            f"{path!r} takes the encoding of the input, {encoding}, which has no "
            f"{error.object[error.start]!r}. Leave out -o: standard output is UTF-8."
        ) from error
    note_escapes(n_escaped)
