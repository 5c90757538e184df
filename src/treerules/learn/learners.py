"""The learners by name, and the one that `fit` uses if it is given none."""

from treerules.errors import TreeRulesError
from treerules.learn.c45 import C45
from treerules.learn.cart import Cart
from treerules.learn.default import Default
from treerules.learn.distill.learner import Distilled
from treerules.learn.forest import Forest
from treerules.learn.id3 import Id3
from treerules.learn.plan import Learner
from treerules.learn.scorecard import Scorecard

__all__ = ["C45", "Cart", "Id3", "Learner"]

ALGORITHMS: dict[str, type[Learner]] = {
    "cart": Cart,
    "id3": Id3,
    "c45": C45,
    "forest": Forest,
    "distilled": Distilled,
    "scorecard": Scorecard,
}
DEFAULT_LEARNER = Default()


def as_learner(learner: Learner | None) -> Learner:
    if learner is not None and not isinstance(learner, Learner):
        names = ", ".join(f"{each.__name__}(...)" for each in ALGORITHMS.values())
        raise TreeRulesError(f"learner must be {names} or None, not {learner!r}.")
    return DEFAULT_LEARNER if learner is None else learner
