"""A whole SELECT or CREATE VIEW around a model's outputs."""

import zlib
from collections.abc import Mapping, Sequence

from treerules.analysis.explanation.ranking import Ranking, ReasonGroups, ranking_of
from treerules.errors import Option, TreeRulesError
from treerules.export.header import leaf_notes
from treerules.export.sql.case import NeedsStages, expression, spelling_of, summed
from treerules.export.sql.comments import comments_on
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.dialects import dialect_named
from treerules.export.sql.explanations import add_explanations
from treerules.export.sql.formulas import MOST_RULES, Adder, Speller
from treerules.export.sql.predicates import Writer, feature_columns
from treerules.export.sql.results import Outputs, Result, check_distinct, named_results
from treerules.export.sql.stages import ALIAS, MOST_READ, STAGE, Chain, add_inputs, add_sums, input_names
from treerules.export.sql.statements import Name, Source, Statement, name_parts
from treerules.model.ensemble import Ensemble, Model
from treerules.model.fingerprint import fingerprint
from treerules.model.formula import Sum
from treerules.model.outputs import leaf_outputs
from treerules.model.program import lower
from treerules.model.scalars import Label, as_tuple
from treerules.model.tree import Tree, check_model, tested_features


def to_select(
    tree: Model,
    dialect: str,
    table: Name | None = None,
    *,
    query: str | None = None,
    keep: str | Sequence[str] = (),
    outputs: Outputs = "prediction",
    label: Label | None = None,
    top: int = 4,
    groups: ReasonGroups | None = None,
    view: Name | None = None,
    columns: Mapping[str, str] | None = None,
    readable: bool = False,
    escape: str | None = None,
) -> str:
    """A SELECT of the `keep` columns of `table` and the model's `outputs`; with `view`, a CREATE VIEW of it.

    A `query` takes the place of the table, and is written as it stands, so it may be `{{ ref('loans') }}`.
    `keep="*"` keeps every column. The outputs are those of `to_sql`, and a mapping renames them.
    "probability" gives a column `probability_<class>` for each class, or for `label` alone. "contributions"
    and "reasons" give what the functions of those names do, with `label`, `top` and `groups`. The other
    options are those of `to_sql`.
    """
    check_model(tree)
    spelling = spelling_of(dialect, readable)
    source = Source.of(table, query, spelling, escape)
    named = list(named_results(tree, outputs, label, top, spelling))
    names, results = [name for name, _ in named], [result for _, result in named]
    # Unqualified, a column that is named like an output would mean that output in ClickHouse.
    reader = Writer.of(spelling, tested_features(tree), feature_columns(tree.features, columns), ALIAS)
    kept = _kept(keep)
    known = sorted({path[-1] for path in reader.paths.values()}) if kept is None else kept
    check_distinct([*known, *names], spelling)
    has_reasons = any(each.output == "reasons" for each in results)
    if groups is not None and not has_reasons:
        raise TreeRulesError(Option("groups", bare=True), " words the reasons. Add 'reasons' to the outputs.")
    ranking = ranking_of(tree, label, top, groups) if has_reasons else None

    # H2 keeps the stages of a view as views, which later queries would read in place of their own.
    mark = f"_{zlib.crc32(repr((view, source, fingerprint(tree), names)).encode()):08x}_" if view else ""
    chain = Chain(dialect_named(dialect), STAGE + mark, kept)
    values = _values(tree, chain, reader, results, ranking)
    items = [
        f"{values[each]} AS {spelling.identifier(name)}{'' if name == each.usual_name else f' {each.mark}'}"
        for name, each in named
    ]
    explains = any(each.place is not None for each in results)
    comments = comments_on(tree, spelling, columns, ranking.candidates if ranking else (), explains=explains)
    if spelling.sums.hint and (not _is_short(tree) or any(stage.tables for stage in chain.stages)):
        comments.append(spelling.sums.hint)
    statement = Statement(tree, spelling, comments, source, chain.stages, [*chain.kept_items(), *items])
    return statement.query() if view is None else statement.views(name_parts(view, spelling))


def _kept(keep: str | Sequence[str]) -> list[str] | None:
    """None stands for all columns."""
    names = [keep] if isinstance(keep, str) else list(as_tuple(keep, "keep"))
    if "*" in names and len(names) > 1:
        raise TreeRulesError(Option("keep", "*"), " keeps every column. Leave out the other names.")
    return None if "*" in names else names


def _is_short(model: Model) -> bool:
    """Whether its answers read best without stages."""
    return isinstance(model, Tree) or (model.is_scorecard and len(model.trees) <= MOST_RULES)


def _values(
    model: Model, chain: Chain, reader: Writer, results: Sequence[Result], ranking: Ranking | None
) -> dict[Result, str]:
    """Adds the stages that the results need, and gives the SQL of each in the final SELECT."""
    answers = [each for each in results if each.place is None]
    explaining = [each for each in results if each.place is not None]
    if _is_short(model) and not explaining:
        return _expressions(model, chain.dialect, reader, answers)
    if chain.kept is None and chain.dialect.all_but is None:
        return _beside_all_columns(model, chain.dialect, reader, results)
    program = lower(model)
    adder = Adder.of(model, chain.dialect)
    scores = adder.sums_behind((each.output, each.column) for each in answers)
    names = input_names([each.name for each in program.inputs], model.n_leaves)
    writer = add_inputs(chain, reader, names, {score: adder.start(score) for score in scores})
    values = add_explanations(chain, writer, model, explaining, ranking) if explaining else {}
    if isinstance(model, Tree):
        return values | _expressions(model, chain.dialect, writer, answers)
    sums = add_sums(chain, adder, adder.addends(writer, scores) if scores else {}, names.values())
    known = sums.get(Sum(0)) if model.offset else None
    return values | {
        each: Speller(program, chain.dialect, sums, each.column).output(each.output, known)
        for each in answers
    }


def _expressions(
    model: Model, dialect: Dialect, writer: Writer, results: Sequence[Result]
) -> dict[Result, str]:
    """One for each result, as `to_sql` writes it."""
    if isinstance(model, Ensemble):
        return {each: summed(model, dialect, each.output, each.column, writer) for each in results}
    notes = leaf_notes(model) if 1 < model.n_leaves <= MOST_READ else []
    return {
        each: expression(
            model, leaf_outputs(model, each.output, each.label), writer, "  ", () if at else notes
        )
        for at, each in enumerate(results)
    }


def _beside_all_columns(
    model: Model, dialect: Dialect, reader: Writer, results: Sequence[Result]
) -> dict[Result, str]:
    """For an engine in which `*` would also show the stages' own columns, so that there can be no stages."""
    cause = (f"{dialect.name} cannot leave columns out of *, so ", Option("keep", "*"))
    cure = ("Name the columns to ", Option("keep", bare=True), ".")
    if any(each.place is not None for each in results):
        raise TreeRulesError(*cause, " does not go with contributions or reasons. ", *cure)
    try:
        return _expressions(model, dialect, reader, results)
    except NeedsStages as error:
        raise TreeRulesError(
            *cause, f" needs one expression for each output. {error.cause} ", *cure
        ) from error
