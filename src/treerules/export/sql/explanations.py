"""Contributions and reasons as stages. `analysis/explanation/paths.py` has the formula and its letters."""

import itertools
import math
from collections.abc import Mapping, Sequence

from treerules.analysis.explanation.paths import Leg, Path, Paths, paths_of
from treerules.analysis.explanation.ranking import Ranking
from treerules.errors import TreeRulesError
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.formulas import constant
from treerules.export.sql.path_tables import add_path_tables
from treerules.export.sql.predicates import Writer
from treerules.export.sql.results import Result
from treerules.export.sql.stages import Chain
from treerules.model.ensemble import Model
from treerules.regions.conditions import Condition

_MOST_PATHS, _MOST_PRODUCTS = 128, 2048  # that are written out, as those of a scorecard are
_MOST_GRAINS = 2.0**48  # of a reason. Only an offset can have more


def add_explanations(
    chain: Chain, writer: Writer, model: Model, results: Sequence[Result], ranking: Ranking | None
) -> dict[Result, str]:
    """Adds the stages behind these contributions and reasons, and gives the SQL of each."""
    dialect, paths = chain.dialect, paths_of(model, results[0].label)
    n_products = sum(len(path.legs) * 2 ** (len(path.legs) - 1) for path in paths.paths)
    is_small = len(paths.paths) <= _MOST_PATHS and n_products <= _MOST_PRODUCTS
    _check_can_explain(dialect, is_small=is_small)
    if is_small:
        parts, temporary = _add_conditions(chain, writer, paths)
        joined = tables = ""
    else:
        parts, temporary, joined, tables = add_path_tables(chain, writer, paths)
    offset = None if paths.offset is None else writer.value(paths.offset)
    amounts = _credited(paths, parts, offset, dialect)
    columns = {each.name: f"p{at}" for at, each in enumerate(model.features, 1) if each.name in amounts}
    chain.add({column: amounts[name] for name, column in columns.items()}, temporary, joined, tables)

    found = {
        "contributions": [
            *(
                chain.read(columns[each.name]) if each.name in columns else constant(0.0, dialect)
                for each in model.features
            ),
            constant(paths.base, dialect),
        ]
    }
    if ranking:
        are_shown = any(each.output == "contributions" for each in results)
        found["reasons"] = _add_reasons(chain, ranking, paths.grain, columns, offset, keeps_parts=are_shown)
    return {each: found[each.output][each.place or 0] for each in results}


def _check_can_explain(dialect: Dialect, *, is_small: bool) -> None:
    cure = "Use contributions() or reasons() in Python, or to_code(..., reasons=True)."
    if dialect.explains == "nothing":
        raise TreeRulesError(
            f"Contributions and reasons are not offered in {dialect.name}, as their query has never run "
            f"there. {cure}"
        )
    if dialect.explains == "small models" and not is_small:
        raise TreeRulesError(
            f"{dialect.name} can run contributions and reasons only for a model as small as a scorecard, "
            f"with up to {_MOST_PATHS} shallow leaves. {cure}"
        )


def _add_conditions(chain: Chain, writer: Writer, paths: Paths) -> tuple[dict[str, str], list[str]]:
    """A stage with o for each leg. Gives the part of each player, and the stage's columns."""

    def o(conditions: Sequence[Condition]) -> str:
        return " * ".join(f"CASE WHEN {writer.predicate(each).sql} THEN 1 ELSE 0 END" for each in conditions)

    tests = dict.fromkeys(leg.conditions for path in paths.paths for leg in path.legs)
    names = {conditions: f"o{at}" for at, conditions in enumerate(tests, 1)}
    chain.add({name: o(conditions) for conditions, name in names.items()})
    terms: dict[str, list[str]] = {}
    for path in paths.paths:
        passes = {leg: chain.read(names[leg.conditions]) for leg in path.legs}
        for at, leg in enumerate(path.legs):
            terms.setdefault(leg.player, []).append(_part(path, at, passes, chain.dialect))
    return {name: "\n    + ".join(own) for name, own in terms.items()}, list(names.values())


def _part(path: Path, at: int, passes: Mapping[Leg, str], dialect: Dialect) -> str:
    """What a path gives one of its n legs, with the integral worked out.

    That is (o - z) times a sum over the subsets S of the other legs, of
    value * |S|! (n - 1 - |S|)! / n! * (product of z outside S) * (product of o in S).
    """
    own, others = path.legs[at], path.legs[:at] + path.legs[at + 1 :]
    products = []
    for size in range(len(others) + 1):
        weight = path.value / len(path.legs) / math.comb(len(others), size)
        for known in itertools.combinations(others, size):
            factor = weight * math.prod(leg.share for leg in others if leg not in known)
            products.append(" * ".join([constant(factor, dialect), *(passes[leg] for leg in known)]))
    return f"({passes[own]} - {constant(own.share, dialect)}) * ({' + '.join(products)})"


def _credited(paths: Paths, parts: Mapping[str, str], offset: str | None, dialect: Dialect) -> dict[str, str]:
    """The contribution of each feature that has any, from the parts of the players."""
    terms: dict[str, list[str]] = {}
    for name, part in parts.items():
        count = len(paths.credited[name])
        for feature in paths.credited[name]:
            terms.setdefault(feature, []).append(f"({part}) / {count}" if count > 1 else part)
    if paths.offset is not None:
        terms.setdefault(paths.offset, []).append(f"{constant(paths.sign, dialect)} * {offset}")
    return {feature: " + ".join(own) for feature, own in terms.items()}


def _add_reasons(
    chain: Chain,
    ranking: Ranking,
    grain: float,
    columns: Mapping[str, str],
    offset: str | None,
    *,
    keeps_parts: bool,
) -> list[str]:
    """Gives the SQL of each reason's text.

    Of n candidates, each gets a whole number u: n times its push in grains, and a remainder that tells which
    it is and breaks ties. Each reason is then the largest u below that of the reason before it.
    """
    dialect = chain.dialect
    pushes = {
        reason.text: " + ".join(chain.read(columns[name]) for name in reason.features if name in columns)
        for reason in reversed(ranking.candidates)
        if not columns.keys().isdisjoint(reason.features)
    }
    count, candidates = len(pushes), {}
    for at, push in enumerate(pushes.values()):
        if offset:  # which may be missing, or far beyond the range of whole numbers
            top = constant(_MOST_GRAINS * grain, dialect)
            is_none = f"{offset} IS NULL OR {push} < 0"
            push = f"CASE WHEN {is_none} THEN 0 WHEN {push} > {top} THEN {top} ELSE {push} END"
        grains = f"FLOOR(({push}) / {constant(grain, dialect)} + {constant(0.5, dialect)})"
        candidates[f"u{at + 1}"] = f"CAST({grains} AS {dialect.types.whole}) * {count} + {at}"
    chain.add(candidates, () if keeps_parts else columns.values())

    arms = "".join(f" WHEN {at} THEN {dialect.result(text)}" for at, text in enumerate(pushes))
    texts, left = [], list(map(chain.read, candidates))
    n_reasons = min(ranking.top, count)
    for place in range(1, n_reasons + 1):
        chain.add(
            {f"r{place}": dialect.sums.greatest(["0", *left])}, candidates if place == n_reasons else ()
        )
        chosen = chain.read(f"r{place}")
        texts.append(
            f"CASE WHEN {chosen} >= {count} THEN CASE {dialect.remainder.format(chosen, count)}{arms} END END"
        )
        left = [f"CASE WHEN {each} < {chosen} THEN {each} ELSE 0 END" for each in map(chain.read, candidates)]
    return texts + [f"CAST(NULL AS {dialect.types.text})"] * (ranking.top - n_reasons)
