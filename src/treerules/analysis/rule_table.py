"""A tree's rules and their figures, as a table."""

import functools
from collections.abc import Collection, Sequence
from typing import Any

from treerules.analysis.edits import recount
from treerules.analysis.rules import rules
from treerules.data.tables import Columns, prediction_table
from treerules.errors import TreeRulesError
from treerules.model.pooling import pooled
from treerules.model.stats import ClassStats, Stats
from treerules.model.tree import Tree, leaves
from treerules.regions.wording import describe_all
from treerules.scoring.tally import tally

Figures = Sequence[float | None]


@functools.singledispatch
def column_names(data: Any, tree: Tree) -> Collection[str]:
    """A database registers its own way to tell."""
    return prediction_table(data, tree.features).names


def rule_table(tree: Tree, data: Any = None, *, target: Any = None, weights: Any = None) -> Columns:
    """A row for each rule: `rule_id`, `conditions`, `prediction`, `support`, `share` and, for classes,
    `confidence` and `lift`, or else `mean`, `spread` and `lift`. A figure that is not known is None.

    With `data`, the figures are its own, and `share_shift` and `confidence_shift` or `mean_shift` say how far
    they lie above those of training. Data without the target gives only support and share, with its shift.
    """
    names: Columns = {
        "rule_id": [rule.id for rule in rules(tree)],
        "conditions": [describe_all(rule.conditions) for rule in rules(tree)],
        "prediction": [rule.prediction for rule in rules(tree)],
    }
    trained = _figures(tree)
    if data is None:
        if target is not None or weights is not None:
            raise TreeRulesError(
                "target and weights describe the rows of data. Give data, or leave them out."
            )
        return names | trained
    if target is None and tree.target.name not in column_names(data, tree):
        support = tally(data, tree, None, weights).weight.tolist()
        found: Columns = {"support": support, "share": _ratios(support, [sum(support)] * len(support))}
    else:
        found = _figures(recount(tree, data, target=target, weights=weights))
    shifts = {
        f"{name}_shift": [None if None in (new, old) else new - old for new, old in zip(found[name], olds)]
        for name, olds in trained.items()
        if name in found and name in ("share", "confidence", "mean")
    }
    return names | found | shifts


def _figures(tree: Tree) -> Columns:
    whole = tree.root.stats or pooled([leaf.stats for leaf in leaves(tree)])
    support = [rule.support for rule in rules(tree)]
    measures = ("confidence",) if tree.classes else ("mean", "spread")
    measured = {name: [getattr(rule, name) for rule in rules(tree)] for name in measures}
    return {
        "support": support,
        "share": _ratios(support, [whole.weight if whole else None] * len(support)),
        **measured,
        "lift": _ratios(measured[measures[0]], _baselines(tree, whole)),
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
