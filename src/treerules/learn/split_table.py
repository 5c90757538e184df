"""The split that a learner selects for a table, and how the other features compare with it."""

from typing import Any, Unpack

import numpy as np
from attrs import evolve, frozen

from treerules.data.dataset import Dataset, TableOptions
from treerules.data.tables import Columns
from treerules.learn.fit import Training, dataset_for
from treerules.learn.growth.assembly import tree_of
from treerules.learn.growth.grow import Draft, Level, Limits, Surveyed, grow, open_nodes
from treerules.learn.learners import C45, Learner
from treerules.learn.multiway import SLACK, C45Selector
from treerules.learn.options import checked
from treerules.learn.recipes import as_learner
from treerules.learn.splits.proposals import Selector
from treerules.model.impurity import class_impurity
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
    learner = as_learner(learner)
    dataset = dataset_for(learner, data, target, checked(options))
    return _selected(*_root(dataset, learner), dataset.target)


def split_table(
    data: Any, target: Any, learner: Learner | None = None, **options: Unpack[TableOptions]
) -> Columns:
    """Why `best_split` gives its test. There is a row for each `feature`.

    The columns are its best `test`, that test's `gain`, `split_information` and `gain_ratio`, whether it
    `passed_guard` (None unless the learner is `C45`), whether it was `chosen`, and the `reason` in words.
    """
    learner = as_learner(learner)
    dataset = dataset_for(learner, data, target, checked(options))
    root, limits = _root(dataset, learner)
    names = [feature.name for feature in dataset.features]
    # Each is searched alone, because among others a feature that cannot win is not searched to the end.
    bests = [
        _best_of(evolve(dataset, features=(feature,), columns=(column,)), learner)
        for feature, column in zip(dataset.features, dataset.columns)
    ]
    selected, passed = _selected(root, limits, dataset.target), _guard(root, limits)
    winner = None if selected is None else bests[names.index(selected.feature)]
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


def _root(dataset: Dataset, learner: Learner) -> tuple[Level, Limits]:
    return Training.of(dataset, learner, map).start()


def _survey(root: Level, limits: Limits) -> Surveyed:
    return root.survey(np.ones(1, bool), open_nodes(root, limits)[1])


def _selected(root: Level, limits: Limits, target: Target) -> Test | None:
    node = tree_of(grow(root, evolve(limits, max_depth=1), stay), root.selector, target).root
    return node.test if isinstance(node, Split) else None


def _guard(root: Level, limits: Limits) -> list[bool | None]:
    selector = root.selector
    if not isinstance(selector, C45Selector):
        return [None] * len(selector.codings)
    candidates = selector.candidates(_survey(root, limits).proposals)
    passed = set(candidates.feature[selector.passes_guard(candidates)].tolist())
    return [feature in passed for feature in range(len(selector.codings))]


def _best_of(dataset: Dataset, learner: Learner) -> _Best | None:
    """The best split of a table with one feature, whether or not the learner would make it."""
    root, limits = _root(dataset, learner)
    survey, selector = _survey(root, limits), root.selector
    _, tolerance = open_nodes(root, limits)
    split = Selector.choose(selector, survey.proposals, tolerance)  # by gain alone
    if not len(split):
        if not isinstance(learner, C45) or learner.min_samples_leaf == 1:
            return None
        small = _best_of(dataset, evolve(learner, min_samples_leaf=1))
        return None if small is None else evolve(small, is_too_small=True)
    stats = np.concatenate([root.stats, survey.divide(split, is_last=True).stats])
    node = tree_of(Draft(stats, split, np.ones(1, np.intp)), selector, dataset.target).root
    assert isinstance(node, Split)
    weights = selector.criterion.weigh(stats)[0]
    gain = split.gain[0] if isinstance(learner, C45) else split.gain[0] / weights[0]
    information = split.balance[0] if selector.multiway else class_impurity(weights[1:], "entropy")
    return _Best(node.test, float(gain), float(information), float(tolerance[0] / weights[0]))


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
