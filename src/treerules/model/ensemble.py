"""Forests and boosted models: trees whose leaves are added up."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

import attrs
import numpy as np
from attrs import field, frozen

from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_choice, check_whole, listing
from treerules.model.completion import as_features, merged_features
from treerules.model.impurity import probabilities
from treerules.model.origin import UNKNOWN, Origin
from treerules.model.scalars import Label, as_finite, as_tuple
from treerules.model.schema import Cutoff, Feature, Target
from treerules.model.steps import LINKS, Offset, Points, Step, check_points
from treerules.model.tree import Tree, TreeModel, check_tree, leaves, once_per_model, outline

Precision = Literal["float64", "float32"]


@frozen(init=False, repr=False, getstate_setstate=False)
class Ensemble(TreeModel):
    """A forest or a boosted model, as an immutable value.

        raw score = (start + leaf of tree 1 + leaf of tree 2 + ...) / divisor * scale + bias
        value or probabilities = link(raw score / temperature)

    The sum runs left to right, in `precision`. There is one raw score, or one for each class. Regression tree
    i adds its value to score `adds_to[i]`, and a classification tree adds its probabilities to all. The label
    is the class with the first largest raw score, unless there is a `cutoff`.

    An `offset` is one more term of the sum. `after_link` has, for each sum, the steps that follow the link,
    such as a calibration. With those there is one result: a value, or the second class's probability. Several
    sums are then folds, whose results are averaged, and a `cutoff` lies on the probability of its label.

    In a scorecard each tree is one rule, and the sum is the total of their points.
    """

    trees: tuple[Tree, ...]
    features: tuple[Feature, ...]
    target: Target
    start: tuple[float, ...]
    adds_to: tuple[int, ...]
    precision: Precision
    divisor: float
    scale: float
    bias: tuple[float, ...]
    link: str
    temperature: float
    cutoff: Cutoff | None
    after_link: tuple[tuple[Step, ...], ...]
    offset: Offset | None
    points: Points | None
    is_scorecard: bool
    origin: Origin = field(default=UNKNOWN, eq=False)

    def __init__(
        self,
        trees: Iterable[Tree],
        features: Iterable[Feature] | None = None,
        target: Target | None = None,
        *,
        start: Iterable[float] | None = None,
        adds_to: Iterable[int] | None = None,
        precision: Precision = "float64",
        divisor: float = 1.0,
        scale: float = 1.0,
        bias: Iterable[float] | None = None,
        link: str = "identity",
        temperature: float = 1.0,
        cutoff: Cutoff | None = None,
        after_link: Iterable[Iterable[Step]] = (),
        offset: Offset | None = None,
        points: Points | None = None,
        is_scorecard: bool = False,
        origin: Origin = UNKNOWN,
    ) -> None:
        trees = as_tuple(trees, "trees")
        if not trees:
            raise TreeRulesError("An ensemble needs at least one tree.")
        for tree in trees:
            check_tree(tree)
        if features is not None:  # each tree infers the levels that these leave out
            features = as_features(features)
            trees = tuple(_with_features(tree, features) for tree in trees)
        if features is None or any(tree.features is not features for tree in trees):
            features = merged_features(tree.features for tree in trees)
        target = trees[0].target if target is None else target
        if not isinstance(target, Target):
            raise TreeRulesError(f"target must be a Target or None, not {target!r}.")
        check_choice("link", link, LINKS)
        has_one_score = not target.classes or (link == "sigmoid" and len(target.classes) == 2)
        chains = tuple(as_tuple(steps, "Each of after_link") for steps in as_tuple(after_link, "after_link"))
        start = _numbers(start, "start", len(chains) or (1 if has_one_score else len(target.classes)))
        if cutoff is None and len(start) == 1 and len(target.classes) == 2 and not chains:
            cutoff = Cutoff(target.classes[1])
        self.__attrs_init__(
            tuple(_with_features(tree, features) for tree in trees),
            features,
            target,
            start,
            _positions(adds_to, trees, len(start)),
            precision,
            as_finite(divisor),
            as_finite(scale),
            _numbers(bias, "bias", len(start)),
            link,
            as_finite(temperature),
            cutoff,
            chains,
            offset,
            points,
            bool(is_scorecard),
            origin,
        )

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        for check in (_check_trees, _check_link, _check_cutoff, _check_offset, _check_arithmetic):
            check(self)
        check_points(self.points, self.classes)

    @property
    def n_leaves(self) -> int:
        return sum(tree.n_leaves for tree in self.trees)

    @property
    def depth(self) -> int:
        """That of its deepest tree."""
        return max(tree.depth for tree in self.trees)

    @property
    def n_scores(self) -> int:
        """Of raw scores. That of several folds is their mean."""
        return 1 if self.after_link else len(self.start)

    @property
    def has_folds(self) -> bool:
        return len(self.after_link) > 1

    @property
    def is_forest(self) -> bool:
        """Whether its trees are averaged, so that each is a model of the whole target."""
        return self.divisor != 1

    @property
    def favoured_class(self) -> Label | None:
        """Of two classes with one score: the second, or the one that a scorecard's points count towards."""
        if not self.classes or self.n_scores > 1:
            return None
        return self.classes[0 if self.is_scorecard and self.scale < 0 else 1]

    @property
    def cutoff_score(self) -> int:
        """The raw score that the cutoff tests."""
        return self.classes.index(self.cutoff.label) if self.cutoff and self.n_scores > 1 else 0

    @property
    def members(self) -> tuple[Tree, ...]:
        return self.trees

    def __repr__(self) -> str:
        trees = "1 tree" if len(self.trees) == 1 else f"{len(self.trees):,} trees"
        leaves = "1 leaf" if self.n_leaves == 1 else f"{self.n_leaves:,} leaves"
        return f"<Ensemble: {self.task} of {self.target.name!r}, {trees}, {leaves}, depth {self.depth}>"

    def __str__(self) -> str:
        from treerules.export.text import (
            ensemble_text,  # exports import the model, so this cannot stand above
        )

        return ensemble_text(self)

    def _repr_html_(self) -> str:
        from treerules.export.text import ensemble_html

        return ensemble_html(self)


Model = Tree | Ensemble


def _numbers(given: Iterable[float] | None, what: str, count: int) -> tuple[float, ...]:
    return (0.0,) * count if given is None else tuple(map(as_finite, as_tuple(given, what)))


def _with_features(tree: Tree, features: tuple[Feature, ...]) -> Tree:
    return tree if tree.features is features else attrs.evolve(tree, features=features)


def _positions(given: Iterable[int] | None, trees: Sequence[Tree], n_scores: int) -> tuple[int, ...]:
    if given is None:
        return tuple(0 if tree.classes else number % max(n_scores, 1) for number, tree in enumerate(trees))
    positions = as_tuple(given, "adds_to")
    for position in positions:
        check_whole("Each of adds_to", position, 0)
    return tuple(map(int, positions))


def _check_trees(model: Ensemble) -> None:
    if len(model.adds_to) != len(model.trees):
        raise TreeRulesError(
            f"adds_to has {len(model.adds_to)} entries for {len(model.trees)} trees. Give one for each."
        )
    for tree, position in zip(model.trees, model.adds_to):
        if tree.classes != (model.classes if model.link == "identity" and not model.after_link else ()):
            raise TreeRulesError(
                "A forest of classes takes trees with its own classes, and the link 'identity'. Any other "
                f"ensemble takes regression trees. This one has the link {model.link!r} and {tree!r}."
            )
        if position + (len(tree.classes) or 1) > len(model.start):
            raise TreeRulesError(
                f"A tree adds to a score beyond the {len(model.start)} in start. Correct start or adds_to."
            )


def _check_link(model: Ensemble) -> None:
    n_classes = len(model.classes)
    if model.task == "classification" and not n_classes:
        raise TreeRulesError("The target has no classes. Give Target(name, 'classification', classes).")
    if model.after_link:
        are_steps = all(isinstance(step, Step) for steps in model.after_link for step in steps)
        is_one_each = len(model.after_link) == len(model.start) == len(model.bias)
        if not (are_steps and is_one_each and n_classes in (0, 2)) or LINKS[model.link].takes_all_scores:
            raise TreeRulesError(
                "after_link needs a list of Steps for each sum, regression or two classes, and no softmax."
            )
        return
    if model.task not in LINKS[model.link].tasks:
        raise TreeRulesError(f"The link {model.link!r} does not suit {model.task}. Change it or the target.")
    is_binary = model.link == "sigmoid" and n_classes == 2 and model.n_scores == 1
    if len(model.bias) != model.n_scores or not (is_binary or model.n_scores == (n_classes or 1)):
        raise TreeRulesError(
            "start and bias need a number for each class, or just one for regression and for the sigmoid "
            f"of two classes, not {model.n_scores} and {len(model.bias)}."
        )


def _check_cutoff(model: Ensemble) -> None:
    if model.cutoff is None:
        return
    if not isinstance(model.cutoff, Cutoff) or len(model.classes) != 2:
        raise TreeRulesError("cutoff must be None or, for two classes, a Cutoff. with_cutoff() sets one.")
    scored = model.classes if model.after_link else model.classes[-model.n_scores :]
    if model.cutoff.label not in scored:
        raise TreeRulesError(f"The cutoff's label must be a class with a raw score: {listing(scored)}.")


def _check_offset(model: Ensemble) -> None:
    if (offset := model.offset) is None:
        return
    if not isinstance(offset, Offset) or offset.feature not in [
        each.name for each in model.features if each.kind == "numeric"
    ]:
        raise TreeRulesError("offset must be None, or an Offset that names a numeric feature.")
    if len(model.start) > 1 or (model.divisor, model.scale) != (1, 1):
        raise TreeRulesError("An offset needs a model with one sum, which is neither averaged nor scaled.")
    if model.start != (0,) if offset.is_first else model.precision == "float32":
        raise TreeRulesError(
            "An offset that comes first needs a start of 0, and one that comes last float64."
        )


def _check_arithmetic(model: Ensemble) -> None:
    check_choice("precision", model.precision, get_args(Precision))
    if model.divisor <= 0 or model.temperature <= 0:
        raise TreeRulesError("divisor and temperature must be above 0.")
    largest = np.abs(model.start)
    with np.errstate(over="ignore"):
        for values in (np.array(model.start), *(term.values for term in terms(model))):
            if (values.astype(model.precision) != values).any():
                raise TreeRulesError("A float32 sum needs start and leaves that are float32. Round them.")
        for term in terms(model):
            largest[list(term.scores)] += np.abs(term.values).max(0)
        raw = largest.astype(model.precision) / model.divisor * abs(model.scale) + np.abs(model.bias)
    if not np.isfinite(raw).all():
        raise TreeRulesError(f"The raw score can overflow {model.precision}. Scale the leaves down.")


@frozen(eq=False)
class Term:
    """What one tree adds to the sum."""

    tree: Tree
    scores: tuple[int, ...]  # the raw scores that it adds to
    values: Array  # its leaves, in the order of rule ids, by those scores


@once_per_model
def terms(model: Ensemble) -> tuple[Term, ...]:
    """In the order in which they are added."""
    return tuple(
        Term(tree, tuple(range(len(model.start))), probabilities(tree)[list(outline(tree).leaves)])
        if tree.classes
        else Term(tree, (position,), np.array([leaf.value for leaf in leaves(tree)], np.float64)[:, None])
        for tree, position in zip(model.trees, model.adds_to)
    )


def summary(model: Ensemble) -> dict[str, str]:
    """How the ensemble comes to its answer, in words."""

    def numbers(values: Sequence[float]) -> str:
        return ", ".join(f"{value:.6g}" for value in values).join("[]" if len(values) > 1 else ("", ""))

    total = f"{'float32 ' * (model.precision == 'float32')}sum of the leaves"
    steps = f" / {model.divisor:g}" * (model.divisor != 1) + f" * {model.scale:g}" * (model.scale != 1)
    if any(model.start):
        total = f"({numbers(model.start)} + {total})" if steps else f"{numbers(model.start)} + {total}"
    linked = "raw score" + f" / {model.temperature:g}" * (model.temperature != 1)
    linked = linked if model.link == "identity" else f"{model.link}({linked})"
    if model.after_link:
        linked += "".join(f", then {step.operation}" for step in model.after_link[0])
        linked += f"; the mean of {len(model.start)} folds" * model.has_folds
    label = "the likelier class" if model.after_link else "the class with the largest raw score"
    if cutoff := model.cutoff:
        [other] = (each for each in model.classes if each != cutoff.label)
        test = f"{'the' if model.n_scores == 1 else 'its'} raw score {'>=' if cutoff.inclusive else '>'}"
        test = test.replace("the raw score", "its probability") if model.has_folds else test
        label = f"{cutoff.label!r} if {test} {cutoff.at!r}, else {other!r}"
    offset = f" + {model.offset.feature}" if model.offset else ""
    facts = {
        "features": listing(each.name for each in model.features if each.lookup is None),
        "derived": "; ".join(f"{each.name} = {each.formula}" for each in model.features if each.formula),
        "zero counts as missing in": listing(each.name for each in model.features if each.zero_as_missing),
        "classes": listing(model.classes),
        "raw score": total + steps + f" + {numbers(model.bias)}" * any(model.bias) + offset,
        "probability" if model.classes else "prediction": linked,
        "label": label * bool(model.classes),
        "points": str(model.points or ""),
        "origin": str(model.origin) * (model.origin != UNKNOWN),
    }
    return {name: fact for name, fact in facts.items() if fact}
