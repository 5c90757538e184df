"""What a model can answer: a record for each output, which prediction, exports and checks all read."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, check_choice, listing
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import check_classes, probabilities
from treerules.model.links import LINKS
from treerules.model.scalars import Label
from treerules.model.tree import Tree, check_model, check_tree, leaves, once_per_tree, outline


def _as_array(labels: Sequence[Label], classes: Sequence[Label]) -> Array:
    # NumPy's own text drops trailing NULs, and its integers end at 2**63.
    exotic = any(type(label) is str or (type(label) is int and abs(label) >= 2**63) for label in classes)
    return np.array(labels, dtype=object if exotic else None)


@once_per_tree
def leaf_values(tree: Tree) -> Array:
    """Each leaf's prediction, in the order of rule ids."""
    values = [leaf.value for leaf in leaves(tree)]
    return _as_array(values, tree.classes) if tree.classes else np.array(values, dtype=np.float64)


@once_per_tree
def leaf_probabilities(tree: Tree) -> Array:
    """Leaves by classes, in the order of rule ids."""
    return probabilities(tree)[list(outline(tree).leaves)]


def _linked(model: Ensemble, raw: Array) -> Array:
    with np.errstate(over="ignore"):
        return LINKS[model.link].apply(raw / model.temperature)


def _predictions(model: Ensemble, raw: Array) -> Array:
    if not model.classes:
        return _linked(model, raw)[:, 0]
    classes, cutoff = _as_array(model.classes, model.classes), model.cutoff
    if cutoff is None:
        return np.asarray(classes.take(raw.argmax(1)))
    score = raw[:, model.cutoff_score]
    passes = score >= cutoff.at if cutoff.inclusive else score > cutoff.at
    return np.asarray(classes.take(passes if cutoff.label == model.classes[1] else ~passes))


def _probabilities(model: Ensemble, raw: Array) -> Array:
    shares = _linked(model, raw)
    return shares if model.n_scores == len(model.classes) else np.hstack([1 - shares, shares])


def _scored_classes(model: Model) -> tuple[Label, ...]:
    return () if isinstance(model, Ensemble) and model.n_scores == 1 else model.classes


@frozen
class Output:
    name: str
    function: str  # its name in this library and in generated code
    of_leaves: Callable[[Tree], Array]  # a row for each leaf, in the order of rule ids
    of_scores: Callable[[Ensemble, Array], Array]  # a row for each row of raw scores
    check: Callable[[Model], None] = check_model  # refuses a model that lacks it
    classes: Callable[[Model], tuple[Label, ...]] = lambda model: ()  # those with a column each, if any
    is_amount: Callable[[Model], bool] = lambda model: True  # and not a label or an id

    def tolerance(self, model: Model) -> float:
        """How far an export may be off, as a share of `max(1, |answer|)`: 0 unless `exp` has a part."""
        is_linked = self is not RAW_SCORE and self.is_amount(model)
        return LINKS[model.link].tolerance if isinstance(model, Ensemble) and is_linked else 0.0


PREDICTION = Output(
    "prediction", "predict", leaf_values, _predictions, is_amount=lambda model: not model.classes
)
PROBABILITY = Output(
    "probability",
    "predict_proba",
    leaf_probabilities,
    _probabilities,
    check_classes,
    lambda model: model.classes,
)
RULE_ID = Output(
    "rule_id",
    "rule_id",
    once_per_tree(lambda tree: np.arange(tree.n_leaves) + 1),
    lambda model, raw: NotImplemented,
    check_tree,
    is_amount=lambda model: False,
)
RAW_SCORE = Output(
    "raw_score",
    "raw_score",
    lambda tree: leaf_probabilities(tree) if tree.classes else leaf_values(tree),  # as in a forest of one
    lambda model, raw: raw if _scored_classes(model) else raw[:, 0],
    classes=_scored_classes,
)
OUTPUTS = {output.name: output for output in (PREDICTION, PROBABILITY, RULE_ID, RAW_SCORE)}


def outputs_of(model: Model) -> tuple[Output, ...]:
    """The outputs that generated code offers."""
    own = RULE_ID if isinstance(model, Tree) else RAW_SCORE
    return (PREDICTION, PROBABILITY, own) if model.classes else (PREDICTION, own)


def choose_output(model: Model, name: str, label: Label | None) -> tuple[Output, int | None]:
    """The output, and the column of `label` if it has one for each class."""
    check_model(model)
    check_choice("output", name, OUTPUTS)
    output, asked = OUTPUTS[name], Option("output", name)
    output.check(model)
    if classes := output.classes(model):
        if label not in classes:
            found = "" if label is None else f", not {label!r}"
            raise TreeRulesError(
                asked, " needs a ", Option("label", bare=True), f" from {listing(classes)}{found}."
            )
        return output, classes.index(label)
    if label is not None:
        raise TreeRulesError(
            Option("label", bare=True),
            " chooses a class for ",
            Option("output", "probability"),
            ". Add that, or leave it out.",
        )
    return output, None


def leaf_outputs(tree: Tree, name: str, label: Label | None = None) -> list[Any]:
    """What each leaf gives for one output, in the order of rule ids."""
    output, column = choose_output(tree, name, label)
    return list((output.of_leaves(tree) if column is None else output.of_leaves(tree)[:, column]).tolist())
