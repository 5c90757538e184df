"""What a model can answer: a record for each output, which prediction, exports and checks all read."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, check_choice, listing
from treerules.model.impurity import probabilities
from treerules.model.scalars import Label
from treerules.model.tree import Tree, leaves, once_per_tree, outline


@once_per_tree
def leaf_values(tree: Tree) -> Array:
    """Each leaf's prediction, in the order of rule ids."""
    values: list[Any] = [leaf.value for leaf in leaves(tree)]
    if tree.task == "regression":
        return np.array(values, dtype=np.float64)
    # NumPy's own text drops trailing NULs, and its integers end at 2**63.
    exotic = any(type(label) is str or (type(label) is int and abs(label) >= 2**63) for label in tree.classes)
    return np.array(values, dtype=object if exotic else None)


@once_per_tree
def leaf_probabilities(tree: Tree) -> Array:
    """Leaves by classes, in the order of rule ids."""
    return probabilities(tree)[list(outline(tree).leaves)]


@frozen
class Output:
    name: str
    function: str  # its name in this library and in generated code
    of_leaves: Callable[[Tree], Array]  # a row for each leaf, in the order of rule ids
    classes: Callable[[Tree], tuple[Label, ...]] = lambda model: ()  # those with a column each, if any
    is_amount: Callable[[Tree], bool] = lambda model: True  # and not a label or an id


PREDICTION = Output("prediction", "predict", leaf_values, is_amount=lambda model: not model.classes)
PROBABILITY = Output("probability", "predict_proba", leaf_probabilities, lambda model: model.classes)
RULE_ID = Output("rule_id", "rule_id", lambda tree: np.arange(tree.n_leaves) + 1, is_amount=lambda _: False)
OUTPUTS = {output.name: output for output in (PREDICTION, PROBABILITY, RULE_ID)}


def outputs_of(model: Tree) -> tuple[Output, ...]:
    return (PREDICTION, PROBABILITY, RULE_ID) if model.classes else (PREDICTION, RULE_ID)


def choose_output(model: Tree, name: str, label: Label | None) -> tuple[Output, int | None]:
    """The output, and the column of `label` if it has one for each class."""
    check_choice("output", name, OUTPUTS)
    output, asked = OUTPUTS[name], Option("output", name)
    output.of_leaves(model)  # refuses an output that the model lacks
    if classes := output.classes(model):
        if label not in classes:
            raise TreeRulesError(asked, f" needs a label from {listing(classes)}, not {label!r}.")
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
