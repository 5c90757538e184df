"""Whether a model's answer only rises, or only falls, with one feature."""

from collections.abc import Iterator, Sequence

from treerules.analysis.monotonicity.ensembles import CannotTell, ensemble_violations
from treerules.analysis.monotonicity.question import Question, Violation
from treerules.analysis.monotonicity.trees import tree_violations
from treerules.model.constraints import Direction
from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.model.tree import Tree

__all__ = ["CannotTell", "Direction", "Violation", "monotone_violations", "violations"]


def monotone_violations(
    tree: Model,
    feature: str,
    direction: Direction,
    *,
    label: Label | None = None,
    order: Sequence[Label] | None = None,
) -> tuple[Violation, ...]:
    """A witness for each pair of leaves whose answers go against `direction` as the feature grows.

    The answer is the prediction, or the probability of the class `label`. `order` lists the classes from
    low to high, which text classes need. Missing values and unseen categories have no place in an order.

    An ensemble gives none if it is proved monotone, or one witness, or else raises `CannotTell`.
    """
    return tuple(violations(tree, feature, direction, label, order))


def violations(
    model: Model, name: str, direction: Direction, label: Label | None, order: Sequence[Label] | None
) -> Iterator[Violation]:
    question = Question.of(model, name, direction, label, order)
    return (
        tree_violations(model, question) if isinstance(model, Tree) else ensemble_violations(model, question)
    )
