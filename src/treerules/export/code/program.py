"""The neutral form that every language is printed from: what to read, and then ladders or tables.

A tree's ladder tests the row's own values. An ensemble, or a tree that is too large for a ladder, first
encodes the row as an array `x` of numbers, with NaN for missing:

    number, boolean    itself
    category           its position in `Input.levels`, or their count if it is unseen
    date               days since 1970
    timestamp          that and, in the next slot, microseconds since midnight; one float64 cannot hold both
"""

import datetime as dt
import functools
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from attrs import evolve, frozen

from treerules.export.ladder import ladder
from treerules.model.ensemble import Model
from treerules.model.schema import Feature, ValueType
from treerules.model.tree import Tree, tested_features
from treerules.regions.conditions import Condition, Levels

Relation = Literal["at_most", "above", "one_of", "none_of", "true", "false", "missing", "present"]
EPOCH = dt.datetime(1970, 1, 1)


@frozen
class Input:
    """A column that the code reads."""

    feature: Feature
    slot: int  # its position in `x`

    @property
    def reader(self) -> str:
        """The function that reads it. A category without levels is only asked if it is there."""
        if self.feature.has_levels and not self.feature.levels:
            return "value"
        return "nonzero" if self.feature.zero_as_missing else self.feature.value_type

    @property
    def is_coded(self) -> bool:
        return self.feature.has_levels and self.feature.value_type != "boolean"

    @functools.cached_property
    def levels(self) -> list[Any]:
        """In the order in which C searches them."""
        if self.feature.value_type == "text":
            return sorted(self.feature.levels, key=lambda level: c_bytes(str(level)))
        return (
            [False, True] if not self.is_coded else sorted(float(each) + 0.0 for each in self.feature.levels)
        )

    @functools.cached_property
    def codes(self) -> dict[Any, int]:
        return {level: code for code, level in enumerate(self.levels)}


def c_bytes(text: str) -> bytes:
    """A C string cannot hold NUL, so it is written as in modified UTF-8."""
    return text.encode(errors="surrogatepass").replace(b"\0", b"\xc0\x80")


def inputs_of(model: Model) -> dict[str, Input]:
    inputs, slot = {}, 0
    for feature in tested_features(model):
        inputs[feature.name] = Input(feature, slot)
        slot += 2 if feature.kind == "timestamp" else 1
    return inputs


def day_number(moment: dt.date) -> int:
    return moment.toordinal() - EPOCH.toordinal()


def microseconds(moment: dt.date) -> int:
    """Since 1970."""
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    return (moment - EPOCH) // dt.timedelta(microseconds=1)


@frozen
class Clause:
    """True if a value that is present stands in the relation to `values`, or if it is missing and may be."""

    source: Input
    type: ValueType
    relation: Relation
    values: tuple[Any, ...] = ()
    or_missing: bool = False


@frozen
class Arm:
    """A `Rung` of the ladder, with its condition lowered."""

    depth: int
    clause: Clause | None
    leaf: int | None


def arms_of(tree: Tree, inputs: Mapping[str, Input], *, encoded: bool) -> Iterator[Arm]:
    for rung in ladder(tree):
        clause = None if rung.condition is None else _lowered(rung.condition, inputs[rung.condition.feature])
        yield Arm(rung.depth, _on_array(clause) if clause and encoded else clause, rung.leaf)


def _lowered(condition: Condition, source: Input) -> Clause:
    clause = functools.partial(Clause, source, source.feature.value_type, or_missing=condition.missing)
    if condition.has_none or condition.has_all:
        return clause("present" if condition.has_all else "missing")
    if not isinstance(condition, Levels):
        [(low, high)] = condition.spans
        return clause("at_most", (high,)) if low is None else clause("above", (low,))
    if source.feature.value_type == "boolean":
        return clause("true" if condition.values[0] else "false", condition.values)
    return clause("none_of" if condition.others else "one_of", condition.values)


def _on_array(clause: Clause) -> Clause:
    """The same test of `x`. A timestamp takes two tests there, which only tables have."""
    values = clause.values
    if clause.source.feature.has_levels:
        values = tuple(sorted(clause.source.codes[value] for value in values))
    elif clause.type == "date":
        values = tuple(map(day_number, values))
    relation = "one_of" if clause.relation in ("true", "false") else clause.relation
    return evolve(clause, type="number", relation=relation, values=values)
