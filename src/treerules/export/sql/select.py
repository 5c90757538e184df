"""A whole SELECT or CREATE VIEW around a model's outputs."""

import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from treerules.errors import Option, TreeRulesError, check_choice
from treerules.export.code.provenance import header, leaf_notes
from treerules.export.code.text import code_point
from treerules.export.rendering import render
from treerules.export.sql.case import check_size, expression, spelling_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.embedding import escaped
from treerules.export.sql.predicates import Writer, check_apart, feature_columns
from treerules.export.sql.scores import Arithmetic
from treerules.export.sql.stages import ALIAS, STAGE, staged
from treerules.model.ensemble import Ensemble, Model
from treerules.model.outputs import OUTPUTS, Output, choose_output, leaf_outputs
from treerules.model.scalars import Label, as_tuple
from treerules.model.tree import check_model, tested_features

Name = str | Sequence[str]
"""One identifier, or the parts of a qualified name."""
Outputs = str | Sequence[str] | Mapping[str, str]

_MOST_NOTED = 1000
"""Nobody reads a tree with more leaves, and notes would bring it closer to an engine's limit on text."""


@frozen
class Result:
    """A column that the model computes."""

    output: Output
    label: Label | None
    column: int | None  # the label's position among the classes

    @property
    def usual_name(self) -> str:
        return self.output.name if self.label is None else f"{self.output.name}_{self.label}"

    @property
    def mark(self) -> str:
        """Tells a reader, and `verify`, what a column with another name holds."""
        return f"/* {self.output.name}{'' if self.column is None else f' of class {self.column + 1}'} */"


def results_of(model: Model, output: str) -> list[Result]:
    labels = OUTPUTS[output].classes(model) or [None]
    return [Result(OUTPUTS[output], each, choose_output(model, output, each)[1]) for each in labels]


def to_select(
    tree: Model,
    dialect: str,
    table: Name,
    *,
    keep: str | Sequence[str] = (),
    outputs: Outputs = "prediction",
    label: Label | None = None,
    view: Name | None = None,
    columns: Mapping[str, str] | None = None,
    readable: bool = False,
    escape: str | None = None,
) -> str:
    """A SELECT of the `keep` columns of `table` and the model's `outputs`; with `view`, a CREATE VIEW of it.

    The outputs are those of `to_sql`, and a mapping renames them. "probability" gives a column
    `probability_<class>` for each class, or for `label` alone. The other options are those of `to_sql`.
    """
    check_model(tree)
    spelling = spelling_of(dialect, readable)
    kept = [keep] if isinstance(keep, str) else list(as_tuple(keep, "keep"))
    names, results = zip(*_named_results(tree, outputs, label))
    passed = [spelling.identifier(ALIAS, name) for name in kept]
    _check_distinct([*kept, *names], spelling)
    # Unqualified, a column that is named like an output would mean that output in ClickHouse.
    writer = Writer.of(spelling, tested_features(tree), feature_columns(tree.features, columns), ALIAS)
    if isinstance(tree, Ensemble):
        steps = Arithmetic(tree, dialect_named(dialect))
        scores = sorted({at for each in results for at in steps.scores_behind(each.output, each.column)})
        plan = staged(steps, writer, passed, scores)
        stages, passed = plan.stages, plan.kept
        values = [steps.output(each.output, each.column, plan.raw) for each in results]
    else:
        stages, notes = [], leaf_notes(tree) if 1 < tree.n_leaves <= _MOST_NOTED else []
        values = [
            expression(
                tree, leaf_outputs(tree, each.output.name, each.label), writer, "  ", () if at else notes
            )
            for at, each in enumerate(results)
        ]
    items = [f"{value} AS {spelling.identifier(name)}" for value, name in zip(passed, kept)] + [
        f"{value} AS {spelling.identifier(name)}{'' if name == each.usual_name else f' {each.mark}'}"
        for value, name, each in zip(values, names, results)
    ]
    sql = render(
        "select.jinja",
        comments=_comments(tree, columns, spelling),
        view=None if view is None else spelling.quote(*name_parts(view, spelling)),
        stages=stages,
        # H2 keeps the stages of a view as views, which later queries would read in place of their own.
        stage=STAGE + (f"_{zlib.crc32(repr((view, table, stages)).encode()):08x}_" if view else ""),
        fence=spelling.sums.fence,
        items=items,
        table=spelling.quote(*name_parts(table, spelling)),
        alias=spelling.quote(ALIAS),
    ).removesuffix("\n")
    check_size(sql, spelling, tree)
    return escaped(sql, escape)


def _comments(model: Model, columns: Mapping[str, str] | None, dialect: Dialect) -> list[str]:
    hints = [dialect.sums.hint] if isinstance(model, Ensemble) and dialect.sums.hint else []
    # Drivers look for quotes and braces even in comments, and Spark replaces ${...} there.
    marks = re.compile(r"""('[^'"`{\\]*')|['"`{]""")
    lines = (*header(model, columns), *hints)
    return [marks.sub(lambda found: found[1] or code_point(found[0]), line) for line in lines]


def name_parts(name: Name, dialect: Dialect) -> tuple[str, ...]:
    if not isinstance(name, str | tuple | list) or not name:
        raise TreeRulesError(
            f"A table's name must be text, or a tuple such as (schema, table), not {name!r}."
        )
    parts = (name,) if isinstance(name, str) else tuple(name)
    dialect.identifier(*parts)
    return parts


def _named_results(model: Model, outputs: Outputs, label: Label | None) -> Iterator[tuple[str, Result]]:
    outputs = [outputs] if isinstance(outputs, str) else outputs
    if not outputs:
        raise TreeRulesError(
            Option("outputs", bare=True), f" is empty. Ask for some of {', '.join(OUTPUTS)}."
        )
    for output in outputs:
        check_choice("An output", output, OUTPUTS)
    if label is not None:
        by_class = [output for output in outputs if OUTPUTS[output].classes(model)]
        choose_output(model, (by_class or list(outputs))[0], label)
    for output in outputs:
        name = outputs[output] if isinstance(outputs, Mapping) else output
        for result in results_of(model, output):
            if result.label is None:
                yield name, result
            elif label is None:
                yield f"{name}_{result.label}", result
            elif label == result.label:  # one column, which takes a given name as it is
                yield result.usual_name if name == output else name, result


def _check_distinct(names: Sequence[str], dialect: Dialect) -> None:
    cure = "Rename an output, as in outputs={'prediction': 'answer'}, or build the SELECT from to_sql()."
    for name, count in Counter(names).items():
        dialect.identifier(name)
        if count > 1:
            raise TreeRulesError(f"The result would have two columns named {name!r}. {cure}")
    check_apart(names, dialect, cure)
