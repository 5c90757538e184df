"""What a model may do besides adding up its trees: a link, steps after it, an offset and points."""

import itertools
import math
from collections.abc import Iterable

from attrs import field, frozen

from treerules.errors import TreeRulesError, check_choice
from treerules.model.scalars import Label, as_finite, as_label, as_name, as_tuple
from treerules.model.schema import Task


@frozen
class Link:
    """What turns raw scores into values or probabilities."""

    operation: str | None
    tasks: tuple[Task, ...]
    takes_all_scores: bool = False  # as a list, and not each on its own


LINKS = {
    "identity": Link(None, ("classification", "regression")),
    "sigmoid": Link("sigmoid", ("classification", "regression")),
    "softmax": Link("softmax", ("classification",), takes_all_scores=True),
    "exp": Link("exp", ("regression",)),
    "signed_square": Link("signed_square", ("regression",)),
}

_N_PARAMETERS = {"add": 1, "multiply": 1, "divide": 1, "exp": 0, "sigmoid": 0, "square": 0, "logit": 1}


def _as_numbers(values: Iterable[float]) -> tuple[float, ...]:
    return tuple(map(as_finite, as_tuple(values, "parameters")))


@frozen
class Step:
    """One operation on a score, as in `Step("multiply", [2.5])`.

    "add", "multiply" and "divide" take a number, and "exp", "sigmoid" and "square" none. "logit" takes the
    least share that it allows. "interpolate" takes its knots, x0, y0, x1, y1, ..., with x ascending.
    """

    operation: str
    parameters: tuple[float, ...] = field(default=(), converter=_as_numbers)

    def __attrs_post_init__(self) -> None:
        check_choice("A step's operation", self.operation, [*_N_PARAMETERS, "interpolate"])
        numbers = self.parameters
        if self.operation == "interpolate":
            fits = (
                bool(numbers)
                and not len(numbers) % 2
                and all(a < b for a, b in itertools.pairwise(numbers[::2]))
            )
        else:
            fits = len(numbers) == _N_PARAMETERS[self.operation]
        if (
            not fits
            or (self.operation == "divide" and not numbers[0])
            or (self.operation == "logit" and numbers[0] <= 0)
        ):
            raise TreeRulesError(f"The step {self.operation!r} cannot take {numbers}. See help(Step).")


@frozen
class Offset:
    """A numeric feature that is added to the sum: before the trees, as in XGBoost, or else after them."""

    feature: str = field(converter=as_name)
    is_first: bool = field(default=False, converter=bool)


@frozen
class Points:
    """A score of `points` at `odds` to 1 on `label`, and `doubled_by` more each time that the odds double."""

    label: Label = field(converter=as_label)
    points: float = field(default=600.0, converter=as_finite)
    odds: float = field(default=50.0, converter=as_finite)
    doubled_by: float = field(default=20.0, converter=as_finite)

    def __attrs_post_init__(self) -> None:
        if self.odds <= 0 or not self.doubled_by:
            raise TreeRulesError("odds must be above 0, as 50 is for 50 to 1, and doubled_by may not be 0.")

    def __str__(self) -> str:
        doubling = f"{self.doubled_by:g} more each time the odds double"
        return f"{self.points:g} at {self.odds:g} to 1 on {self.label!r}, and {doubling}"

    @property
    def factor(self) -> float:
        """score = base + factor * ln(odds)"""
        return self.doubled_by / math.log(2)

    @property
    def base(self) -> float:
        return self.points - self.factor * math.log(self.odds)


def check_points(points: object, classes: tuple[Label, ...]) -> None:
    if points is not None and not (
        isinstance(points, Points) and len(classes) == 2 and points.label in classes
    ):
        raise TreeRulesError("points must be None, or Points for one of two classes. Use with_points().")
