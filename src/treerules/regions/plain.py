"""Conditions as people say them: exact for every value that training saw, and silent about the rest."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from attrs import evolve

from treerules.model.nodes import Split, missing_branch
from treerules.model.scalars import LARGEST_WHOLE, previous
from treerules.model.schema import ZERO, Feature
from treerules.model.tree import Tree, once_per_tree, outline
from treerules.regions.boxes import branches, node_boxes
from treerules.regions.conditions import Condition, Levels, Ranges, is_empty
from treerules.words.branches import is_just_below_round, shortened
from treerules.words.numbers import show_text, show_value

_SHORT_LIST = 4  # so many categories read better than "not in" any number of others
_MEANT_DIGITS = 12  # a threshold with no more digits than this was written so on purpose
_FLOAT32_STEP = 2.0**-23


def as_seen(condition: Condition, feature: Feature) -> Condition:
    """`(Records != yes or missing)` becomes `Records = no`, if training saw only yes and no."""
    if feature.had_missing is None:
        return condition
    seen = evolve(condition, missing=condition.missing and feature.had_missing)
    if isinstance(seen, Levels) and seen.others and seen.values and not feature.had_unlisted:
        n_left = len(feature.levels) - len(seen.values)
        if n_left <= max(len(seen.values), _SHORT_LIST) and (n_left or seen.missing):
            seen = evolve(seen, values=tuple(filter(seen.holds, feature.levels)), others=False)
    return missing_first(condition if is_empty(seen) else seen)


class _MissingOrOthers(Levels):
    def alternatives(self, *, named: bool = True, most: int | None = None) -> list[str]:
        listed = ", ".join(shortened(self.values, most, show_value))
        subject = f"{show_text(self.feature)} is " if named else ""
        return [f"{subject}missing", f"anything but {listed if len(self.values) == 1 else f'({listed})'}"]


def missing_first(condition: Condition) -> Condition:
    """The same values. `x != a or missing` can be read as "neither", so it says `x is missing or ...`."""
    if isinstance(condition, Levels) and condition.others and condition.values and condition.missing:
        return _MissingOrOthers(condition.feature, condition.values, others=True, missing=True)
    return condition


def with_short_thresholds(condition: Condition) -> Condition:
    """Without the digits that a library's arithmetic left: `x <= 73.50000000000001` becomes `x <= 73.5`."""
    if not isinstance(condition, Ranges):
        return condition
    spans = tuple((_short_cut(low), _short_cut(high)) for low, high in condition.spans)
    edges = [edge for span in spans for edge in span if edge is not None]
    return evolve(condition, spans=spans) if all(a < b for a, b in pairwise(edges)) else condition


def _short_cut(cut: Any) -> Any:
    """Within float32's precision of the cut. Every whole number, and the number shown, keeps its side."""
    if not isinstance(cut, float) or not abs(cut) < LARGEST_WHOLE:
        return cut
    if abs(cut) <= 2 * ZERO:
        return 0.0 if cut >= 0 else previous(0.0)
    if float(f"{cut:.{_MEANT_DIGITS}g}") == cut:
        return cut
    for digits in range(1, _MEANT_DIGITS):
        short = float(f"{cut:.{digits}g}")
        is_near = abs(short - cut) <= min(abs(cut) * _FLOAT32_STEP, 0.25)
        if is_near and (short <= cut or is_just_below_round(previous(short))):
            return short if short <= cut else previous(short)
    return cut


@once_per_tree
def _by_name(tree: Tree) -> dict[str, Feature]:
    return {feature.name: feature for feature in tree.features}


def has_plain_words(tree: Tree, split: Split) -> bool:
    return _by_name(tree)[split.test.feature].had_missing is not None


def plain_branches(tree: Tree, position: int) -> Sequence[Condition]:
    """A split's conditions, without the categories and missing values that went elsewhere above it."""
    fork, boxes = branches(tree)[position], node_boxes(tree)
    feature = _by_name(tree)[fork[0][0].feature]
    return [as_seen(_arriving(own, boxes[child].get(feature.name, own)), feature) for own, child in fork]


def _arriving(own: Condition, merged: Condition) -> Condition:
    if is_empty(merged):
        return own
    return merged if isinstance(own, Levels) else evolve(own, missing=merged.missing)


def unnamed_routes(tree: Tree) -> Iterator[tuple[int, Feature, str, int]]:
    """What plain words leave out: a split's position and feature, "missing" or "unseen", and its branch."""
    for position, node in enumerate(outline(tree).nodes):
        if not isinstance(node, Split) or not has_plain_words(tree, node):
            continue
        feature = _by_name(tree)[node.test.feature]
        arriving = node_boxes(tree)[position].get(feature.name)
        if not feature.had_missing and (arriving is None or arriving.missing):
            yield position, feature, "missing", missing_branch(node.test)
        takes_unseen = arriving is None or (isinstance(arriving, Levels) and arriving.others)
        if (
            feature.has_levels
            and feature.value_type != "boolean"
            and takes_unseen
            and not feature.had_unlisted
        ):
            yield position, feature, "unseen", node.test.default
