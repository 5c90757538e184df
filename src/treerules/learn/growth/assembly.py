"""From a draft's arrays to the frozen nodes of a tree."""

import math
from collections.abc import Iterable, Sequence
from itertools import compress, pairwise, repeat
from typing import Any

import numpy as np
from attrs import fields_dict

from treerules.arrays import Array, changes, first_best, ranges, starts_of
from treerules.learn.growth.grow import Draft
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.proposals import UNSEEN, Splits
from treerules.learn.splits.selector import Selector
from treerules.model.impurity import TOLERANCE, heaviest
from treerules.model.nodes import Groups, Leaf, Split, Test, Threshold
from treerules.model.origin import UNKNOWN, Origin
from treerules.model.scalars import Cut, Label
from treerules.model.schema import Feature, Target
from treerules.model.stats import ClassStats, Stats
from treerules.model.tree import Tree
from treerules.model.unchecked import blanks, collector_paused, filled

_Groups = tuple[tuple[Label | None, ...], ...]


def tests_of(splits: Splits, selector: Selector, defaults: Array) -> list[Test]:
    """The splits as tests. `defaults` is the branch for what a node has not seen."""
    tests = np.empty(len(splits), object)
    order = splits.feature.argsort(kind="stable")
    for positions in np.split(order, changes(splits.feature[order]).nonzero()[0])[1:]:
        its, default = splits.take(positions), defaults[positions]
        coding = selector.codings[its.feature[0]]
        names = repeat(coding.feature.name)
        found: Sequence[Test]
        if coding.feature.has_levels:
            groups = _groups(its, coding.feature, selector)
            if (is_rare := selector.rare_codes.get(int(its.feature[0]))) is not None:
                rare = set(compress((None, *coding.feature.levels), is_rare.tolist()))
                groups, sides = zip(*map(_without_rare, groups, default.tolist(), repeat(rare)))
                default = np.array(sides)
            found = filled(blanks(Groups, len(its)), feature=names, groups=groups, default=default.tolist())
        else:
            cuts, default = _cuts(its, coding, selector), np.where(its.missing > UNSEEN, its.missing, default)
            found = filled(blanks(Threshold, len(its)), feature=names, at=cuts, default=default.tolist())
        tests[positions] = _objects(found)
    return list(tests)


def _objects(values: Sequence[Any]) -> Array:
    return np.fromiter(values, object, len(values))


def _cuts(splits: Splits, coding: Coding, selector: Selector) -> list[Cut]:
    is_cut = splits.high != MISSING
    cuts = iter(selector.thresholds(coding, splits.low[is_cut], splits.high[is_cut]))
    return [next(cuts) if has_one else math.inf for has_one in is_cut.tolist()]


def _groups(splits: Splits, feature: Feature, selector: Selector) -> Iterable[_Groups]:
    if selector.multiway:
        return repeat(tuple((level,) for level in feature.levels))
    if feature.kind == "ordered":
        return map(_runs, repeat(feature), splits.low.tolist(), splits.high.tolist(), splits.missing.tolist())
    # Sorted by split and side, with missing last, the members of each group stand together.
    sides = np.arange(0, 2 * len(splits), 2).repeat(splits.n_listed) + splits.goes_right
    codes = splits.listed[(2 * sides + (splits.listed == MISSING)).argsort(kind="stable")]
    groups = _pieces(tuple(map((None, *feature.levels).__getitem__, codes.tolist())), np.bincount(sides))
    return zip(groups[::2], groups[1::2])


def _without_rare(groups: _Groups, default: int, rare: set[Label | None]) -> tuple[_Groups, int]:
    """Rare levels stay together, so their side becomes the default. Missing values keep their own."""
    side = next((side for side, group in enumerate(groups) if not rare.isdisjoint(group)), default)
    listed = [tuple(level for level in group if level not in rare) for group in groups]
    if side != default and not any(None in group for group in groups):
        listed[default] += (None,)
    return tuple(listed), side


def _pieces(values: tuple[Any, ...], sizes: Array) -> list[tuple[Any, ...]]:
    return [values[first:stop] for first, stop in pairwise([0, *sizes.cumsum().tolist()])]


def _runs(feature: Feature, low: int, high: int, missing: int) -> _Groups:
    """Two runs of an ordered feature. Levels that the node did not see go to the nearer side."""
    cut = len(feature.levels) if high == MISSING else (low + high) // 2
    groups: list[tuple[Any, ...]] = [feature.levels[:cut], feature.levels[cut:]]
    if missing != UNSEEN:
        groups[missing] += (None,)
    return tuple(groups)


def heaviest_children(weights: Array, n_branches: Array) -> Array:
    """For each split, the first of its heaviest children, whose `weights` are laid end to end."""
    if not len(n_branches):
        return n_branches
    starts = starts_of(n_branches)
    return np.asarray(
        first_best(weights, starts, n_branches, np.maximum.reduceat(weights, starts) * TOLERANCE)[1] - starts
    )


@collector_paused()
def trees_of(draft: Draft, selector: Selector, target: Target, origin: Origin = UNKNOWN) -> Sequence[Tree]:
    """A tree for each root."""
    objective, splits, count = selector.objective, draft.splits, draft.n_roots
    n_branches = selector.n_branches(splits)
    children = ranges(draft.first_child, n_branches)
    stats: Sequence[Stats]
    if target.task == "regression":
        weights, values = draft.stats[:, 0], draft.stats[:, 1]
        kind = objective.criterion.stats
        columns = dict(zip(fields_dict(kind), draft.stats.T.astype(np.float64).tolist()))
        stats = filled(blanks(kind, len(weights)), **columns)
    else:
        weights = draft.stats.sum(1)
        majority = heaviest(draft.stats * (objective.class_weight or 1))
        is_empty = weights[children] == 0
        majority[children[is_empty]] = majority[splits.node.repeat(n_branches)[is_empty]]
        values = _objects(target.classes)[majority]
        stats = filled(
            blanks(ClassStats, len(weights)), weights=zip(*draft.stats.T.astype(np.float64).tolist())
        )
    leaves = np.setdiff1d(np.append(children, np.arange(count)), splits.node, assume_unique=True)
    nodes, all_stats = np.empty(len(stats), object), _objects(stats)
    nodes[leaves] = _objects(
        filled(blanks(Leaf, len(leaves)), value=values[leaves].tolist(), stats=all_stats[leaves])
    )
    nodes[splits.node] = _objects(inner := blanks(Split, len(splits)))
    filled(
        inner,
        test=tests_of(splits, selector, heaviest_children(weights[children], n_branches)),
        children=_pieces(tuple(nodes[children]), n_branches),
        stats=all_stats[splits.node],
    )
    return filled(
        blanks(Tree, count),
        root=nodes[:count],
        features=repeat(selector.features),
        target=repeat(target),
        criterion=repeat(objective.criterion.name),
        class_weight=repeat(objective.class_weight),
        origin=repeat(origin),
    )
