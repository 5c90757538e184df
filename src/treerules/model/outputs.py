"""What a model can answer: a record for each output, which prediction, exports and checks all read."""

from collections.abc import Callable
from typing import Any

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, check_choice, listing
from treerules.model.ensemble import Model
from treerules.model.impurity import check_classes
from treerules.model.program import lower
from treerules.model.scalars import Label
from treerules.model.tree import Tree, check_model, check_tree


def _scored_classes(model: Model) -> tuple[Label, ...]:
    program = lower(model)
    return model.classes if not program.start or program.items(program.outputs["raw_score"]) else ()


def _check_has_points(model: Model) -> None:
    if "points" not in lower(model).outputs:
        raise TreeRulesError("The model has no points. Give it some with with_points(), or fit a Scorecard.")


@frozen
class Output:
    name: str
    function: str  # its name in this library and in generated code
    about: str
    check: Callable[[Model], None] = check_model  # refuses a model that lacks it
    classes: Callable[[Model], tuple[Label, ...]] = lambda model: ()  # those with a column each, if any
    is_amount: Callable[[Model], bool] = lambda model: True  # and not a label or an id

    def of_leaves(self, tree: Tree) -> Array:
        """A row for each leaf, in the order of rule ids."""
        return lower(tree).evaluate(self.name, np.arange(tree.n_leaves))

    def tolerance(self, model: Model) -> float:
        """How far an export may be off, as a share of `max(1, |answer|)`: 0 unless `exp` has a part."""
        return lower(model).tolerances[self.name] if self.is_amount(model) else 0.0


PREDICTION = Output("prediction", "predict", "the model's answer", is_amount=lambda model: not model.classes)
PROBABILITY = Output(
    "probability", "predict_proba", "the probability", check_classes, lambda model: model.classes
)
RULE_ID = Output(
    "rule_id",
    "rule_id",
    "the number of the leaf that the row reaches",
    check_tree,
    is_amount=lambda model: False,
)
RAW_SCORE = Output("raw_score", "raw_score", "the raw score", classes=_scored_classes)
POINTS = Output("points", "points", "the score in points", _check_has_points)
OUTPUTS = {output.name: output for output in (PREDICTION, PROBABILITY, POINTS, RULE_ID, RAW_SCORE)}

CONTRIBUTIONS = Output("contributions", "contributions", "each feature's part in the raw score")
REASONS = Output("reasons", "reasons", "the main reasons", is_amount=lambda model: False)
EXPLANATIONS = {output.name: output for output in (CONTRIBUTIONS, REASONS)}
"""Outputs that an export has only on request. They come from the model's paths, not from its program."""
ALL_OUTPUTS = OUTPUTS | EXPLANATIONS


def outputs_of(model: Model) -> tuple[Output, ...]:
    """The outputs that generated code offers. A tree's raw score is one of its other outputs."""
    offered = lower(model).outputs.keys() - ({"raw_score"} if isinstance(model, Tree) else set())
    return tuple(output for output in OUTPUTS.values() if output.name in offered)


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
