"""Completes what a hand-written tree leaves out, and checks that its parts agree."""

import datetime as dt
import functools
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import attrs

from treerules.errors import TreeRulesError, check_choice, listing, suggestion
from treerules.model.criteria import CRITERIA
from treerules.model.derived import columns_in
from treerules.model.nodes import Groups, Leaf, Node, Split, Test, preorder
from treerules.model.scalars import Label, as_tuple, check_distinct_and_alike, typed
from treerules.model.schema import MOST_WHOLE_CLASSES, Feature, Kind, Target, Task, codes_of
from treerules.model.stats import ClassStats, as_amounts

_KIND_OF_CUT: dict[type, Kind] = {float: "numeric", dt.date: "date", dt.datetime: "timestamp"}


def complete_features(nodes: Sequence[Node], given: Iterable[Feature] | None) -> tuple[Feature, ...]:
    tests: dict[str, list[Test]] = defaultdict(list)
    for test in [node.test for node in nodes if isinstance(node, Split)]:
        tests[test.feature].append(test)
    if given is None:
        given = [Feature(name, _implied_kind(found)) for name, found in tests.items()]
    features = as_features(given)
    names = [feature.name for feature in features]
    for name in sorted(tests.keys() - set(names)):
        raise TreeRulesError(f"A split tests {name!r}, which is not a feature. {suggestion(name, names)}")
    checked = tuple(_checked(feature, tests.get(feature.name, [])) for feature in features)
    if any(each.is_computed for each in features):
        _check_sources(features)
    return features if checked == features else checked  # an ensemble's trees share one tuple


@functools.lru_cache(maxsize=1)  # all trees of an ensemble ask about the same features
def _check_sources(features: tuple[Feature, ...]) -> None:
    """A computed feature comes from columns that are features too."""
    columns = [each for each in features if not each.is_computed]
    numbers = [each.name for each in columns if each.value_type == "number"]
    for feature in features:
        for name in () if feature.formula is None else columns_in(feature.formula):
            if name not in numbers:
                raise TreeRulesError(
                    f"The formula of {feature.name!r} names {name!r}, which is no raw column of numbers. "
                    f"{suggestion(name, numbers)}"
                )
        if feature.lookup is not None:
            if not {each.name for each in columns}.issuperset(feature.stands_for):
                raise TreeRulesError(f"The look-up {feature.name!r} can stand only for raw columns.")
            nodes = preorder(feature.lookup)
            derived = [each for each in features if (each.name, each.formula) in feature.derived]
            if len(derived) < len(feature.derived):
                raise TreeRulesError(f"The look-up {feature.name!r} must have the model's own formulas.")
            plain = tuple(
                attrs.evolve(each, formula=None) if each.formula else each
                for each in (*columns, *derived)
                if not each.missing_spans
            )
            values = [node.value for node in nodes if isinstance(node, Leaf)]
            is_whole = all(type(each) is int and 0 <= each < 2**30 for each in map(_as_int, values))
            if not is_whole or complete_features(nodes, plain) != plain:
                raise TreeRulesError(
                    f"The lookup of {feature.name!r} must give whole numbers from 0, and test only known "
                    "levels."
                )


def _as_int(value: Label) -> Label:
    return int(value) if isinstance(value, float) and value.is_integer() else value


def as_features(given: Iterable[Feature]) -> tuple[Feature, ...]:
    features = as_tuple(given, "features")
    if not all(isinstance(feature, Feature) for feature in features):
        raise TreeRulesError("features must be Feature(name, kind, levels) values, or None to infer them.")
    check_distinct_and_alike((feature.name for feature in features), "The features")
    return features


def merged_features(lists: Iterable[tuple[Feature, ...]]) -> tuple[Feature, ...]:
    """The features of several trees, with every level that any of them knows."""
    merged: dict[str, Feature] = {}
    for feature in (each for features in lists for each in features):
        known = merged.setdefault(feature.name, feature)
        if known is feature or known == feature:
            continue
        if known.kind != "categorical" or feature.kind != "categorical":
            raise TreeRulesError(
                f"The trees disagree: {known!r} and {feature!r}. Give them the same features."
            )
        levels = _in_order(set(typed(known.levels + feature.levels)), f"The levels of {known.name!r}")
        merged[known.name] = attrs.evolve(known, levels=levels)
    return tuple(merged.values())


def _implied_kind(tests: list[Test]) -> Kind:
    for test in tests:
        if isinstance(test, Groups):
            return "categorical"
        if not test.is_unbounded:
            return _KIND_OF_CUT[type(test.at)]
    return "numeric"


def _checked(feature: Feature, tests: list[Test]) -> Feature:
    has_levels = feature.has_levels
    listed: set[tuple[type, Any]] = set()
    for test in tests:
        if isinstance(test, Groups):
            fits = has_levels
            listed.update(typed(test.categories))
        else:
            fits = _KIND_OF_CUT[type(test.at)] == feature.kind or (test.is_unbounded and not has_levels)
        if not fits:
            cure = "Groups" if has_levels else f"{feature.kind} thresholds"
            raise TreeRulesError(f"{feature.name!r} is {feature.kind}, so test it with {cure}, not {test!r}.")
    if listed and not feature.levels:
        return attrs.evolve(feature, levels=_in_order(listed, f"The categories of {feature.name!r}"))
    for category in (each for kind, each in listed if not _is_level(each, kind, feature)):
        raise TreeRulesError(
            f"A split lists {category!r}, which is not a level of {feature.name!r}. "
            f"Add it to the levels: {listing(feature.levels)}."
        )
    return feature


def _is_level(category: Label, kind: type, feature: Feature) -> bool:
    return category in codes_of(feature) and kind is type(feature.levels[0])


def _in_order(typed_values: Iterable[tuple[type, Any]], what: str) -> list[Label]:
    values = [value for _, value in typed_values]
    check_distinct_and_alike(values, what)
    return sorted(values)


def complete_target(nodes: Sequence[Node], given: Target | str | None, criterion: str | None) -> Target:
    found = [node.value for node in nodes if isinstance(node, Leaf)]
    if isinstance(given, Target) and given.task == "regression" and set(map(type, found)) <= {int, float}:
        return given
    values = set(zip(map(type, found), found))
    if given is None or isinstance(given, str):
        given = Target("target" if given is None else given, _implied_task(nodes, values, criterion))
    if not isinstance(given, Target):
        raise TreeRulesError(f"target must be a Target, a name or None, not {given!r}.")
    if given.task == "regression":
        strays = [value for kind, value in values if kind not in (int, float)]
        if strays:
            raise TreeRulesError(f"The leaves of a regression tree must be numbers, not {listing(strays)}.")
    elif not given.classes:
        given = attrs.evolve(given, classes=_in_order(values, "The leaves' values"))
    elif strays := [value for _, value in values.difference(typed(given.classes))]:
        raise TreeRulesError(
            f"A leaf answers {strays[0]!r}, which is not a class. Add it to: {listing(given.classes)}."
        )
    return given


def _implied_task(nodes: Sequence[Node], values: set[tuple[type, Any]], criterion: str | None) -> Task:
    if criterion is not None:
        check_choice("criterion", criterion, CRITERIA)
        return CRITERIA[criterion].task
    for node in nodes:
        if node.stats is not None:
            return "classification" if isinstance(node.stats, ClassStats) else "regression"
    kinds = {kind for kind, _ in values}
    if kinds & {str, bool} or (kinds == {int} and len(values) <= MOST_WHOLE_CLASSES):
        return "classification"
    return "regression"


def complete_criterion(criterion: str | None, task: Task, nodes: Sequence[Node] = ()) -> str:
    """By default, the task's first that has the nodes' class of statistics."""
    suitable = {name: each.stats for name, each in CRITERIA.items() if each.task == task}
    if criterion is None:
        found = next((type(node.stats) for node in nodes if node.stats is not None), None)
        return min(suitable, key=lambda name: suitable[name] is not found)
    check_choice(f"The criterion for {task}", criterion, suitable)
    return criterion


def check_statistics(nodes: Sequence[Node], target: Target, criterion: str) -> None:
    wanted, n_classes = CRITERIA[criterion].stats, len(target.classes)
    classes = (
        f"for each class: {listing(target.classes) or 'none'}. "
        "If a class is no leaf's value, give target=Target(name, 'classification', classes)."
    )
    for leaf in [node for node in nodes if isinstance(node, Leaf) and node.probabilities]:
        if len(leaf.probabilities or ()) != n_classes:
            raise TreeRulesError(f"{leaf!r} must state one probability {classes}")
    found: list[Any] = [node.stats for node in nodes if node.stats is not None]
    for stats in [stats for stats in found if type(stats) is not wanted]:
        raise TreeRulesError(f"A {target.task} tree by {criterion} holds {wanted.__name__}, not {stats!r}.")
    for stats in [stats for stats in found if len(stats.weights) != n_classes] if n_classes else ():
        raise TreeRulesError(f"{stats!r} must hold one weight {classes}")


def complete_class_weight(
    given: Mapping[Any, float] | Iterable[float] | None, target: Target
) -> tuple[float, ...] | None:
    if given is None:
        return None
    if target.task == "regression":
        raise TreeRulesError("class_weight is for classification. Leave it out, or state the task.")
    if isinstance(given, Mapping):
        for label in given.keys() - set(target.classes):
            raise TreeRulesError(
                f"class_weight names {label!r}, which is not a class. Choose from {listing(target.classes)}."
            )
        given = [given.get(label, 1.0) for label in target.classes]
    weights = as_amounts(given)
    if len(weights) != len(target.classes) or not any(weights):
        raise TreeRulesError(
            f"class_weight needs a weight, not all 0, for each of {listing(target.classes)}."
        )
    return weights
