"""The columns that a SELECT computes: their names, and the marks by which `verify` knows them again."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from treerules.analysis.explanation.paths import one_label
from treerules.errors import Option, TreeRulesError, check_choice, check_whole
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.predicates import check_apart
from treerules.model.ensemble import Model
from treerules.model.outputs import ALL_OUTPUTS, EXPLANATIONS, OUTPUTS, choose_output
from treerules.model.scalars import Label

Outputs = str | Sequence[str] | Mapping[str, str]


@frozen
class Result:
    """A column that the model computes."""

    output: str
    label: Label | None
    column: int | None  # the label's position among the classes
    place: int | None = None  # among the reasons or the contributions

    @property
    def usual_name(self) -> str | None:
        """The name that needs no mark."""
        if self.place is not None:
            return None
        return self.output if self.label is None else f"{self.output}_{self.label}"

    @property
    def mark(self) -> str:
        """Tells a reader, and `verify`, what a column with another name holds."""
        what = self.output if self.place is None else f"{self.output.removesuffix('s')} {self.place + 1}"
        return f"/* {what}{'' if self.column is None else f' of class {self.column + 1}'} */"


def marked_explanation(model: Model, comment: str) -> Result | None:
    """The contribution or the reason whose mark stands in the comment."""
    found = re.search(r"/\* (contribution|reason) ([1-9]\d*)(?: of class ([1-9]\d*))? \*/", comment)
    if found is None:
        return None
    output, place, column = f"{found[1]}s", int(found[2]) - 1, int(found[3]) - 1 if found[3] else None
    is_beyond = output == "contributions" and place > len(model.features)
    if (column is not None and column >= len(model.classes)) or is_beyond:
        return None
    return Result(output, None if column is None else model.classes[column], column, place)


def results_of(model: Model, output: str) -> list[Result]:
    labels = OUTPUTS[output].classes(model) or [None]
    return [Result(output, each, choose_output(model, output, each)[1]) for each in labels]


def named_results(
    model: Model, outputs: Outputs, label: Label | None, top: int, dialect: Dialect
) -> Iterator[tuple[str, Result]]:
    outputs = [outputs] if isinstance(outputs, str) else outputs
    if not outputs:
        raise TreeRulesError(
            Option("outputs", bare=True), f" is empty. Ask for some of {', '.join(ALL_OUTPUTS)}."
        )
    for output in outputs:
        check_choice("An output", output, ALL_OUTPUTS)
    if label is not None and EXPLANATIONS.keys().isdisjoint(outputs):
        by_class = [output for output in outputs if OUTPUTS[output].classes(model)]
        choose_output(model, (by_class or list(outputs))[0], label)
    for output in outputs:
        name = outputs[output] if isinstance(outputs, Mapping) else output
        if output in EXPLANATIONS:
            stem = output.removesuffix("s") if name == output else name
            explained = one_label(model, label)
            column = None if explained is None else model.classes.index(explained)
            for place, ending in enumerate(_endings(model, output, top)):
                yield f"{stem}_{dialect.fit_for_column(ending)}", Result(output, explained, column, place)
            continue
        for result in results_of(model, output):
            if result.label is None or (label == result.label and name != output):
                yield name, result
            elif label is None or label == result.label:
                yield f"{name}_{dialect.fit_for_column(str(result.label))}", result


def _endings(model: Model, output: str, top: int) -> list[str]:
    if output == "reasons":
        check_whole("top", top, 1)
        return [str(place + 1) for place in range(top)]
    names = [each.name for each in model.features]
    return [*names, "base_value" if "base" in map(str.lower, names) else "base"]


def check_distinct(names: Sequence[str], dialect: Dialect) -> None:
    cure = "Rename an output, as in outputs={'prediction': 'answer'}, or build the SELECT from to_sql()."
    for name, count in Counter(names).items():
        dialect.identifier(name)
        if count > 1:
            raise TreeRulesError(f"The result would have two columns named {name!r}. {cure}")
    check_apart(names, dialect, cure)
