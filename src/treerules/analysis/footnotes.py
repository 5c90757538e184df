"""What a reader must be told below rules, a printed tree or a picture."""

import math
from collections import Counter

import numpy as np

from treerules.model.ensemble import Model
from treerules.model.impurity import class_weights, has_class_weights, heaviest, leaf_probabilities
from treerules.model.scalars import Label
from treerules.model.stats import ValueStats
from treerules.model.tree import Tree, leaves, outline, tested_features
from treerules.regions.plain import plain_branches, unnamed_routes
from treerules.words.branches import MOST_CATEGORIES, describe, shortened
from treerules.words.numbers import show_amount, show_class, show_list, show_rounded, show_text, show_value

_MOST_EXCEPTIONS = 3
_UNNAMED = {"unseen": "unseen categories", "missing": "missing values that no condition names"}


def footnotes(tree: Tree, *, label: Label | None = None, plain: bool = False) -> tuple[str, ...]:
    notes = [
        _on_unnamed_values(tree) if plain else "",
        _on_cutoff(tree),
        _on_pooling(tree),
        *input_notes(tree),
        _on_class_weights(tree),
        ""
        if label is None or tree.target.weights
        else f"The range after a rate of {show_value(label)} is its 95% interval.",
    ]
    return tuple(filter(None, notes))


def _on_class_weights(tree: Tree) -> str:
    if not has_class_weights(tree):
        return ""
    pairs = zip(tree.classes, tree.class_weight or ())
    weights = [f"{show_value(label)} {show_rounded(weight)}" for label, weight in pairs]
    return (
        f"Class weights ({', '.join(shortened(weights, MOST_CATEGORIES, str))}) act on answers and "
        "probabilities, but not on counts and rates."
    )


def _on_cutoff(tree: Tree) -> str:
    if tree.cutoff is None:
        return ""
    bound = f"{'at least' if tree.cutoff.inclusive else 'above'} {show_value(tree.cutoff.at)}"
    return f"The cutoff gives {show_value(tree.cutoff.label)} where its probability is {bound}."


def pooled_rules(tree: Tree) -> list[int]:
    """The ids of the rules whose answer a constraint moved away from what their own rows give."""
    if tree.constraints is None:
        return []
    if tree.classes:
        weights = class_weights(tree)[list(outline(tree).leaves)]
        totals = weights.sum(1, keepdims=True)
        is_moved = ~np.isclose(leaf_probabilities(tree) * totals, weights).all(1)
        return [at + 1 for at in np.flatnonzero(is_moved).tolist()]
    n_leaves_with = Counter(leaf.value for leaf in leaves(tree))  # after a recount, all values are off
    return [
        number
        for number, leaf in enumerate(leaves(tree), 1)
        if isinstance(leaf.stats, ValueStats)
        and n_leaves_with[leaf.value] > 1
        and not math.isclose(float(leaf.value), leaf.stats.mean)
    ]


def constraint_phrases(tree: Tree) -> list[str]:
    """As in `as income rises, the probability of bad never rises`."""
    if tree.constraints is None:
        return []
    answer = f"the probability of {show_class(tree.constraints.label)}" if tree.classes else "the prediction"
    names: dict[str, list[str]] = {}
    for name, direction in tree.constraints.monotone:
        names.setdefault("falls" if direction == "increasing" else "rises", []).append(show_text(name))
    return [f"as {show_list(own, 'or')} rises, {answer} never {move}" for move, own in names.items()]


def _on_pooling(tree: Tree) -> str:
    if not (pooled := pooled_rules(tree)):
        return ""
    numbers = ", ".join(shortened(pooled, MOST_CATEGORIES, str))
    subject = f"Rule {numbers} was" if len(pooled) == 1 else f"Rules {numbers} were"
    return (
        f"{subject} pooled, so that {'; and '.join(constraint_phrases(tree))}. Rules that would break this "
        f"share their average {'probability' if tree.classes else 'prediction'}, but keep their own counts."
    )


def input_notes(model: Model) -> list[str]:
    """How the tested features differ from plain columns."""
    zeros = [each.name for each in model.features if each.zero_as_missing]
    notes = (
        [f"0 counts as missing in {', '.join(shortened(zeros, MOST_CATEGORIES, show_text))}."]
        if zeros
        else []
    )
    for feature in tested_features(model):
        name = show_text(feature.name)
        if feature.formula:
            notes.append(f"{name} = {' '.join(feature.formula.split())}")
        notes += [f"{name} counts as missing {_range(low, high)}." for low, high in feature.missing_between]
    return notes


def _range(low: float, high: float) -> str:
    if low == -math.inf:
        return f"up to {show_amount(high)}"
    return (
        f"at {show_amount(low)}"
        if show_amount(low) == show_amount(high)
        else f"from {show_amount(low)} to {show_amount(high)}"
    )


def _on_unnamed_values(tree: Tree) -> str:
    """Learners send them to the heaviest branch. An import, an edit or a recount may make exceptions."""
    shape, kinds, exceptions, has_ties = outline(tree), set(), [], False
    sizes = np.array([node.stats.weight if node.stats else 0 for node in shape.nodes])
    for position, feature, kind, branch in unnamed_routes(tree):
        kinds.add(kind)
        weights = sizes[list(shape.children[position])]
        if weights.any() and branch == heaviest(weights):
            has_ties |= bool((weights == weights[branch]).sum() > 1)
        else:
            taken = describe(plain_branches(tree, position)[branch], most=_MOST_EXCEPTIONS)
            exceptions.append(f"{kind} {show_text(feature.name)} goes with {taken}")
    if not kinds:
        return ""
    subject = " and ".join(words for kind, words in _UNNAMED.items() if kind in kinds).capitalize()
    amount = "weight" if tree.target.weights or tree.target.exposure else "rows"
    note = f"{subject} take the branch with the most training {amount}{' (the first, in a tie)' * has_ties}"
    if len(exceptions) > _MOST_EXCEPTIONS:
        exceptions[_MOST_EXCEPTIONS:] = [f"and {len(exceptions) - _MOST_EXCEPTIONS} more"]
    return f"{note}, except that {'; '.join(exceptions)}." if exceptions else f"{note}."
