"""Sets of one feature's values, closed under `&`, `|` and `~`. Tests, rules and exports all use these."""

import functools
from collections.abc import Iterable
from typing import Any, cast

from attrs import field, frozen

from treerules.errors import TreeRulesError
from treerules.model.nodes import Groups, Test, missing_branch
from treerules.model.scalars import Label, Span, following, previous, typed
from treerules.words.branches import comparisons, describe, membership, phrases

FEW = 8
"""Fewer categories or branches than this are searched one by one, as that is quicker than an index."""


class _Values:
    __slots__ = ()

    def __or__(self: Any, other: "Condition") -> "Condition":
        return cast(Condition, ~(~self & ~other))

    def __str__(self: Any) -> str:
        return describe(self)


@frozen
class Ranges(_Values):
    """Numbers, dates or timestamps in any of the `spans`, which are sorted and apart; and missing or not."""

    feature: str
    spans: tuple[Span, ...]
    missing: bool

    @property
    def has_none(self) -> bool:
        """Whether it holds no value, apart from the missing one."""
        return not self.spans

    @property
    def has_all(self) -> bool:
        """Whether it holds every value, apart from the missing one."""
        return self.spans == ((None, None),)

    def holds(self, value: Any) -> bool:
        """Whether it holds a value of the feature's type, or None."""
        if value is None:
            return self.missing
        return any(
            (low is None or low < value) and (high is None or value <= high) for low, high in self.spans
        )

    def alternatives(self, *, named: bool = True, most: int | None = None) -> list[str]:
        """Phrases of which it holds exactly if one does. A missing value passes no comparison."""
        words = functools.partial(comparisons, feature=self.feature, spans=self.spans, gaps=(~self).spans)
        return phrases(self.feature, None if self.has_all else words, missing=self.missing, named=named)

    def __invert__(self) -> "Ranges":
        edges = [None, *(edge for span in self.spans for edge in span), None]
        gaps = list(zip(edges[::2], edges[1::2]))
        if self.spans:
            gaps = gaps[self.spans[0][0] is None : len(gaps) - (self.spans[-1][1] is None)]
        return Ranges(self.feature, tuple(gaps), not self.missing)

    def __and__(self, other: "Condition") -> "Ranges":
        spans, theirs = [], _as_ranges(other).spans
        try:
            for low, high in self.spans:
                for its_low, its_high in theirs:
                    start = its_low if low is None else low if its_low is None else max(low, its_low)
                    end = its_high if high is None else high if its_high is None else min(high, its_high)
                    if start is None or end is None or start < end:
                        spans.append((start, end))
        except TypeError:
            raise _clash(self.feature) from None
        return Ranges(self.feature, tuple(spans), self.missing and other.missing)


@frozen(cache_hash=True)
class Levels(_Values):
    """The categories in `values` or, if `others`, all but those, unseen ones too; and missing or not."""

    feature: str
    values: tuple[Label, ...] = field(eq=lambda values: frozenset(typed(values)))
    others: bool
    missing: bool

    @functools.cached_property
    def _positions(self) -> dict[Label, int]:
        return {value: position for position, value in enumerate(self.values)}

    def _lists(self, value: Label) -> bool:
        return value in (self.values if len(self.values) < FEW else self._positions)

    @property
    def has_none(self) -> bool:
        """Whether it holds no value, apart from the missing one."""
        return not self.values and not self.others

    @property
    def has_all(self) -> bool:
        """Whether it holds every value, apart from the missing one."""
        return not self.values and self.others

    def holds(self, value: Any) -> bool:
        """Whether it holds a value of the feature's type, or None."""
        return self.missing if value is None else self._lists(value) != self.others

    def alternatives(self, *, named: bool = True, most: int | None = None) -> list[str]:
        """Phrases of which it holds exactly if one does. A missing value passes no comparison."""
        words = functools.partial(membership, values=self.values, others=self.others, most=most)
        return phrases(self.feature, None if self.has_all else words, missing=self.missing, named=named)

    def __invert__(self) -> "Levels":
        return levels(self.feature, self.values, others=not self.others, missing=not self.missing)

    def __and__(self, other: "Condition") -> "Condition":
        if isinstance(other, Ranges):
            if other.has_all or other.has_none:
                return self & Levels(self.feature, (), other.has_all, other.missing)
            return other & self
        if (
            self.values
            and other.values
            and isinstance(self.values[0], str) != isinstance(other.values[0], str)
        ):
            raise _clash(self.feature)
        missing = self.missing and other.missing
        if self.others and other.others:
            return levels(
                self.feature, dict.fromkeys(self.values + other.values), others=True, missing=missing
            )
        listed, rest = (other, self) if self.others else (self, other)
        candidates = listed.values
        if not rest.others and len(rest.values) * FEW < len(candidates):  # so walk the shorter list
            positions = sorted(listed._positions[value] for value in filter(listed._lists, rest.values))
            candidates = tuple(candidates[position] for position in positions)
        kept = (value for value in candidates if rest._lists(value) != rest.others)
        return levels(self.feature, kept, others=False, missing=missing)


Condition = Ranges | Levels


def levels(feature: str, values: Iterable[Label], *, others: bool, missing: bool) -> Levels:
    """Builds `Levels` in its one form: booleans have no unseen values, so they are listed outright."""
    values = tuple(values)
    if values and type(values[0]) is bool:
        values = tuple(value for value in (False, True) if (value in values) != others)
        return Levels(feature, () if len(values) == 2 else values, len(values) == 2, missing)
    return Levels(feature, values, others, missing)


def is_empty(condition: Condition) -> bool:
    return condition.has_none and not condition.missing


def is_everything(condition: Condition) -> bool:
    return condition.has_all and condition.missing


def intersects(one: Condition, other: Condition) -> bool:
    """`not is_empty(one & other)`, without building the intersection of ranges."""
    if one.missing and other.missing:
        return True
    if isinstance(one, Levels) or isinstance(other, Levels):
        are_open = all(isinstance(each, Levels) and each.others for each in (one, other))
        return are_open or not (one & other).has_none
    for low, high in one.spans:
        for its_low, its_high in other.spans:
            if (low is None or its_high is None or low < its_high) and (
                high is None or its_low is None or its_low < high
            ):
                return True
    return False


def _as_ranges(condition: Condition) -> Ranges:
    """Numbers used as categories are points on the number line."""
    if isinstance(condition, Ranges):
        return condition
    if any(isinstance(value, str) for value in condition.values):
        raise _clash(condition.feature)
    spans: list[Span] = []
    for point in sorted(map(float, condition.values)):
        touches = bool(spans) and spans[-1][1] == previous(point)
        spans.append((spans.pop()[0] if touches else previous(point), point))
    points = Ranges(condition.feature, tuple(spans), condition.missing != condition.others)
    return ~points if condition.others else points


def _clash(feature: str) -> TreeRulesError:
    return TreeRulesError(f"{feature!r} is tested as two different types. Give the column one type.")


def branch_conditions(test: Test) -> tuple[Condition, ...]:
    """For each child, exactly the values that take its branch."""
    missing = missing_branch(test)
    if not isinstance(test, Groups):
        left = Ranges(test.feature, ((None, None if following(test.at) is None else test.at),), missing == 0)
        return left, ~left
    listed = [[value for value in group if value is not None] for group in test.groups]
    listed[test.default] = [value for at, group in enumerate(listed) if at != test.default for value in group]
    return tuple(
        levels(test.feature, values, others=branch == test.default, missing=branch == missing)
        for branch, values in enumerate(listed)
    )
