"""A whole SELECT or CREATE VIEW around a model's outputs."""

import math
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from attrs import frozen

from treerules.errors import Option, TreeRulesError, check_choice
from treerules.export.code.text import identifiers, snake_case
from treerules.export.header import code_point, header, leaf_notes
from treerules.export.rendering import render
from treerules.export.sql.case import check_size, expression, spelling_of
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.formulas import Adder, Speller
from treerules.export.sql.literals import escaped
from treerules.export.sql.predicates import Writer, check_apart, feature_columns
from treerules.model.ensemble import Ensemble, Model
from treerules.model.formula import Formula, Sum
from treerules.model.outputs import OUTPUTS, Output, choose_output, leaf_outputs
from treerules.model.program import Program, lower
from treerules.model.scalars import Label, as_tuple
from treerules.model.tree import check_model, tested_features

Name = str | Sequence[str]
"""One identifier, or the parts of a qualified name."""
Outputs = str | Sequence[str] | Mapping[str, str]

_MOST_NOTED = 1000
"""Nobody reads a model with more leaves, and notes and names bring it closer to an engine's limit on text."""
ALIAS = "t"
STAGE = "treerules_stage"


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
        adder = Adder(lower(tree), dialect_named(dialect))
        chain = staged(
            adder, writer, passed, adder.sums_behind((each.output.name, each.column) for each in results)
        )
        stages, passed = chain.stages, chain.kept
        values = [
            Speller(adder.program, adder.dialect, chain.sums, each.column).output(
                each.output.name, chain.sums[Sum(0)] if tree.offset else None
            )
            for each in results
        ]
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
    lines = (*header(model, columns), *lower(model).notes.values(), *hints)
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


# An ensemble's sums as a chain of common table expressions.
#
# The first reads each input once, and names the kept ones `k1`, `k2`, .... Each of the
# others adds some trees to the running sums `s1`, `s2`, .... So no expression is deep, and all outputs share
# one sum.


@frozen
class Staged:
    stages: list[list[str]]  # the select list of each
    kept: list[str]  # as a SELECT from the last one reads them
    sums: dict[Formula, str]


def staged(adder: Adder, reader: Writer, kept: Sequence[str], scores: Sequence[int]) -> Staged:
    """`reader` reads the table's columns, and `kept` are expressions on it."""
    quote = adder.dialect.quote
    keys = [quote(f"k{number}") for number in range(1, len(kept) + 1)]
    names = _input_names(adder.program, len(kept))
    operands = list(map(quote, names.values()))
    # Unqualified, a sum would mean its own new value in ClickHouse.
    sums = {score: (quote(ALIAS, f"s{score + 1}"), quote(f"s{score + 1}")) for score in scores}
    writer = reader.prepared(names)
    cases = adder.addends(writer, scores)

    first = zip(
        [*kept, *map(reader.value, names), *map(adder.start, scores)],
        [*keys, *operands, *(name for _, name in sums.values())],
    )
    stages = [[f"{value} AS {name}" for value, name in first]]
    n_stages = _n_stages(adder, [len(each) for each in cases.values()])
    for stage in range(n_stages):
        is_last = stage == n_stages - 1
        carried = keys if is_last else keys + operands
        items = [", ".join(carried)] if carried else []
        for score, (so_far, name) in sums.items():
            first_case, stop = (len(cases[score]) * each // n_stages for each in (stage, stage + 1))
            total = adder.total(so_far, cases[score][first_case:stop])
            items.append(f"{total} AS {name}")
        stages.append(items)
    return Staged(
        stages,
        [f"{quote(ALIAS)}.{key}" for key in keys],
        {Sum(score): so_far for score, (so_far, _) in sums.items()},
    )


def _input_names(program: Program, n_kept: int) -> dict[str, str]:
    """Close to the features' own, and apart from every name that the statement itself uses."""
    features = [each.name for each in program.inputs]
    if sum(tree.n_leaves for tree in program.trees) > _MOST_NOTED:
        return {name: f"x{number}" for number, name in enumerate(features, 1)}
    numbers = range(1, 1 + max(n_kept, len(program.start)))
    taken = {ALIAS, "s", "v", *(f"{letter}{number}" for letter in "ks" for number in numbers)}
    return identifiers(
        features, lambda words: re.sub("^(?=treerules)", "x_", snake_case(words)), taken, unicode=False
    )


def _n_stages(adder: Adder, counts: Sequence[int]) -> int:
    way, most = adder.dialect.sums, adder.most_terms * adder.dialect.sums.most_stages
    if max(counts) > most:
        raise TreeRulesError(
            f"{adder.dialect.name} can add up {most:,} trees for each score, and this model has "
            f"{max(counts):,}. Train fewer, shrink the model with distill(), or use to_code()."
        )
    return min(max(math.ceil(sum(counts) / way.stage_terms), 1), max(*counts, 1), way.most_stages)
