"""The levels that a finished model keeps: none that could name a row, and every spelling that a file had."""

from collections.abc import Iterable, Mapping
from typing import Any, TypeVar

from attrs import evolve

from treerules.data.columns import Spellings
from treerules.learn.splits.coding import Coding
from treerules.learn.splits.level_penalty import FEWEST_ROWS, FREE_LEVELS
from treerules.model.ensemble import Ensemble, Model
from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Test, missing_branch
from treerules.model.scalars import MISSING_MARKERS, Label
from treerules.model.schema import Feature, Kind
from treerules.model.traversal import map_nodes
from treerules.model.tree import Tree, split_tests

_MOST_GRADES = 50  # an ordered column with more may be a sorted list of names
M = TypeVar("M", Tree, Ensemble)


def without_unused_levels(model: M, codings: Iterable[Coding]) -> M:
    """A column with many levels may hold ids or names, and a saved model gets passed around.

    So an untested one keeps no level, and a tested one only those that are common or that a test lists.
    """
    many = {
        each.feature.name: each
        for each in codings
        if len(each.feature.levels) > (_MOST_GRADES if each.feature.kind == "ordered" else FREE_LEVELS)
    }
    listed = _listed_levels(model) if many else {}
    constraints = model.constraints if isinstance(model, Tree) else None
    constrained: Mapping[str, str] = dict(constraints.monotone) if constraints else {}

    def trimmed(feature: Feature) -> Feature:
        if feature.name not in many or (feature.kind == "ordered" and feature.name in constrained):
            return feature
        is_text: bool = feature.value_type == "text"
        if feature.name not in listed:
            kind: Kind = "categorical" if is_text else "numeric"  # as a file's column is then read
            return Feature(feature.name, kind, had_missing=feature.had_missing, had_unlisted=True)
        if feature.kind == "ordered":
            return feature
        coding: Any = many[feature.name]
        common = {
            level for level, rows in zip(coding.feature.levels, coding.level_rows) if rows >= FEWEST_ROWS
        }
        # A file's NA is missing to a model that knows no such category, so that one must stay known.
        wanted = (
            listed[feature.name]
            | common
            | {each for each in feature.levels if str(each).lower() in MISSING_MARKERS}
        )
        kept = [level for level in feature.levels if level in wanted]
        kept = kept or [*feature.levels[: not is_text]]  # only a level tells that they are numbers
        return evolve(feature, levels=kept, had_unlisted=len(kept) < len(feature.levels))

    features = tuple(map(trimmed, model.features))
    return model if features == model.features else evolve(model, features=features)


def _listed_levels(model: Model) -> dict[str, set[Label]]:
    """For each feature that is tested by its categories."""
    listed: dict[str, set[Label]] = {}
    for test in (test for tree in model.members for test in split_tests(tree)):
        if isinstance(test, Groups):
            listed.setdefault(test.feature, set()).update(test.categories)
    return listed


def with_spellings(model: M, spellings: Mapping[str, Spellings]) -> M:
    """Where a file had `a ` for `a`, or `NA` for missing, the tests list that spelling too.

    Exports compare text exactly, and so give the model's answers on the file as it stands.
    """
    known = {each.name: set(each.levels) for each in model.features if each.value_type == "text"}
    others = {
        name: [(text, meant) for text, meant in found if text not in known[name]]
        for name, found in spellings.items()
        if found and name in known
    }
    used: dict[str, dict[str, str | None]] = {name: {} for name in others}

    def spelled(test: Test) -> Test:
        if not isinstance(test, Groups) or test.feature not in others:
            return test
        branches = {level: branch for branch, group in enumerate(test.groups) for level in group}
        branches[None], groups = missing_branch(test), list(map(list, test.groups))
        for text, meant in others[test.feature]:
            if (branch := branches.get(meant, test.default)) != test.default:
                groups[branch].append(text)
                used[test.feature][text] = meant
        return evolve(test, groups=groups)

    def change(position: int, node: Node) -> FlatNode:
        return node if isinstance(node, Leaf) else (spelled(node.test), node.stats)

    roots = [map_nodes(tree, change) for tree in model.members] if others else []
    if not any(used.values()):
        return model
    features = tuple(_with_levels(each, used.get(each.name, {})) for each in model.features)
    trees = [evolve(tree, root=root, features=features) for tree, root in zip(model.members, roots)]
    return trees[0] if isinstance(model, Tree) else evolve(model, trees=trees, features=features)


def _with_levels(feature: Feature, spellings: Mapping[str, str | None]) -> Feature:
    """Each spelling stands next to its level, which keeps an order."""
    places: dict[Any, int] = {level: place for place, level in enumerate(feature.levels)}
    places |= {text: places.get(meant, len(feature.levels)) for text, meant in spellings.items()}
    return evolve(feature, levels=sorted(places, key=places.__getitem__))
