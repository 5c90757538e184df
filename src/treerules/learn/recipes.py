"""What each learner means for the grower: its task, its selector and its limits."""

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice
from treerules.learn.cart import CartSelector
from treerules.learn.criteria import Criterion
from treerules.learn.growth.grow import Limits
from treerules.learn.learners import C45, DEFAULT_LEARNER, Cart, Id3, Learner, row_count
from treerules.learn.multiway import SLACK, C45Selector, Id3Selector
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.leaf_size import LeafSize
from treerules.learn.splits.proposals import Selector
from treerules.model.completion import complete_class_weight, complete_criterion
from treerules.model.impurity import TOLERANCE
from treerules.model.schema import TASK_OF_CRITERION, Target, Task

MOST_BRANCHES = 1000


def as_learner(learner: Learner | None) -> Learner:
    if learner is None:
        return DEFAULT_LEARNER
    if not isinstance(learner, Learner):
        raise TreeRulesError(f"learner must be Cart(...), Id3(...), C45(...) or None, not {learner!r}.")
    return learner


def _criterion_name(learner: Learner) -> str | None:
    return learner.criterion if isinstance(learner, Cart) and learner.criterion != "log_loss" else "entropy"


def stated_task(learner: Learner, task: Task | None) -> Task | None:
    """The task, if the learner or the user has settled it."""
    if task is not None:
        check_choice("task", task, ("classification", "regression"))
    name = _criterion_name(learner)
    implied = None if name is None else TASK_OF_CRITERION[name]
    if task is not None and implied not in (None, task):
        what = f"criterion={name!r}" if isinstance(learner, Cart) else type(learner).__name__
        raise TreeRulesError(f"{what} is for {implied}, but task={task!r}. Use Cart() with no criterion.")
    return task or implied


def selector_and_limits(
    learner: Learner, target: Target, codings: tuple[Coding, ...], totals: Array, n_rows: int
) -> tuple[Selector, Limits]:
    """`totals` is the table's weight in each class or, in regression, one number for all of it."""
    criterion = Criterion(complete_criterion(_criterion_name(learner), target.task), len(target.classes))
    if isinstance(learner, Cart):
        criterion = attrs.evolve(criterion, class_weight=_class_weight(learner, target, totals))
        least_weight = learner.min_weight_fraction_leaf * float(
            (totals * (criterion.class_weight or 1)).sum()
        )
        min_leaf = LeafSize(row_count(learner.min_samples_leaf, n_rows), least_weight * (1 - TOLERANCE))
        return CartSelector(criterion, codings, min_leaf), Limits(
            max_depth=learner.max_depth,
            min_rows=max(row_count(learner.min_samples_split, n_rows), 2 * min_leaf.rows),
            min_decrease=learner.min_impurity_decrease,
            max_leaves=learner.max_leaf_nodes,
        )
    for feature in (coding.feature for coding in codings if len(coding.feature.levels) > MOST_BRANCHES):
        raise TreeRulesError(
            f"Column {feature.name!r} has {len(feature.levels)} levels, and {type(learner).__name__} makes a "
            f"branch for each, up to a limit of {MOST_BRANCHES}. Leave it out with ignore=, or use Cart."
        )
    if isinstance(learner, Id3):
        return Id3Selector(criterion, codings), Limits(max_depth=learner.max_depth)
    assert isinstance(learner, C45)
    selector = C45Selector(criterion, codings, learner.min_samples_leaf, n_rows)
    return selector, Limits(min_weight=2 * learner.min_samples_leaf - SLACK)


def _class_weight(learner: Cart, target: Target, totals: Array) -> tuple[float, ...] | None:
    if learner.class_weight is None:
        return None
    if learner.class_weight != "balanced":
        return complete_class_weight(dict(learner.class_weight), target)
    shares = np.where(totals > 0, totals * np.count_nonzero(totals), totals.sum())
    return complete_class_weight((totals.sum() / shares).tolist(), target)
