"""The stretches of a number or date within which no test of a model changes its mind."""

import itertools
from typing import Any

from treerules.model.ensemble import Model
from treerules.model.nodes import Split, Threshold
from treerules.model.scalars import following
from treerules.model.schema import Feature
from treerules.model.tree import once_per_model, outline
from treerules.regions.conditions import Ranges


@once_per_model
def thresholds(model: Model) -> dict[str, list[Any]]:
    """For each feature, in ascending order, those that some value exceeds."""
    found: dict[str, set[Any]] = {feature.name: set() for feature in model.features}
    for tree in model.members:
        for test in (node.test for node in outline(tree).nodes if isinstance(node, Split)):
            if isinstance(test, Threshold) and following(test.at) is not None:
                found[test.feature].add(test.at)
    return {name: sorted(cuts) for name, cuts in found.items()}


def intervals(model: Model, feature: Feature) -> list[Ranges]:
    """From the lowest to the highest. Together they hold every value but the missing one."""
    edges = [None, *thresholds(model)[feature.name], None]
    return [Ranges(feature.name, (span,), missing=False) for span in itertools.pairwise(edges)]
