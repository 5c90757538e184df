"""The split that a learner selects for a table, and how the other features compare with it."""

from typing import Any, Unpack

import numpy as np
from attrs import evolve, frozen

from treerules.data.dataset import TableOptions
from treerules.data.tables import Columns
from treerules.learn.fit import dataset_for
from treerules.learn.growth.assembly import trees_of
from treerules.learn.growth.grow import Draft, Level, grow, open_nodes
from treerules.learn.learners import as_learner
from treerules.learn.memory.training import InMemory
from treerules.learn.plan import Learner, Plan
from treerules.learn.pruning.error_based import SLACK
from treerules.learn.splits.proposals import Splits
from treerules.learn.splits.selector import Nodes, highest_gain
from treerules.model.criteria import entropy
from treerules.model.nodes import Split, Test
from treerules.model.schema import Target
from treerules.progress import stay


@frozen
class _Best:
    """A feature's best split."""

    test: Test
    gain: float
    split_information: float
    tolerance: float  # within which gains tie
    is_too_small: bool = False

    @property
    def gain_ratio(self) -> float:
        return self.gain / self.split_information if self.split_information else 0.0


def best_split(
    data: Any, target: Any, learner: Learner | None = None, **options: Unpack[TableOptions]
) -> Test | None:
    """The test that the learner puts at the root, before any pruning; or None if it makes a leaf.

    The options are those of `fit`.
    """
    training, plan = _prepared(data, target, learner, options)
    return _selected(training.roots(plan.selector, [training.sample()]), plan, training.dataset.target)


def split_table(
    data: Any, target: Any, learner: Learner | None = None, **options: Unpack[TableOptions]
) -> Columns:
    """Why `best_split` gives its test. There is a row for each `feature`.

    The columns are its best `test`, that test's `gain`, `split_information` and `gain_ratio`, whether it
    `passed_guard` (None unless the learner is `C45`), whether it was `chosen`, and the `reason` in words.
    """
    training, plan = _prepared(data, target, learner, options)
    names, answers = [each.name for each in training.dataset.features], training.dataset.target
    root = training.roots(plan.selector, [training.sample()])
    bests = [_best_of(root, plan, feature, answers) for feature in range(len(names))]
    selected = _selected(root, plan, answers)
    winner = None if selected is None else bests[names.index(selected.feature)]
    review = plan.guard.review(_proposals(root, plan)[0]) if plan.guard else {}
    passed = review.get("passed_guard", [None] * len(names))
    return {
        "feature": names,
        **{
            name: [None if best is None else getattr(best, name) for best in bests]
            for name in ("test", "gain", "split_information", "gain_ratio")
        },
        "passed_guard": passed,
        "chosen": [best is not None and best is winner for best in bests],
        "reason": [_reason(best, winner, has_passed) for best, has_passed in zip(bests, passed)],
    }


def _prepared(
    data: Any, target: Any, learner: Learner | None, options: TableOptions
) -> tuple[InMemory, Plan]:
    learner = as_learner(learner)
    training = InMemory.of(dataset_for(learner, data, target, options), learner._needs, map, stay)
    return training, learner._plan(training.summary)


def _selected(root: Level, plan: Plan, target: Target) -> Test | None:
    [tree] = trees_of(grow(root, evolve(plan.limits, max_depth=1), stay), plan.selector, target)
    return tree.root.test if isinstance(tree.root, Split) else None


def _proposals(root: Level, plan: Plan, feature: int | None = None) -> tuple[Splits, Nodes]:
    only = None if feature is None else np.array([[feature]])
    nodes = evolve(open_nodes(root, plan.limits)[1], features=only)
    return root.propose_splits(np.ones(1, bool), nodes)[0], nodes


def _best_of(root: Any, plan: Plan, feature: int, target: Target) -> _Best | None:
    """A feature's best split, whether or not the learner would make it.

    Each is searched alone, because among others a feature that cannot win is not searched to the end.
    """
    proposals, nodes = _proposals(root, plan, feature)
    if is_too_small := not len(proposals.in_order()) and plan.guard:
        proposals, nodes = _proposals(evolve(root, selector=is_too_small.lenient), plan, feature)
    split, selector = highest_gain(proposals, nodes), plan.selector
    if not len(split):
        return None
    stats = np.concatenate([root.stats, root.divide(split, is_last=True).stats])
    [tree] = trees_of(Draft(1, stats, split, np.ones(1, np.intp)), selector, target)
    assert isinstance(tree.root, Split)
    weights = selector.objective.weigh(stats)[0]
    gain = split.gain[0] if plan.guard else split.gain[0] / weights[0]
    information = split.split_information[0] if selector.multiway else entropy(weights[1:])
    tolerance = nodes.tolerance[0] / weights[0]
    return _Best(tree.root.test, float(gain), float(information), float(tolerance), bool(is_too_small))


def _reason(best: _Best | None, winner: _Best | None, passed_guard: bool | None) -> str:
    if best is None:
        return "has no split"
    if best.is_too_small:
        return "branches too small"
    if passed_guard is not None and best.gain < SLACK:
        return "no gain"
    if winner is None:
        return "the root stays a leaf"
    if passed_guard is None:
        return _ranking("gain", best is winner, best.gain >= winner.gain - winner.tolerance)
    if not passed_guard:
        return "gain below average"
    return _ranking("gain ratio", best is winner, best.gain_ratio >= winner.gain_ratio - SLACK)


def _ranking(measure: str, is_winner: bool, is_tied: bool) -> str:
    if is_winner:
        return f"highest {measure}"
    return "ties with an earlier column" if is_tied else f"lower {measure}"
