"""The columns that boundary rows have, and the values that these can hold."""

import functools
import itertools
import math
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from attrs import field, frozen

from treerules.model.schema import Feature
from treerules.regions.boundaries.values import as_read
from treerules.regions.boxes import Box
from treerules.regions.conditions import Condition
from treerules.regions.examples import anything, values_in
from treerules.regions.rows import Row

Nearest = Callable[[Any], Sequence[Any]]
"""From a value to those next to it that a column can hold. For None, they are the forms of missing."""


def plain_values(feature: Feature) -> Nearest:
    """For a column that holds any value of its type. A number is a float, and may be missing as NaN."""
    if feature.value_type != "number":
        return lambda value: [value]
    return lambda value: [None, math.nan] if value is None else [float(value)]


@frozen(eq=False)
class Columns:
    """A feature that a box leaves free gets a plain value or, if it has a pool, a random one from that."""

    nearest: Mapping[Feature, Nearest]
    pools: Mapping[str, Sequence[Any]] = field(factory=dict)
    draw: random.Random = field(factory=lambda: random.Random(0))
    _plain: dict[Condition, list[Any]] = field(factory=dict, init=False)

    @functools.cached_property
    def features(self) -> dict[str, Feature]:
        return {feature.name: feature for feature in self.nearest}

    @functools.cached_property
    def _free(self) -> dict[str, Sequence[Any]]:
        return {
            name: self.pools.get(name) or self._first(anything(each)) for name, each in self.features.items()
        }

    def held(self, condition: Condition, values: Iterable[Any] | None = None) -> Iterator[Any]:
        """What the column holds for these values, or for the condition's edges, as far as that meets it."""
        feature = self.features[condition.feature]
        near = self.nearest[feature]
        for value in values_in(condition, feature) if values is None else values:
            yield from (stored for stored in near(value) if condition.holds(as_read(stored, feature)))

    def row_in(self, box: Box) -> list[Row]:
        """One row in the box, or none if the columns cannot hold one."""
        pools = self._free | {name: self._first(condition) for name, condition in box.items()}
        if not all(pools.values()):
            return []
        share = self.draw.random
        return [{name: pool[int(share() * len(pool))] for name, pool in pools.items()}]

    def _first(self, condition: Condition) -> list[Any]:
        if (found := self._plain.get(condition)) is None:
            found = self._plain[condition] = list(itertools.islice(self.held(condition), 1))
        return found
