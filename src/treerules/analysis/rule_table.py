"""A tree's or a scorecard's rules, and their figures, as a table."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve

from treerules.analysis.catches import catches
from treerules.analysis.edits.recounting import CountedRows
from treerules.analysis.rules import plain_conditions, rules
from treerules.arrays import Array
from treerules.data.features import numbers_in
from treerules.data.tables import Columns, Table
from treerules.data.targets import complete, read_weights
from treerules.errors import Option, TreeRulesError, check_amount
from treerules.model.criteria import CRITERIA
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import has_class_weights, leaf_probabilities
from treerules.model.rates import class_position, stability_term, whole_stats, wilson_interval
from treerules.model.scalars import Label, as_tuple
from treerules.model.stats import ClassStats, Stats
from treerules.model.tree import Tree, leaves
from treerules.scoring.router import route
from treerules.scoring.tally import column_names
from treerules.words.branches import check_most, describe_all

Figures = Sequence[float | None]

_OF_CLASSES = ("confidence",)
_OF_VALUES = ("mean", "spread")
_OF_EVENTS = ("events", "exposure", "event_rate")
_OF_LABEL = ("lift", "rate", "rate_low", "rate_high", "capture")
_SHIFTING = ("share", "confidence", "mean", "event_rate", "rate")
_OPTION = Option("quantiles", bare=True)


def rule_table(
    tree: Model,
    data: Any = None,
    *,
    target: Any = None,
    weights: Any = None,
    exposure: Any = None,
    columns: Mapping[str, str] | None = None,
    label: Label | None = None,
    quantiles: float | Sequence[float] | None = None,
    plain: bool = False,
    max_categories: int | None = None,
) -> Columns:
    """A row for each rule: `rule_id`, `conditions`, `prediction`, `support`, `share`, `lift` and, as suits
    the tree, `confidence`; `mean` and `spread`; or `events`, `exposure` and `event_rate`. None is not known.

    `label` adds that class's `rate`, its 95% interval and its `capture`, and makes the lift that class's.

    With `data`, the figures are its own, the `_shift` columns say how far they lie above those of training,
    and `psi` is each rule's term of the population stability index. Without the target there are only shares.
    `quantiles` adds those of a regression target. The other options are those of `recount` and `to_text`.

    A scorecard's rules have `points`, and may overlap. So with `data`, the `alone_` columns count the rows
    that no other rule catches, `added_` those that no rule above catches, and `cumulative_` those that this
    rule or one above catches.
    """
    table = _names(tree, plain, max_categories)
    if data is None:
        given = {
            "target": target,
            "weights": weights,
            "exposure": exposure,
            "columns": columns,
            "quantiles": quantiles,
        }
        for name in (name for name, value in given.items() if value is not None):
            raise TreeRulesError(
                Option(name, bare=True), " is about the rows of data. Give data, or leave it out."
            )
    sample = None if data is None else CountedRows.of(tree, data, target, weights, exposure, columns)
    has_target = sample is not None and (
        target is not None or tree.target.name in column_names(sample.rows, tree)
    )
    if isinstance(tree, Ensemble):
        if quantiles is not None:
            raise TreeRulesError(_OPTION, " is for the leaves of a tree, not for a scorecard. Leave it out.")
        return table | _of_scorecard(tree, sample, label, has_target)
    table, trained = table | _answers(tree, label), _figures(tree, label)
    if sample is None:
        return table | trained
    if not has_target:
        support = evolve(sample, target=None).tally(tree).weight.tolist()
        found: Columns = {"support": support, "share": _ratios(support, [sum(support)] * len(support))}
    else:
        found = _figures(sample.counted(evolve(tree, cutoff=None)), label)
        if label is not None and (sizes := sample.effective_sizes(tree)):
            intervals = (
                wilson_interval(rate * size, size) if size else (None, None)
                for rate, size in zip(found["rate"], sizes)
            )
            found["rate_low"], found["rate_high"] = map(list, zip(*intervals))
    if quantiles is not None:
        found |= leaf_quantiles(tree, sample, quantiles)
    return table | found | _drift(trained, found)


def _of_scorecard(
    card: Ensemble, sample: CountedRows | None, label: Label | None, has_target: bool
) -> Columns:
    found, whole = rules(card, label=label), whole_stats(card.trees[0])
    points, support = [rule.points for rule in found], [rule.support for rule in found]
    shares = _ratios(support, [whole.weight if whole else None] * len(found))
    if sample is None:
        return {"points": points, "support": support, "share": shares}
    caught = catches(card, sample, card.favoured_class if label is None else label, has_target=has_target)
    shifts = _drift({"share": shares}, {"share": caught["share"]})["share_shift"]
    return {"points": points, **caught, "share_shift": shifts}


def _names(tree: Model, plain: bool, most: int | None) -> Columns:
    check_most(most)
    return {
        "rule_id": [rule.id for rule in rules(tree)],
        "conditions": [
            describe_all(plain_conditions(rule) if plain else rule.conditions, most) for rule in rules(tree)
        ],
    }


def _answers(tree: Tree, label: Label | None) -> Columns:
    names: Columns = {"prediction": [rule.prediction for rule in rules(tree)]}
    if label is not None and (has_class_weights(tree) or any(leaf.probabilities for leaf in leaves(tree))):
        column = class_position(tree, label)
        names["probability"] = leaf_probabilities(tree)[:, column].tolist()  # which is not the rate
    return names


def _figures(tree: Tree, label: Label | None) -> Columns:
    found, whole = rules(tree, label=label), whole_stats(tree)

    def read(names: Sequence[str]) -> Columns:
        return {name: [getattr(rule, name) for rule in found] for name in names}

    own = (
        _OF_CLASSES if tree.classes else _OF_EVENTS if CRITERIA[tree.criterion].counts_events else _OF_VALUES
    )
    support, levels = read(["support", "confidence" if tree.classes else "mean"]).values()
    return {
        "support": support,
        "share": _ratios(support, [whole.weight if whole else None] * len(support)),
        **read(own),
        **({"lift": _ratios(levels, _baselines(tree, whole))} if label is None else read(_OF_LABEL)),
    }


def _baselines(tree: Tree, whole: Stats | None) -> Figures:
    """For each rule, the share of its class among all rows, or the mean of all rows."""
    if whole is None or not whole.weight:
        return [None] * tree.n_leaves
    if isinstance(whole, ClassStats):
        shares = {label: weight / whole.weight for label, weight in zip(tree.classes, whole.weights)}
        return [shares[leaf.value] for leaf in leaves(tree)]
    return [whole.mean] * tree.n_leaves


def _ratios(parts: Figures, wholes: Figures) -> list[float | None]:
    return [part / whole if part is not None and whole else None for part, whole in zip(parts, wholes)]


def _drift(trained: Columns, found: Columns) -> Columns:
    def compared(name: str, compare: Any) -> list[float | None]:
        return [None if None in pair else compare(*pair) for pair in zip(trained[name], found[name])]

    shifts = {
        f"{name}_shift": compared(name, lambda old, new: new - old) for name in _SHIFTING if name in found
    }
    return shifts | {"psi": compared("share", stability_term)}


def leaf_quantiles(tree: Tree, sample: CountedRows, quantiles: Any) -> Columns:
    """A column such as `quantile_0.5` for each, with None for a leaf without rows."""
    levels, table = _checked(quantiles), sample.rows
    if tree.classes:
        raise TreeRulesError(
            _OPTION, " needs a regression tree. For a class's rate, use ", Option("label"), "."
        )
    if not isinstance(table, Table):
        raise TreeRulesError(_OPTION, " needs a table in memory. Fetch the rows, or leave it out.")
    values = numbers_in(complete(table.column_or_values(sample.target, "target"))).astype(np.float64)
    leaves, given = route(tree, table), read_weights(table, sample.weights)
    weights = np.ones(len(values)) if given is None else given
    order = np.lexsort((values, leaves))
    order = order[weights[order] > 0]
    are_counts = bool((weights == np.floor(weights)).all())
    found = [
        _quantiles(values[rows], weights[rows], levels, are_counts).tolist()
        if len(rows)
        else [None] * len(levels)
        for rows in np.split(order, np.searchsorted(leaves[order], np.arange(1, tree.n_leaves)))
    ]
    names = (f"quantile_{level!r}".removesuffix(".0") for level in levels.tolist())
    return dict(zip(names, map(list, zip(*found))))


def _checked(quantiles: Any) -> Array:
    levels = (quantiles,) if np.isscalar(quantiles) else as_tuple(quantiles, "quantiles")
    for level in levels:
        check_amount("quantiles", level)
        if level > 1:
            raise TreeRulesError(
                _OPTION, f" are shares from 0 to 1, such as 0.5 for the median, not {level!r}."
            )
    return np.array(levels, np.float64)


def _quantiles(ascending: Array, weights: Array, levels: Array, are_counts: bool) -> Array:
    """Whole weights repeat rows, and quantile q of n rows is interpolated at rank q (n - 1), counted from 0.

    With other weights, it is the least value at which the running weight reaches the share q of the total.
    """
    if not are_counts:
        return np.asarray(np.quantile(ascending, levels, weights=weights, method="inverted_cdf"))
    running = weights.cumsum()
    ranks = levels * (running[-1] - 1)
    low, high = (
        ascending[running[:-1].searchsorted(at, "right")] for at in (np.floor(ranks), np.ceil(ranks))
    )
    return np.asarray(low + (high - low) * (ranks % 1))
