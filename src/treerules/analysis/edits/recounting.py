"""Puts fresh statistics into a tree."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np
from attrs import evolve, frozen

from treerules.analysis.edits.constraints import broken_constraints, upheld
from treerules.analysis.edits.grafting import with_classes
from treerules.data.sources import stored_rows
from treerules.data.targets import read_weights
from treerules.errors import Option, TreeRulesError, warn
from treerules.model.ensemble import Model
from treerules.model.impurity import decided, leaf_values
from treerules.model.nodes import Leaf
from treerules.model.pooling import summed_up
from treerules.model.scalars import Label
from treerules.model.schema import UNNAMED
from treerules.model.stats import ClassStats, Stats
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, check_model, check_tree, leaves, outline
from treerules.scoring.tally import ClassTally, Tally, ValueTally, column_names, opened, tally


@frozen(eq=False)
class CountedRows:
    """Rows to count a model on, weighted as its training rows were."""

    rows: Any
    target: Any
    weights: Any
    exposure: Any

    @classmethod
    def of(
        cls,
        model: Model,
        data: Any,
        target: Any,
        weights: Any,
        exposure: Any,
        columns: Mapping[str, str] | None,
    ) -> "CountedRows":
        """`weights` of False are none."""
        check_model(model)
        rows = opened(data, model, target, columns)
        weights = _weights_of_the_fit(model, rows) if weights is None else weights
        return cls(
            rows,
            model.target.name if target is None else target,
            None if weights is False else weights,
            exposure,
        )

    def tally(self, model: Model) -> Tally:
        return tally(self.rows, model, self.target, self.weights, self.exposure)

    def counted(self, tree: Tree) -> Tree:
        """The tree with these rows' statistics, and a target that says how they were weighted."""
        exposure = _name_of(self.exposure) or tree.target.exposure
        target = evolve(tree.target, weights=_name_of(self.weights), exposure=exposure)
        return with_fresh_stats(evolve(tree, target=target), self.tally(tree))

    def effective_sizes(self, tree: Tree) -> list[float] | None:
        """How many equal rows each leaf's weighted ones are worth: (sum of w)^2 / sum of w^2 (Kish 1965)."""
        weights = None if stored_rows(self.rows) else read_weights(self.rows, self.weights)
        if weights is None:
            return None
        total, squares = (
            tally(self.rows, tree, None, (weights / weights.max()) ** power).weight for power in (1, 2)
        )
        return list((total**2 / np.where(squares > 0, squares, 1)).tolist())


def _weights_of_the_fit(model: Model, rows: Any) -> str | None:
    name = model.target.weights
    if name is None or name in column_names(rows, model):
        return name
    source = "weights" if name == UNNAMED else f"the weights {name!r}, which this table lacks"
    warn(
        f"The model was fitted with {source}. Each row counts once here, so the figures cannot be compared "
        "with those of training. Give ",
        Option("weights"),
        ".",
    )
    return None


def recount(
    tree: Tree,
    data: Any,
    *,
    relabel: bool = False,
    target: Any = None,
    weights: Any = None,
    exposure: Any = None,
    columns: Mapping[str, str] | None = None,
) -> Tree:
    """The tree with every node's statistics taken from `data`.

    Leaves keep their values unless `relabel`; one without rows keeps its value anyway, with support 0.
    Labels that only the data has become classes. `target`, `weights` and `exposure` default to the columns
    that the tree was trained with. `columns` maps features to columns with other names.
    """
    check_tree(tree)
    counted = CountedRows.of(tree, data, target, weights, exposure, columns).counted(tree)
    origin = evolve(tree.origin, weights=counted.target.weights, exposure=counted.target.exposure)
    counted = evolve(counted, origin=origin)
    if relabel:
        return upheld(_relabelled(counted, tree), "The fresh figures")
    if tree.constraints and not tree.classes:
        for name, (direction, witness) in broken_constraints(_relabelled(counted, tree)).items():
            warn(
                f"The fresh means break the constraint that {name!r} is {direction}: "
                f"{witness}. The leaves keep their values, which obey it."
            )
    return upheld(counted, "The fresh figures")


def _name_of(given: Any) -> str | None:
    if given is None or isinstance(given, str):
        return given
    return str(name) if isinstance(name := getattr(given, "name", None), str) and name else UNNAMED


def with_fresh_stats(tree: Tree, found: Tally) -> Tree:
    """The same values. Stated probabilities stay only in the leaves of which nothing new is known."""
    fresh: list[Stats]
    if isinstance(found, ClassTally):
        known = len(tree.classes)
        columns = [*range(known), *(known + np.flatnonzero(found.weights[:, known:].any(0))).tolist()]
        tree = with_classes(tree, tuple(_as_class_of(tree, found.labels[column]) for column in columns))
        fresh = list(map(ClassStats, found.weights[:, columns].tolist()))
    else:
        assert isinstance(found, ValueTally)
        fresh = evolve(found, mean=np.where(found.weight > 0, found.mean, leaf_values(tree))).stats(tree)
    return _with_leaves(
        tree,
        [
            Leaf(leaf.value, stats, None if _is_news(stats, leaf.stats) else leaf.probabilities)
            for leaf, stats in zip(leaves(tree), fresh)
        ],
    )


def _as_class_of(tree: Tree, label: Label) -> Label:
    """A column of whole numbers may arrive as floats, and one of booleans as numbers."""
    converted = type(tree.classes[0])(label)
    if converted != label:
        raise TreeRulesError(
            f"The target holds {label!r}, but the tree's leaves are classes such as {tree.classes[0]!r}. "
            "If they are quantities, build the tree with target=Target(name, 'regression')."
        )
    return converted


def _is_news(fresh: Any, old: Stats | None) -> bool:
    """Whether a leaf has rows, and others than before."""
    if not fresh.weight or old is None:
        return bool(fresh.weight)
    figures = (
        each.weights if isinstance(each, ClassStats) else attrs.astuple(each)[:2] for each in (fresh, old)
    )
    return not all(map(math.isclose, *figures))


def _relabelled(counted: Tree, before: Tree) -> Tree:
    """A value that a constraint shaped stays for as long as the figures that it was shaped from."""

    def relabelled(leaf: Leaf, old: Leaf) -> Leaf:
        stats: Any = leaf.stats
        if not stats.weight or (before.constraints and not _is_news(stats, old.stats)):
            return leaf
        if not counted.classes:
            return Leaf(stats.mean, stats)
        votes = np.multiply(stats.weights, counted.class_weight or 1)
        return Leaf(counted.classes[decided(counted, votes / votes.sum())], stats) if votes.any() else leaf

    return _with_leaves(counted, list(map(relabelled, leaves(counted), leaves(before))))


def _with_leaves(tree: Tree, fresh: list[Leaf]) -> Tree:
    return evolve(tree, root=summed_up(cut_at(tree, dict(zip(outline(tree).leaves, fresh)))))
