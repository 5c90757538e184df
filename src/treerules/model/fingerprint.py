"""A short name for what a model answers."""

import hashlib
import json
from typing import Any

import attrs

from treerules.model.derived import parsed
from treerules.model.ensemble import Ensemble, Model
from treerules.model.formula import Atom, ColumnValue, Formula, fold
from treerules.model.impurity import leaf_probabilities, leaf_values
from treerules.model.inputs import lookup_tree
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
    form: list[Any] = [inputs, model.classes, _tree(model) if isinstance(model, Tree) else _ensemble(model)]
    form += [later] if (later := _later_parts(model)) else []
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


def _later_parts(model: Model) -> dict[str, Any]:
    """What format version 3 added. It counts only where it is used, so older fingerprints stay."""
    computed = [each for each in tested_features(model) if each.is_computed or each.missing_between]
    parts: dict[str, Any] = {
        "inputs": sorted(
            (
                each.name,
                each.missing_between,
                each.formula and _formula(parsed(each.formula)),
                each.lookup and (_tree(lookup_tree(each)), each.stands_for),
            )
            for each in computed
        ),
        "points": model.points and attrs.astuple(model.points),
    }
    if isinstance(model, Ensemble):
        parts["steps"] = [list(map(attrs.astuple, steps)) for steps in model.after_link]
        parts["label"] = model.after_link and model.cutoff and model.cutoff.label == model.classes[0]
        parts["offset"] = model.offset and attrs.astuple(model.offset)
        parts["is_scorecard"] = model.is_scorecard
    return {name: part for name, part in parts.items() if part}


def _formula(formula: Formula) -> Any:
    def atom(part: Atom) -> Any:
        return part.name if isinstance(part, ColumnValue) else part

    return fold(formula, atom, lambda operation, operands: [operation, *operands])
