"""Loads `CalibratedClassifierCV`: a sum for each fold's model, and its calibrator as steps after it."""

import copy
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal, cast

import numpy as np
import sklearn
from attrs import evolve, frozen

from treerules.arrays import Array
from treerules.importers.boosting import BinaryRule, Boosting, cutoff_of, sigmoid
from treerules.importers.builder import Skeleton
from treerules.importers.data import Data
from treerules.importers.inputs import Block, Inputs, dense, side_by_side
from treerules.importers.sklearn.trees import source_of
from treerules.importers.source import Conversion, Source, refusal
from treerules.model.completion import merged_features
from treerules.model.ensemble import Ensemble
from treerules.model.nodes import FlatNode, Leaf, Node
from treerules.model.schema import Cutoff
from treerules.model.steps import Step
from treerules.model.traversal import map_nodes
from treerules.model.tree import Tree

_LEAST_SHARE = 1e-12  # temperature scaling adds this to a probability before it takes the log
_ARITHMETIC = ("precision", "divisor", "scale", "link", "temperature")  # which all sums of an ensemble share


@frozen(eq=False)
class _Fold:
    """A model and its calibrator. That takes the model's response: its raw score, or else its probability.

    Since scikit-learn 1.10 it is always the probability, and the smooth calibrators take its logit.
    """

    source: Source
    method: str
    calibrator: Any
    takes: Literal["raw score", "probability", "logit"]

    @property
    def _epsilon(self) -> Any:
        """Of the type that the source answers in."""
        return np.finfo(np.asarray(self.response(0.0)).dtype).eps

    def response(self, raw: float) -> Any:
        """In the source's own arithmetic."""
        finish = self.source.finish
        if self.source.is_averaged:
            return min(max(raw, 0.0), 1.0)
        raw = min(max(raw, -1e30), 1e30)
        if self.takes == "raw score":
            return raw
        return finish.rule.probability(raw) if isinstance(finish, Boosting) else sigmoid(raw)

    def shares(self, responses: Array) -> Array:
        """The calibrated probabilities of both classes, as scikit-learn gives them."""
        if self.takes == "logit":
            clipped = responses.clip(self._epsilon, 1 - self._epsilon)
            responses = np.log(clipped / (1 - clipped)) / (2 if self.method == "temperature" else 1)
        if self.method == "temperature":
            given = np.column_stack([1 - responses, responses]) if self.takes == "probability" else responses
            return np.asarray(self.calibrator.predict(given), np.float64)
        second = self.calibrator.predict(responses).astype(np.float64)
        return np.column_stack([1 - second, second])

    def rule(self) -> BinaryRule:
        def shares(raw: float) -> Array:
            return np.asarray(self.shares(np.array([self.response(raw)]))[0])

        return BinaryRule(lambda raw: shares(raw)[1], lambda raw: shares(raw).argmax() == 1)

    def steps(self) -> list[Step]:
        fitted = self.calibrator
        logit = [Step("logit", [float(self._epsilon)])] if self.takes == "logit" else []
        if self.method == "sigmoid":
            return [*logit, Step("multiply", [-fitted.a_]), Step("add", [-fitted.b_]), Step("sigmoid")]
        if self.method == "isotonic":
            knots = np.column_stack([fitted.X_thresholds_, fitted.y_thresholds_])
            return [Step("interpolate", knots.ravel().tolist())]
        if logit:
            return [*logit, Step("multiply", [float(fitted.beta_)]), Step("sigmoid")]
        if self.takes == "raw score":  # softmax(beta * [-z, z])
            return [Step("multiply", [2 * float(fitted.beta_)]), Step("sigmoid")]
        # log((p + e) / (1 - p + e)) is the logit of (p + e) / (1 + 2e). A forest's p is 0, or far above e.
        shift = [Step("add", [_LEAST_SHARE]), Step("divide", [1 + 2 * _LEAST_SHARE])]
        scaled = [Step("logit", [_LEAST_SHARE]), Step("multiply", [float(fitted.beta_)]), Step("sigmoid")]
        return scaled if self.source.is_averaged else shift + scaled

    def slack(self) -> float:
        """How far the calibrator magnifies the last digits of a probability, which pass through `exp`."""
        if self.takes == "raw score" or self.source.is_averaged:
            return 0.0
        corners = np.append(getattr(self.calibrator, "X_thresholds_", ()), [0, 1])
        kind, step = self._epsilon.dtype, 2 * self._epsilon
        below, above = (self.shares((corners + by).clip(0, 1).astype(kind)) for by in (-step, step))
        return float(np.abs(above - below).max())

    def raw_score(self, rows: Any) -> Array:
        if self.source.is_averaged:
            return self.source.answers["probability"](rows)[:, 1]
        return np.ravel(self.source.answers["raw_score"](rows)).astype(np.float64)

    def model(self, draft: Conversion, shapes: Iterator[Skeleton]) -> Ensemble:
        """With one raw score, and a link that gives the response."""
        trees, finish = self.source.trees, self.source.finish
        if self.source.is_averaged:
            seconds = [evolve(tree, value=tree.value[:, 1:]) for tree in trees]
            options = {"start": [0.0], "divisor": len(trees), "after_link": [[]]}
            finish = Boosting(seconds, [0] * len(trees), BinaryRule(float, lambda raw: raw > 0.5), options)
        own = list(itertools.islice(shapes, len(trees)))
        model = cast(Ensemble, finish(evolve(draft, shapes=own, threshold=None)))
        if len(model.start) > 1:
            raise refusal(
                "CalibratedClassifierCV", "its model has two raw scores. Fit that with a binary objective."
            )
        return (
            evolve(model, link="identity", temperature=1, after_link=[[]])
            if self.takes == "raw score"
            else model
        )


def load_calibrated(model: Any, read: Callable[[Any], Source]) -> Source:
    """`read` loads a fold's estimator, with all the steps that lead to it from the raw columns."""
    if len(model.classes_) != 2:
        raise refusal(
            model,
            f"it has {len(model.classes_)} classes, and only a calibration of two can be imported. Calibrate "
            "one class against the rest.",
        )
    folds = [_fold(model, each, read) for each in model.calibrated_classifiers_]
    sources = [fold.source for fold in folds]
    # The folds' columns stand side by side, so that all trees are built on the same features.
    firsts = itertools.accumulate((each.n_columns for each in sources), initial=0)
    trees = [
        evolve(tree, column=tree.column + at) for each, at in zip(sources, firsts) for tree in each.trees
    ]

    def stack(blocks: list[Block]) -> Block:
        return np.hstack([dense(each) for each in blocks])

    def prepare(inputs: Inputs, data: Data | None) -> Inputs:
        return side_by_side([each.prepare(inputs, data) for each in sources], stack)

    def raw_score(rows: Any) -> Array:
        return np.asarray(sum(fold.raw_score(copy.deepcopy(rows)) for fold in folds) / len(folds))

    own = source_of(model, trees, lambda draft: _finish(folds, draft), raw_score, sources[0].n_columns)
    return evolve(own, names=sources[0].names, prepare=prepare, slack=max(fold.slack() for fold in folds))


def _fold(model: Any, fitted: Any, read: Callable[[Any], Source]) -> _Fold:
    if fitted.method not in ("sigmoid", "isotonic", "temperature"):
        raise refusal(model, f"its method {fitted.method!r} is unknown. Fit it with 'sigmoid' or 'isotonic'.")
    source = read(fitted.estimator)
    if source.origin.learner == type(model).__name__:
        raise refusal(model, "its model is calibrated already. Calibrate once.")
    if len(fitted.estimator.classes_) != 2:
        raise refusal(model, "one of its folds saw only one class. Fit it with stratified folds.")
    fold = functools.partial(_Fold, source, fitted.method, fitted.calibrators[0])
    if tuple(map(int, sklearn.__version__.split(".")[:2])) >= (1, 10):
        return fold("probability" if fitted.method == "isotonic" else "logit")
    return fold("raw score" if hasattr(fitted.estimator, "decision_function") else "probability")


def _finish(folds: Sequence[_Fold], draft: Conversion) -> Ensemble:
    shapes, classes, threshold = iter(draft.shapes), draft.target.classes, draft.threshold
    models = [fold.model(draft, shapes) for fold in folds]
    arithmetic = {name: getattr(models[0], name) for name in _ARITHMETIC}
    for name in (name for each in models for name in _ARITHMETIC if getattr(each, name) != arithmetic[name]):
        raise refusal(
            str(draft.origin.learner),
            f"its folds' models differ in their {name}, as forests of different sizes do. Search for the "
            "options first, or fit it with ensemble=False.",
        )
    cutoff: Cutoff | None
    if len(folds) == 1:  # on the raw score, a label needs no `exp` and so is exact in every export
        members, cutoff = [models[0].trees], cutoff_of(folds[0].rule(), threshold, classes)
    else:
        members = [_kept_apart(each, draft, f" in fold {number}") for number, each in enumerate(models, 1)]
        cutoff = Cutoff(classes[threshold.position], threshold.at, inclusive=True) if threshold else None
    return Ensemble(
        itertools.chain(*members),
        merged_features(trees[0].features for trees in members),
        draft.target,
        start=[each.start[0] for each in models],
        bias=[each.bias[0] for each in models],
        adds_to=[position for position, trees in enumerate(members) for _ in trees],
        after_link=[fold.steps() for fold in folds],
        cutoff=cutoff,
        origin=draft.origin,
        **arithmetic,
    )


def _kept_apart(model: Ensemble, draft: Conversion, suffix: str) -> tuple[Tree, ...]:
    """Its trees. The look-ups that a fold adds, as CatBoost does, get names of their own."""
    shared = {each.name for each in draft.features}
    renamed = {each.name: each.name + suffix for each in model.features if each.name not in shared}
    if not renamed:
        return model.trees
    features = tuple(evolve(each, name=renamed.get(each.name, each.name)) for each in model.features)

    def rename(position: int, node: Node) -> FlatNode:
        if isinstance(node, Leaf):
            return node
        return evolve(node.test, feature=renamed.get(node.test.feature, node.test.feature)), node.stats

    return tuple(evolve(tree, root=map_nodes(tree, rename), features=features) for tree in model.trees)
