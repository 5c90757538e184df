"""A short name for what a model answers."""

import hashlib
import json
from typing import Any

from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import leaf_probabilities, leaf_values
from treerules.model.nodes import Groups, Node, Split
from treerules.model.tree import Tree, once_per_model, outline, tested_features


@once_per_model
def fingerprint(model: Model) -> str:
    """Twelve hexadecimal digits that change with anything that decides the model's answers.

    They are the same in every process and release. The origin, the target's name, features that no split
    tests, and statistics that leave the probabilities as they are have no part in them.
    """
    # Deployed files carry fingerprints, so this form can never change.
    inputs = sorted((each.name, each.value_type, each.zero_as_missing) for each in tested_features(model))
    form = [inputs, model.classes, _tree(model) if isinstance(model, Tree) else _ensemble(model)]
    return hashlib.sha256(json.dumps(form, default=str).encode()).hexdigest()[:12]


def _tree(tree: Tree) -> list[Any]:
    shares = leaf_probabilities(tree).tolist() if tree.classes else None
    return [list(map(_test, outline(tree).nodes)), leaf_values(tree).tolist(), shares]


def _test(node: Node) -> list[Any] | None:
    if not isinstance(node, Split):
        return None
    test = node.test
    sides = [sorted(group, key=json.dumps) for group in test.groups] if isinstance(test, Groups) else test.at
    return [test.feature, sides, test.default]


def _ensemble(model: Ensemble) -> list[Any]:
    cutoff = model.cutoff and (model.cutoff_score, model.cutoff.at, model.cutoff.inclusive)
    total = [model.start, model.adds_to, model.precision, model.divisor, model.scale, model.bias]
    return [list(map(_tree, model.trees)), total, model.link, model.temperature, cutoff]
