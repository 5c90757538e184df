"""Conditions as people say them: exact for every value that training saw, and silent about the rest."""

from collections.abc import Iterator, Sequence

from attrs import evolve

from treerules.model.nodes import Split, missing_branch
from treerules.model.schema import Feature
from treerules.model.tree import Tree, once_per_tree, outline
from treerules.regions.boxes import branches, node_boxes
from treerules.regions.conditions import Condition, Levels, is_empty

_SHORT_LIST = 4  # so many categories read better than "not in" any number of others


def as_seen(condition: Condition, feature: Feature) -> Condition:
    """`(Records != yes or missing)` becomes `Records = no`, if training saw only yes and no."""
    if feature.had_missing is None:
        return condition
    seen = evolve(condition, missing=condition.missing and feature.had_missing)
    if isinstance(seen, Levels) and seen.others and seen.values and not feature.had_unlisted:
        n_left = len(feature.levels) - len(seen.values)
        if n_left <= max(len(seen.values), _SHORT_LIST) and (n_left or seen.missing):
            seen = evolve(seen, values=tuple(filter(seen.holds, feature.levels)), others=False)
    return condition if is_empty(seen) else seen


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
