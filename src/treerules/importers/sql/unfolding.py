"""Unfolds WHENs into a tree, by splitting a box of rows until all of it takes one arm.

Boxes are exact, so no leaf is made that no row can reach. An arm without a leaf is thus unreachable.
"""

import functools
import math
import operator
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import evolve, frozen
from toolz import groupby

from treerules.errors import TreeRulesError
from treerules.importers.sql.logic import All, Arm, Comparison, Logic, Not, Null, Outcome, Predicate, When
from treerules.model.nodes import Groups, Test, Threshold
from treerules.regions.boxes import Box, narrowed
from treerules.regions.conditions import Condition, Levels, Ranges, intersects, is_empty, is_everything
from treerules.words.branches import MOST_CATEGORIES, describe_all

SPARE_LEAVES = 10_000
"""A tree may have this many leaves, and one more for each comparison in the SQL."""
_LOOKAHEAD = 6
"""So many of the following WHENs have a say in which column is tested first."""


@frozen
class Junction:
    """AND or OR of parts, of which no two are conditions on one feature."""

    is_and: bool
    parts: tuple["Clause", ...]


Clause = bool | Condition | Junction
"""A predicate on features."""
Branches = list[Condition]
"""Of one split."""


def unfolded(logic: Logic, condition_of: Callable[[Comparison], Condition]) -> list[Test | Arm]:
    """The tree's nodes in preorder, with an arm for each leaf."""
    clause_of = functools.cache(lambda when: _clause(when.predicate, condition_of))
    nodes: list[Branches | Arm] = []
    n_leaves, most_leaves = 1, SPARE_LEAVES + len(logic.comparisons)
    # With each box comes its parent, if the box is that parent's last branch.
    stack: list[tuple[Outcome, Box, Branches | None]] = [(logic.start, {}, None)]
    while stack:
        outcome, box, parent = stack.pop()
        clause: Clause = True
        while isinstance(outcome, When) and isinstance(clause := _within(clause_of(outcome), box), bool):
            outcome = outcome.then if clause else outcome.otherwise
        if isinstance(outcome, Null):
            raise _no_answer(outcome, box)
        if isinstance(outcome, Arm):
            nodes.append(outcome)
            continue
        if (n_leaves := n_leaves + 1) > most_leaves:
            raise TreeRulesError(
                f"As a tree, the SQL needs more than {most_leaves:,} leaves. Each WHEN on several columns "
                "can double the leaves of all that follow. Read fewer arms at a time."
            )
        later = (_within(clause_of(when), box) for when in _following(outcome))
        condition = _first_to_test(clause, later)
        left, right = branches = _branches(condition, box.get(condition.feature))
        if parent and isinstance(left, Levels) and parent[0].feature == left.feature:
            parent[-1:] = branches  # a list of categories becomes one split with many branches
        else:
            nodes.append(parent := branches)
        stack += [(outcome, narrowed(box, right), parent), (outcome, narrowed(box, left), None)]
    return [node if isinstance(node, Arm) else _test(node) for node in nodes]


def _clause(
    predicate: Predicate, condition_of: Callable[[Comparison], Condition], is_true: bool = True
) -> Clause:
    """The rows where the predicate is true, or else those where it is false."""
    if isinstance(predicate, Not):
        return _clause(predicate.part, condition_of, not is_true)
    if isinstance(predicate, All):
        return _merged(is_true, [_clause(part, condition_of, is_true) for part in predicate.parts])
    if isinstance(predicate, bool):
        return predicate == is_true
    return _settled(condition_of(predicate) if is_true else ~condition_of(predicate))


def _merged(is_and: bool, parts: Sequence[Clause]) -> Clause:
    """With the conditions on each feature made one, such as `age <= 30` and `age IS NULL`."""
    flat = [
        each
        for part in parts
        for each in (part.parts if isinstance(part, Junction) and part.is_and == is_and else [part])
    ]
    join = operator.and_ if is_and else operator.or_
    groups = groupby(lambda part: getattr(part, "feature", id(part)), flat).values()
    return _joined(
        is_and,
        (
            _settled(functools.reduce(join, group)) if isinstance(group[0], Condition) else group[0]
            for group in groups
        ),
    )


def _settled(condition: Condition) -> Clause:
    return False if is_empty(condition) else is_everything(condition) or condition


def _joined(is_and: bool, parts: Iterable[Clause]) -> Clause:
    open_parts = []
    for part in parts:
        if not isinstance(part, bool):
            open_parts.append(part)
        elif part != is_and:
            return part
    return Junction(is_and, tuple(open_parts)) if len(open_parts) > 1 else [*open_parts, is_and][0]


def _within(clause: Clause, box: Box) -> Clause:
    """What is left to ask of the box's rows."""
    if isinstance(clause, Junction):
        return _joined(clause.is_and, (_within(part, box) for part in clause.parts))
    if isinstance(clause, bool) or (known := box.get(clause.feature)) is None:
        return clause
    return intersects(known, clause) and (not intersects(known, ~clause) or clause)


def _conditions(clause: Clause) -> list[Condition]:
    """The outermost first."""
    parts = [clause]
    for part in parts:
        parts += part.parts if isinstance(part, Junction) else ()
    return [part for part in parts if isinstance(part, Condition)]


def _following(when: When) -> Iterator[When]:
    for _ in range(_LOOKAHEAD):
        if not isinstance(when.otherwise, When):
            return
        yield (when := when.otherwise)


def _first_to_test(clause: Clause, later: Iterable[Clause]) -> Condition:
    """A column that the later WHENs test too, such as a product's type, rules several of them out at once."""
    conditions = _conditions(clause)
    if len(conditions) == 1:
        return conditions[0]
    uses = Counter(name for each in later for name in {part.feature for part in _conditions(each)})
    return max(conditions, key=lambda condition: uses[condition.feature])


def _branches(condition: Condition, known: Condition | None) -> Branches:
    """Two branches that part the `known` values by the condition, or at least at the first of its edges."""
    sides = [side if known is None else known & side for side in (condition, ~condition)]
    if isinstance(condition, Levels):
        return sorted(sides, key=lambda side: isinstance(side, Levels) and side.others)
    ranges = [side for side in sides if isinstance(side, Ranges) and side.spans]
    if len(ranges) < 2:
        left = Ranges(condition.feature, ((None, None),), missing=False)
    else:
        lower = min(ranges, key=lambda side: (side.spans[0][1] is None, side.spans[0][1]))
        left = evolve(lower, spans=((None, lower.spans[0][1]),))
    return [left, ~left]


def _test(branches: Branches) -> Test:
    first = branches[0]
    if isinstance(first, Ranges):
        cut = first.spans[0][1]
        return Threshold(first.feature, math.inf if cut is None else cut, default=int(not first.missing))
    sides = [side for side in branches if isinstance(side, Levels)]
    default = next((at for at, side in enumerate(sides) if side.others), len(sides) - 1)
    groups = [(*(() if side.others else side.values), *[None] * side.missing) for side in sides]
    return Groups(first.feature, groups, default)


def _no_answer(null: Null, box: Box) -> TreeRulesError:
    rows = f"where {describe_all(list(box.values()), MOST_CATEGORIES)}" if box else "on every row"
    return null.place.refusal(
        f"{null.why} {rows}. A tree needs an answer for every row. Add an ELSE with one, or put the "
        "whole CASE in COALESCE(..., answer)."
    )
