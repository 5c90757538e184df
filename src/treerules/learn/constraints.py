"""The options that steer a fit: `monotone`, its `label`, and `thresholds`."""

import math
import numbers
from collections.abc import Iterator, Mapping
from typing import Any

import attrs
import numpy as np

from treerules.arrays import Array
from treerules.errors import Option, Part, TreeRulesError, listing
from treerules.learn.growth.start import given_positions
from treerules.learn.options import refusal
from treerules.learn.plan import Grown, Summary
from treerules.learn.pruning.isotonic import made_monotone
from treerules.learn.splits.allowed import Thresholds
from treerules.model.constraints import Constraints, Direction, check_constraints
from treerules.model.impurity import node_answers
from treerules.model.nodes import Leaf
from treerules.model.scalars import Label, as_cut, as_name, as_tuple
from treerules.model.traversal import cut_at
from treerules.model.tree import Tree, outline

Monotone = tuple[tuple[str, Direction], ...] | None
ThresholdsByFeature = tuple[tuple[str, Thresholds], ...] | None


def as_monotone(given: Any) -> Monotone:
    return None if given is None else Constraints(given).monotone or None


def as_thresholds(given: Any) -> ThresholdsByFeature:
    if isinstance(given, tuple) and all(isinstance(pair, tuple) and len(pair) == 2 for pair in given):
        given = dict(given)
    if given is not None and not isinstance(given, Mapping):
        raise refusal("thresholds", "a dict from feature to a step or a list", given)
    return (
        tuple(sorted((as_name(name), _as_allowed(name, each)) for name, each in given.items()))
        if given
        else None
    )


def _as_allowed(name: str, given: Any) -> Thresholds:
    is_step = isinstance(given, numbers.Real) and not isinstance(given, bool)
    if is_step and 0 < given < math.inf:
        return float(given)
    cuts = (
        () if is_step else tuple(map(as_cut, as_tuple(given, f"The thresholds of {name!r}, if not a step,")))
    )
    if not cuts or any(isinstance(cut, float) and math.isinf(cut) for cut in cuts):
        raise refusal("thresholds", f"a step above 0, or a list of finite thresholds, for {name!r}", given)
    return cuts


def constraints_for(monotone: Monotone, label: Label | None, table: Summary) -> Constraints | None:
    """`label` may be left out where the classes are numbers or booleans, and is then the higher one."""
    classes = table.target.classes
    if label is not None and label not in classes:
        raise refusal("label", f"one of {listing(classes)}" if classes else "None in regression", label)
    if monotone is None:
        return None
    if len(classes) > 2:
        cause = f" is for regression or two classes, and {table.target.name!r} has {len(classes)}."
        raise TreeRulesError(Option("monotone", bare=True), f"{cause} Merge classes, or use regression.")
    if classes and label is None and isinstance(classes[0], str):
        cause = f" needs to know whose probability moves. Name one of {listing(classes)} with "
        raise TreeRulesError(Option("monotone", bare=True), cause, Option("label"), ".")
    constraints = Constraints(
        monotone, classes[-1 if label is None else classes.index(label)] if classes else None
    )
    features = [coding.feature for coding in table.codings]
    check_constraints(constraints, features, table.target)
    for each in (each for each in features if each.kind == "categorical" and each.name in dict(monotone)):
        cause = f"The categories of {each.name!r} have no order to be monotone in. Give them one with "
        raise TreeRulesError(cause, Option("ordered"), ".")
    return constraints


def directions_of(constraints: Constraints | None, table: Summary) -> Array | None:
    """For each feature, 1 if the mean or the last class's share must rise with it, -1 if fall, and else 0."""
    if constraints is None:
        return None
    sign = 1 if constraints.label in (None, *table.target.classes[-1:]) else -1
    signs = {name: sign if direction == "increasing" else -sign for name, direction in constraints.monotone}
    return np.array([signs.get(coding.feature.name, 0) for coding in table.codings])


def opposed_start(tree: Tree, grown: Grown) -> Iterator[list[Part]]:
    """Whether the given tests, on their own, already go against the constraints."""
    if tree.constraints and grown.given:
        places, nodes = given_positions(grown.given, grown.tree), outline(grown.tree).nodes
        ends = (places[at] for at in outline(grown.given).leaves)
        root = cut_at(grown.tree, {at: Leaf(node_answers(grown.tree)[at], nodes[at].stats) for at in ends})
        top = attrs.evolve(tree, root=root)
        if made_monotone(top) is not top:
            yield [
                "On this table the tests of ",
                Option("start", bare=True),
                " go against ",
                Option("monotone", bare=True),
                ", so the answers of some leaves were pooled. Their counts are their own.",
            ]
