"""The split that a learner selects for a table, and how the other features compare with it."""

from collections.abc import Sequence
from typing import Any, Unpack

import numpy as np
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.data.dataset import Dataset, TableOptions
from treerules.data.tables import Columns
from treerules.errors import TreeRulesError, check_whole
from treerules.learn.growth.assembly import trees_of
from treerules.learn.growth.grow import Draft, Level, grow, open_nodes
from treerules.learn.in_memory import InMemory, Sample
from treerules.learn.learners import as_learner
from treerules.learn.plan import Learner, Plan
from treerules.learn.preparing import prepared
from treerules.learn.pruning.error_based import SLACK, columns_to_test, divided
from treerules.learn.splits.coding import MISSING
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, Selector, highest_gain
from treerules.model.criteria import entropy
from treerules.model.nodes import Leaf, Node, Split, Test
from treerules.model.scalars import as_tuple
from treerules.model.tree import Tree, check_tree
from treerules.progress import stay
from treerules.scoring.router import route


@frozen
class _Best:
    """A feature's best split. The branches' figures are of the rows that the learner measures the gain on."""

    test: Test
    gain: float
    split_information: float
    uncorrected_gain: float
    branch_weights: tuple[float, ...]
    branch_entropies: tuple[float, ...] | None
    tolerance: float  # within which gains tie
    is_too_small: bool

    @property
    def gain_ratio(self) -> float:
        return self.gain / self.split_information if self.split_information else 0.0


@frozen(eq=False)
class _Node:
    training: InMemory
    plan: Plan
    sample: Sample

    @classmethod
    def root(cls, data: Any, target: Any, learner: Learner | None, options: TableOptions) -> "_Node":
        learner = as_learner(learner)
        if type(learner).learn is not Learner.learn:
            raise TreeRulesError(
                f"{type(learner).__name__} does not select its splits on this table alone. Use Cart."
            )
        learner, dataset = prepared(learner, data, target, options)
        training = InMemory.of(dataset, learner.needs, map, stay)
        return cls(training, learner.plan(training.summary), training.sample())

    def level(self, selector: Selector | None = None) -> Level:
        return self.training.roots(selector or self.plan.selector, [self.sample])

    def test_of(self, draft: Draft) -> Test | None:
        [tree] = trees_of(draft, self.plan.selector, self.training.dataset.target)
        return tree.root.test if isinstance(tree.root, Split) else None

    def selected(self) -> Test | None:
        return self.test_of(grow(self.level(), evolve(self.plan.limits, max_depth=1), stay))

    def proposals(self, feature: int | None = None, selector: Selector | None = None) -> tuple[Splits, Nodes]:
        level, only = self.level(selector), None if feature is None else np.array([[feature]])
        nodes = evolve(open_nodes(level, self.plan.limits)[1], features=only)
        return level.propose_splits(np.ones(1, bool), nodes)[0], nodes

    def best_of(self, feature: int) -> _Best | None:
        """Each is searched alone: among others, a feature that cannot win is not searched to the end."""
        selector, guard = self.plan.selector, self.plan.guard
        proposals, nodes = self.proposals(feature)
        is_too_small = not len(proposals.in_order())
        split = highest_gain(
            self.proposals(feature, guard.lenient)[0] if is_too_small and guard else proposals, nodes
        )
        if not len(split):
            return None
        stats = self._divided(split)
        test, weight = (
            self.test_of(Draft(1, stats, split, np.ones(1, np.intp))),
            selector.objective.weigh(stats)[0][0],
        )
        if selector.multiway:
            known = self.training.table.codes[feature][self.sample.rows] != MISSING
            stats = evolve(self, sample=self.sample.take(known.nonzero()[0]))._divided(split)
        weights, costs = selector.objective.weigh(stats)
        assert test is not None
        return _Best(
            test,
            gain=float(split.gain[0] if guard else split.gain[0] / weight),
            split_information=float(
                split.split_information[0] if selector.multiway else entropy(weights[1:])
            ),
            uncorrected_gain=float(max(costs[0] - costs[1:].sum(), 0) / weight),
            branch_weights=tuple(weights[1:].tolist()),
            branch_entropies=None
            if selector.objective.is_regression
            else tuple(entropy(stats[1:] * (selector.objective.class_weight or 1)).tolist()),
            tolerance=float(nodes.tolerance[0] / weight),
            is_too_small=is_too_small,
        )

    def _divided(self, split: Splits) -> Array:
        """The statistics of the node, and then of its children."""
        level = self.level()
        return np.concatenate([level.stats, level.divide(split, is_last=True).stats])


def best_split(
    data: Any, target: Any, learner: Learner | None = None, **options: Unpack[TableOptions]
) -> Test | None:
    """The test that the learner puts at the root, before any pruning; or None if it makes a leaf.

    The options are those of `fit`.
    """
    node, start = _Node.root(data, target, learner, options), options.get("start")
    return start.root.test if start and isinstance(start.root, Split) else node.selected()


def split_table(
    data: Any,
    target: Any,
    learner: Learner | None = None,
    *,
    tree: Tree | None = None,
    at: Sequence[int] = (),
    **options: Unpack[TableOptions],
) -> Columns:
    """Why `best_split` gives its test, or why the node `at` a path of branches in `tree` has its own.

    There is a row for each `feature`. The columns are its best `test`, that test's `gain`,
    `split_information` and `gain_ratio`, whether it `passed_guard`, whether it was `chosen`, and the `reason`
    in words; then its `branch_weights`, `branch_entropies` and `uncorrected_gain`, and the guard's
    `average_gain`. Only `C45` has a guard, and its `tree` must be unpruned.
    """
    node, path = _Node.root(data, target, learner, options), as_tuple(at, "at")
    if tree is None and path:
        raise TreeRulesError("at is a path in a tree. Give that as tree=.")
    tree = tree or options.get("start")
    if tree is None:
        selected = node.selected()
    else:
        own, sample = node_at(tree, path, node.training.dataset, node.plan.shares_missing)
        node, selected = evolve(node, sample=sample), own.test if isinstance(own, Split) else None
        _check_is_learned(selected, node, path)
    names = [each.name for each in node.training.dataset.features]
    bests = list(map(node.best_of, range(len(names))))
    winner = None if selected is None else bests[names.index(selected.feature)]
    review = node.plan.guard.review(node.proposals()[0]) if node.plan.guard else {}
    passed, average = (review.get(name, [None] * len(names)) for name in ("passed_guard", "average_gain"))

    def figures(*columns: str) -> Columns:
        return {name: [best and getattr(best, name) for best in bests] for name in columns}

    return {
        "feature": names,
        **figures("test", "gain", "split_information", "gain_ratio"),
        "passed_guard": passed,
        "chosen": [best is not None and best is winner for best in bests],
        "reason": [
            _reason(best, winner, has_passed, "node" if path else "root")
            for best, has_passed in zip(bests, passed)
        ],
        **figures("branch_weights", "branch_entropies", "uncorrected_gain"),
        "average_gain": average,
    }


def _check_is_learned(test: Test | None, node: _Node, path: tuple[int, ...]) -> None:
    if test is not None and test != node.selected():
        raise TreeRulesError(
            f"The node at {path} tests {test.feature!r}, which is not what this learner selects for its "
            "rows. Give the table, learner and options that the tree was fitted with; for C45, fit with "
            "prune=False. A test that start= gave was never selected."
        )


def _reason(best: _Best | None, winner: _Best | None, passed_guard: bool | None, place: str) -> str:
    if best is None:
        return "has no split"
    if best.is_too_small:
        return "branches too small"
    if passed_guard is not None and best.gain < SLACK:
        return "no gain"
    if winner is None:
        return f"the {place} stays a leaf"
    if passed_guard is None:
        return _ranking("gain", best is winner, best.gain >= winner.gain - winner.tolerance)
    if not passed_guard:
        return "gain below average"
    return _ranking("gain ratio", best is winner, best.gain_ratio >= winner.gain_ratio - SLACK)


def _ranking(measure: str, is_winner: bool, is_tied: bool) -> str:
    if is_winner:
        return f"highest {measure}"
    return "ties with an earlier column" if is_tied else f"lower {measure}"


def node_at(tree: Tree, path: Sequence[int], dataset: Dataset, shares_missing: bool) -> tuple[Node, Sample]:
    """With `shares_missing`, a row without a value goes down every branch with part of its weight."""
    check_tree(tree)
    if shares_missing and tree.features != dataset.features:
        raise TreeRulesError(
            "The tree has other features than this table. Give the table that it was fitted on."
        )
    node, rows = tree.root, np.arange(len(dataset.outcomes))
    weights = np.ones(len(rows)) if dataset.weights is None else dataset.weights
    for depth, branch in enumerate(path):
        check_whole("Each step of a path", branch, 0)
        if isinstance(node, Leaf) or branch >= len(node.children):
            raise TreeRulesError(
                f"The path {tuple(path)} leaves the tree after {depth} steps. Take one from a rule."
            )
        if shares_missing:
            rows, weights = divided(node.test, columns_to_test(dataset), (rows, weights))[branch]
        else:
            stump = Tree(Split(node.test, [Leaf(0)] * len(node.children)), tree.features)
            taken = route(stump, dataset.take(rows).table) == branch
            rows, weights = rows[taken], weights[taken]
        node = node.children[branch]
        if not len(rows):
            raise TreeRulesError(f"No row reaches the node at {tuple(path[: depth + 1])}. Choose another.")
    return node, Sample(rows, weights if shares_missing or dataset.weights is not None else None)
