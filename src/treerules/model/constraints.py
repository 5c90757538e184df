"""What a tree was asked to obey, and should go on obeying."""

from collections.abc import Iterable, Mapping
from typing import Literal, get_args

from attrs import field, frozen
from attrs.converters import optional

from treerules.errors import TreeRulesError, check_choice, listing, suggestion
from treerules.model.scalars import Label, as_label, as_name
from treerules.model.schema import Feature, Target

Direction = Literal["increasing", "decreasing"]


def _as_directions(
    given: Mapping[str, Direction] | Iterable[tuple[str, Direction]],
) -> tuple[tuple[str, Direction], ...]:
    try:
        directions = dict(given)
    except (TypeError, ValueError):
        raise TreeRulesError(f"monotone must map features to directions, not be {given!r}.") from None
    for name, direction in directions.items():
        check_choice(f"The direction of {name!r}", direction, get_args(Direction))
    return tuple(sorted((as_name(name), direction) for name, direction in directions.items()))


@frozen
class Constraints:
    """The direction in which the value, or the probability of `label`, moves with some features."""

    monotone: tuple[tuple[str, Direction], ...] = field(converter=_as_directions)
    label: Label | None = field(default=None, converter=optional(as_label))


def check_constraints(constraints: object, features: Iterable[Feature], target: Target) -> None:
    if not isinstance(constraints, Constraints):
        raise TreeRulesError(f"constraints must be Constraints(monotone, label), not {constraints!r}.")
    names = [feature.name for feature in features]
    for name in sorted(dict(constraints.monotone).keys() - set(names)):
        raise TreeRulesError(f"monotone names {name!r}, which is not a feature. {suggestion(name, names)}")
    if constraints.label not in (target.classes or [None]):
        wanted = f"one of {listing(target.classes)}" if target.classes else "None in regression"
        raise TreeRulesError(f"The label of the constraints must be {wanted}, not {constraints.label!r}.")
