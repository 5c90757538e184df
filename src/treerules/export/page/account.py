"""What a model is, and how it comes to its answer, in an approver's words."""

from collections.abc import Iterator

import numpy as np
from attrs import evolve, frozen

from treerules.analysis.totals import total_notes
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import leaf_values
from treerules.model.inputs import lookup_tree
from treerules.model.program import lower
from treerules.model.rates import whole_stats
from treerules.model.scalars import Label
from treerules.model.schema import UNNAMED, Cutoff
from treerules.model.stats import ClassStats
from treerules.model.tree import Tree, leaves, tested_features
from treerules.scoring.tally import is_poisson
from treerules.words.branches import MOST_CATEGORIES, shortened
from treerules.words.numbers import (
    counted,
    show_class,
    show_list,
    show_percent,
    show_rounded,
    show_signed,
    show_text,
)

_NO_NAME = "target"  # what a model calls a target whose name it was never told
_SLIGHT = 0.05  # of the largest leaf
_EVEN = "50%"
_OF_LINK = {
    "identity": "The prediction is the score.",
    "exp": "A score of 0 gives a prediction of 1, and each 0.69 more doubles it.",
    "sigmoid": "The score becomes a prediction between 0 and 1. A score of 0 gives 0.5.",
    "signed_square": "The prediction is the square of the score, with the score's sign.",
}
_OF_STEP = {
    "add": "adds {}",
    "multiply": "multiplies by {}",
    "divide": "divides by {}",
    "exp": "undoes a logarithm",
    "sigmoid": "brings it between 0 and 1",
    "square": "squares it",
    "logit": "takes the logarithm of the odds",
    "interpolate": "reads it off a fitted curve",
}


@frozen
class Account:
    model: Model
    label: Label | None  # the class of interest
    target_column: object = None  # of a holdout. It may name what the model does not

    @property
    def kind(self) -> str:
        model = self.model
        if isinstance(model, Tree):
            return "a decision tree"
        if model.is_scorecard:
            return "a scorecard"
        return "a forest of trees" if model.is_forest or model.trees[0].classes else "a boosted model"

    @property
    def target(self) -> str | None:
        names = (self.model.target.name, self.target_column)
        return next((show_text(each) for each in names if isinstance(each, str) and each != _NO_NAME), None)

    @property
    def quantity(self) -> str | None:
        """What the answer is, as in `claims per unit of years`."""
        exposure = self.model.target.exposure
        if exposure is None:
            is_rate = isinstance(self.model, Tree) and is_poisson(self.model)
            return f"{self.target or 'events'} per row" if is_rate else self.target
        unit = "exposure" if exposure == UNNAMED else show_text(exposure)
        return f"{self.target or 'events'} per unit of {unit}"

    @property
    def facts(self) -> list[tuple[str, str]]:
        """Each stage from the columns to the answer, with its heading."""
        model = self.model
        stages = [("Answer", self.decision)]
        if isinstance(model, Ensemble) and model.is_scorecard:
            stages = [("Total", " ".join(total_notes(evolve(model, points=None))))]
        elif isinstance(model, Ensemble):
            stages = [*_stages(model), *stages]
        return [
            (title, text) for title, text in (*_inputs(model), *stages, ("Points", _points(model))) if text
        ]

    @property
    def decision(self) -> str:
        """How a probability becomes a class. Of a tree without a cut-off, the rules say it all."""
        model = self.model
        if model.cutoff is None:
            return "The answer is the likeliest class." * (
                isinstance(model, Ensemble) and bool(model.classes)
            )
        label, share, is_inclusive = self._cutoff(model.cutoff)
        [other] = (each for each in model.classes if each != label)
        bound = f"{'at least' if is_inclusive else 'above'} the cut-off of {share}"
        test = "that is more likely than not" if share == _EVEN else f"its probability is {bound}"
        return f"The answer is {show_class(label)} where {test}, and otherwise {show_class(other)}."

    @property
    def cutoff_note(self) -> str:
        """For a tried row, whose answer may then be the less likely class."""
        if self.model.cutoff is None:
            return ""
        label, share, _ = self._cutoff(self.model.cutoff)
        return "" if share == _EVEN else f"The cut-off for {show_class(label)} is {share}."

    def _cutoff(self, cutoff: Cutoff) -> tuple[Label, str, bool]:
        """A class, the probability at which it becomes the answer, and whether just that is enough."""
        model, share = self.model, cutoff.at
        if isinstance(model, Ensemble) and not model.has_folds:  # it lies on the raw score
            [share] = _probabilities(model, [cutoff.at], cutoff.label)
        if isinstance(model, Tree) or self.label is None or self.label == cutoff.label:
            return cutoff.label, f"{100 * share:.4g}%", cutoff.inclusive
        return self.label, f"{100 * (1 - share):.4g}%", not cutoff.inclusive


def score_name(model: Ensemble, position: int) -> str:
    """Of the sum that some trees add to."""
    if model.has_folds:
        return f"the score of part {position + 1}"
    if not model.classes:
        return "the score"
    return f"the score of {show_class(model.classes[position] if model.n_scores > 1 else _favoured(model))}"


def start_note(model: Ensemble, number: int) -> str:
    """LightGBM keeps no start of its own, but adds it to each leaf of a score's first tree."""
    position, tree = model.adds_to[number], model.trees[number]
    has_start = model.start[position] or model.bias[position] or model.offset
    if has_start or model.is_forest or tree.classes or model.adds_to.index(position) != number:
        return ""
    level = _average_leaf(tree)
    level = float(leaf_values(tree).mean()) if level is None else level
    if abs(level) <= _SLIGHT * np.abs(leaf_values(tree)).max():
        return ""
    return (
        "It also holds the starting score that all rows share, so compare its leaves with their average of "
        f"{show_signed(level)}, and not with 0."
    )


def rarer_class(model: Model) -> Label:
    """Of two, in training. It is the second where that is unknown."""
    whole, shares = whole_stats(model.members[0]), [0.5, 0.5]
    if isinstance(whole, ClassStats):
        shares = list(whole.weights)
    elif isinstance(model, Ensemble) and not model.trees[0].classes and not model.offset:
        levels = list(map(_average_leaf, model.trees))  # boosting counts no classes, so ask about a usual row
        if None not in levels:
            sums = model.start + np.bincount(model.adds_to, np.array(levels), len(model.start))
            [shares] = lower(model).evaluate("probability", sums[None]).tolist()
    return model.classes[0 if shares[0] < shares[1] else 1]


def _average_leaf(tree: Tree) -> float | None:
    weights = [leaf.stats.weight if leaf.stats else 0 for leaf in leaves(tree)]
    return float(np.average(leaf_values(tree), weights=weights)) if any(weights) else None


def _inputs(model: Model) -> Iterator[tuple[str, str]]:
    for feature in (each for each in tested_features(model) if each.formula):
        yield "Computed column", f"{show_text(feature.name)} = {' '.join(str(feature.formula).split())}"
    if looked_up := [each for each in tested_features(model) if each.lookup is not None]:
        columns = {column.name: None for each in looked_up for column in tested_features(lookup_tree(each))}
        names, sources = (
            ", ".join(shortened(each, MOST_CATEGORIES, lambda name: show_text(str(name))))
            for each in ([each.name for each in looked_up], list(columns))
        )
        yield (
            "Looked up",
            f"The model has tables that turn {sources} into numbers. The trees test those as {names}.",
        )


def _stages(model: Ensemble) -> list[tuple[str, str]]:
    trees = (
        f"A row reaches one leaf in each of {counted(len(model.trees), 'tree')}, after at most "
        f"{counted(model.depth, 'test')}. There are {model.n_leaves:,} leaves in all."
    )
    if model.trees[0].classes:
        return [
            ("Trees", trees),
            ("Probability", "Each leaf gives probabilities, and the model averages them."),
        ]
    result = ("Probability", _probability(model)) if model.classes else ("Prediction", _prediction(model))
    return [("Trees", trees), ("Score", _score(model)), result]


def _score(model: Ensemble) -> str:
    verb = "averaged" if model.is_forest else "added up"
    if model.has_folds:
        return (
            f"The model has {len(model.start)} parts, each trained on its own sample of the rows (a fold). "
            f"In each part, the leaves are {verb} to give a score."
        )
    start = model.start[0] / model.divisor * model.scale + model.bias[0]
    sentences = [
        f"The leaves are {verb} to give {'each class its' if model.n_scores > 1 else 'the'} score.",
        f"That is multiplied by {show_rounded(model.scale)}." * (model.scale != 1),
        f"Every row starts from {show_signed(start)}." * (bool(start) and model.n_scores == 1),
        "Each class has its own starting score." * (any(model.start + model.bias) and model.n_scores > 1),
        "The first tree also holds the starting score that all rows share." * bool(start_note(model, 0)),
        f"The row's own {show_text(model.offset.feature)} is added too, as an offset, and may not be missing."
        if model.offset
        else "",
    ]
    return " ".join(filter(None, sentences))


def _probability(model: Ensemble) -> str:
    if model.has_folds:
        return "Each part turns its score into a probability by its own calibration. The model averages them."
    if model.n_scores > 1:
        return "The higher a class's score, the likelier it is."
    favoured = _favoured(model)
    low, even, high = map(show_percent, _probabilities(model, [-2, 0, 2], favoured))
    calibration = " These figures include a calibration, which adjusts them to the rates that were observed."
    return (
        f"The higher the score, the likelier {show_class(favoured)} is. Its probability is {low} at a score "
        f"of -2, {even} at 0 and {high} at +2.{calibration * bool(model.after_link)}"
    )


def _prediction(model: Ensemble) -> str:
    steps = [
        _OF_STEP[step.operation].format(*map(show_rounded, step.parameters[:1]))
        for chain in model.after_link[:1]
        for step in chain
    ]
    sentences = [
        f"The score is divided by {show_rounded(model.temperature)}." * (model.temperature != 1),
        _OF_LINK[model.link] * (model.link != "identity" or not steps),
        f"Then the model {show_list(steps)}." * bool(steps),
        "Each part has its own such steps, and the model averages their results." * model.has_folds,
    ]
    return " ".join(filter(None, sentences))


def _points(model: Model) -> str:
    if (scale := model.points) is None:
        return ""
    change = f"{'gains' if scale.doubled_by > 0 else 'loses'} {abs(scale.doubled_by):g}"
    return (
        f"A row has {scale.points:g} points where the odds of {show_class(scale.label)} are {scale.odds:g} "
        f"to 1. It {change} points each time those odds double."
    )


def _probabilities(model: Ensemble, scores: list[float], label: Label) -> list[float]:
    """Of the class, where every raw score of the model is each of these in turn."""
    sums = (np.array(scores)[:, None] - model.bias) / (model.scale or 1) * model.divisor
    return list(lower(model).evaluate("probability", sums)[:, model.classes.index(label)].tolist())


def _favoured(model: Ensemble) -> Label:
    """The class that a higher score makes likelier. A calibration may turn that round."""
    low, high = _probabilities(model, [-30, 30], model.classes[1])
    return model.classes[int(high >= low)]
