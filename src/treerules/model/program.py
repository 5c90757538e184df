"""Every model lowers to one small program. Prediction evaluates it, and each export spells it.

    columns -> inputs -> each tree's leaf -> sums -> steps -> outputs

>>> import treerules as tr
>>> stump = tr.Tree(tr.Split(tr.Threshold("debt", 5), [tr.Leaf(-1.0), tr.Leaf(2.0)]))
>>> status = tr.Target("status", classes=["good", "bad"])
>>> print(lower(tr.Ensemble([stump, stump], target=status, scale=0.5, link="sigmoid")))
columns  debt: number
sums     sums[0] = 0.0 + the leaves of 2 trees, in float64
steps    score = sums[0] * 0.5
         share = sigmoid(score)
         rest = 1.0 - share
         shares = [rest, share]
outputs  prediction = 'bad' if score > 0.0, else 'good'
         probability = shares
         raw_score = score
"""

import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from treerules.arrays import Array
from treerules.model.ensemble import Ensemble, Model, Precision, Term, terms
from treerules.model.formula import (
    OPERATIONS,
    Atom,
    ByLeaf,
    Call,
    ClassLabel,
    ColumnValue,
    Formula,
    LookUp,
    Sum,
    applied,
    call,
    fold,
    parts_of,
)
from treerules.model.impurity import label_array, leaf_probabilities, leaf_values
from treerules.model.inputs import input_of, needed_columns
from treerules.model.scalars import Label
from treerules.model.schema import Feature
from treerules.model.steps import LINKS, Offset, Points, Step
from treerules.model.tree import Tree, once_per_model, tested_features


@frozen(eq=False, slots=False)
class Program:
    columns: tuple[Feature, ...]  # that a row must have
    inputs: Mapping[Feature, Formula]  # what the trees test
    trees: tuple[Tree, ...]
    classes: tuple[Label, ...]
    outputs: Mapping[str, Formula]
    # A single tree has none of these, as its leaves hold its outputs.
    start: tuple[float, ...] = ()  # of each sum
    terms: tuple[Term, ...] = ()  # added in this order
    offset: Offset | None = None  # one of the inputs, as one more term
    precision: Precision = "float64"  # of the sums. Steps are in float64
    steps: Mapping[str, Formula] = field(factory=dict)  # each may name those before it
    notes: Mapping[str, str] = field(factory=dict)  # for an output, what explains an odd constant in it

    def behind(self, formula: Formula, column: int | None = None) -> Iterator[Formula]:
        """All that the formula depends on, through the steps. Of a list, `column` picks one item."""
        if column is not None and (items := self.items(formula)):
            formula = items[column]
        waiting, seen = [formula], set()
        while waiting:
            for part in parts_of(waiting.pop()):
                if part not in seen:
                    seen.add(part)
                    waiting += [self.steps[part]] if isinstance(part, str) else []
                    yield part

    def items(self, formula: Formula) -> Sequence[Formula]:
        """Of a formula that names a list, and else none."""
        named = self.steps[formula] if isinstance(formula, str) else formula
        return named.operands if isinstance(named, Call) and named.operation == "list" else ()

    @functools.cached_property
    def steps_for(self) -> dict[str, list[str]]:
        """For each output, the steps that it needs, in their order."""
        needed = {output: set(self.behind(formula)) for output, formula in self.outputs.items()}
        return {output: [name for name in self.steps if name in parts] for output, parts in needed.items()}

    @functools.cached_property
    def tolerances(self) -> dict[str, float]:
        """For each output, how far an export may be off, as a share of `max(1, |answer|)`."""
        return {
            output: max(
                (
                    OPERATIONS[part.operation].tolerance
                    for part in self.behind(formula)
                    if isinstance(part, Call)
                ),
                default=0.0,
            )
            for output, formula in self.outputs.items()
        }

    def evaluate(self, output: str, reached: Array) -> Array:
        """An output for each row, from what the rows `reached`: a single tree's leaves, or else the sums."""
        found = self.value_of(self.outputs[output], self.steps_for[output], reached)
        return self._labels.take(found) if self.start and self.classes and output == "prediction" else found

    def value_of(self, formula: Formula, steps: Sequence[str], reached: Array) -> Array:
        """Any formula that needs only these steps. A class is given by its position."""
        values: dict[str, Any] = {}

        def atom(part: Atom) -> Any:
            match part:
                case str():
                    return values[part]
                case Sum(position):
                    return reached[:, position]
                case ClassLabel(position):
                    return position
                case ByLeaf(answers):
                    return answers.take(reached, axis=0)
            return part

        for name in steps:
            values[name] = fold(self.steps[name], atom, applied)
        return np.asarray(fold(formula, atom, applied))

    @functools.cached_property
    def _labels(self) -> Array:
        return label_array(self.classes, self.classes)

    def text_of(self, formula: Formula) -> str:
        def atom(part: Atom) -> str:
            match part:
                case ColumnValue(name):
                    return f"column {name}"
                case Sum(position):
                    return f"sums[{position}]"
                case ClassLabel(position):
                    return repr(self.classes[position])
                case ByLeaf(answers):
                    return f"that of the row's leaf, one of {len(answers):,}"
                case LookUp(tree):
                    return f"a look-up of {tree.n_leaves:,} entries on {len(tree.features)} columns"
            return str(part)

        return fold(
            formula, atom, lambda name, parts: OPERATIONS[name].text.format(*parts, all=", ".join(parts))
        )

    def __str__(self) -> str:
        counts = np.bincount(
            [score for term in self.terms for score in term.scores], minlength=len(self.start)
        )
        computed = {each.name: own for each, own in self.inputs.items() if not isinstance(own, ColumnValue)}
        offset = f" + {self.offset.feature}" if self.offset else ""
        stages = {
            "columns": [f"{each.name}: {each.value_type}" for each in self.columns],
            "inputs": [f"{name} = {self.text_of(formula)}" for name, formula in computed.items()],
            "sums": [
                f"sums[{at}] = {start} + the leaves of {count:,} trees{offset}, in {self.precision}"
                for at, (start, count) in enumerate(zip(self.start, counts))
            ],
            "steps": [f"{name} = {self.text_of(formula)}" for name, formula in self.steps.items()],
            "outputs": [f"{name} = {self.text_of(formula)}" for name, formula in self.outputs.items()],
        }
        return "\n".join(
            f"{'' if at else stage:9}{line}"
            for stage, lines in stages.items()
            for at, line in enumerate(lines)
        )


@once_per_model
def lower(model: Model) -> Program:
    inputs = {each: input_of(each) for each in tested_features(model)}
    stages = _single_tree(model) if isinstance(model, Tree) else _Lowering(model).stages()
    return Program(needed_columns(model), inputs, model.members, model.classes, **stages)


_LEAST_SHARE = 1e-6
"""Points count odds up to a million to 1, as a leaf or a forest may be sure."""


def _single_tree(tree: Tree) -> dict[str, Any]:
    outputs = {"prediction": ByLeaf(leaf_values(tree)), "rule_id": ByLeaf(np.arange(tree.n_leaves) + 1)}
    if tree.classes:
        outputs["probability"] = ByLeaf(leaf_probabilities(tree))
    if points := tree.points:
        shares = leaf_probabilities(tree)[:, tree.classes.index(points.label)]
        outputs["points"] = ByLeaf(applied("logit", [shares, _LEAST_SHARE]) * points.factor + points.base)
    outputs["raw_score"] = outputs["probability" if tree.classes else "prediction"]  # as in a forest of one
    return {"outputs": outputs}


@frozen
class _Lowering:
    """Collects an ensemble's steps. It leaves out those that would change nothing."""

    model: Ensemble
    steps: dict[str, Formula] = field(factory=dict)

    def stages(self) -> dict[str, Any]:
        model = self.model
        raw = [self._raw_score(position) for position in range(len(model.start))]
        is_per_class = len(raw) == len(model.classes) and not model.after_link
        scores = self._step("scores", "list", *raw) if is_per_class else None
        linked = self._linked(raw, scores)
        outputs = {"prediction": linked}
        if model.classes:
            outputs = {"prediction": self._decision(raw, scores, linked), "probability": linked}
        outputs["raw_score"] = scores if scores and len(raw) > 1 else self._mean("score", raw)
        if model.points or model.is_scorecard:
            outputs["points"] = self._points(model.points, raw, linked) if model.points else Sum(0)
        sums = {
            "start": model.start,
            "terms": terms(model),
            "offset": model.offset,
            "precision": model.precision,
        }
        return {"outputs": outputs, "steps": self.steps, "notes": self._notes(), **sums}

    def _step(self, name: str, operation: str, *operands: Formula) -> str:
        """Adds a step, and gives its name. A name that is taken gets a number."""
        names = itertools.chain([name], (f"{name}{number}" for number in itertools.count(2)))
        name = next(each for each in names if each not in self.steps)
        self.steps[name] = call(operation, *operands)
        return name

    def _shifted(self, name: str, value: Formula, by: float) -> Formula:
        return self._step(name, "add" if by > 0 else "subtract", value, abs(by)) if by else value

    def _mean(self, name: str, values: list[Formula]) -> Formula:
        total = functools.reduce(functools.partial(self._step, "total", "add"), values)
        return self._step(name, "divide", total, float(len(values))) if len(values) > 1 else total

    def _raw_score(self, position: int) -> Formula:
        """sum / divisor * scale + bias"""
        model, bias = self.model, self.model.bias[position]
        score: Formula = Sum(position)
        if model.divisor != 1:
            score = self._step(
                "mean" if bias or model.scale != 1 else "score", "divide", score, model.divisor
            )
        if model.scale != 1:
            score = self._step("scaled" if bias else "score", "multiply", score, model.scale)
        return self._shifted("score", score, bias)

    def _linked(self, raw: list[Formula], scores: str | None) -> Formula:
        """The value, or the list of probabilities."""
        model, link, values = self.model, LINKS[self.model.link], raw
        name = "share" if model.classes else "value"
        if model.temperature != 1:
            values = [self._step("tempered", "divide", each, model.temperature) for each in values]
        if link.operation and link.takes_all_scores:
            return call(
                link.operation, scores if scores and values is raw else self._step("scores", "list", *values)
            )
        if link.operation:
            values = [self._step(name, link.operation, each) for each in values]
        if model.after_link:
            values = [
                functools.reduce(self._after, steps, each) for steps, each in zip(model.after_link, values)
            ]
        if not model.classes:
            return self._mean(name, values)
        if scores:
            return scores if values is raw else self._step("shares", "list", *values)
        rests: list[Formula] = [self._step("rest", "subtract", 1.0, each) for each in values]
        return self._step("shares", "list", self._mean("rest", rests), self._mean(name, values))

    def _after(self, value: Formula, step: Step) -> Formula:
        name = "share" if self.model.classes and step.operation in ("sigmoid", "interpolate") else "value"
        if step.operation == "interpolate":
            return self._step(name, "interpolate", value, self._step("knots", "knots", *step.parameters))
        if step.operation == "add":
            return self._shifted(name, value, *step.parameters)
        return self._step(name, step.operation, value, *step.parameters)

    def _shares(self, linked: Formula) -> Sequence[Formula]:
        listed = self.steps[str(linked)]
        assert isinstance(listed, Call)
        return listed.operands

    def _decision(self, raw: list[Formula], scores: str | None, linked: Formula) -> Formula:
        model = self.model
        if model.cutoff is None:
            return call("first_largest", scores or linked)
        chosen = model.classes.index(model.cutoff.label)
        tested = self._shares(linked)[chosen] if model.has_folds else raw[model.cutoff_score]
        operation = "if_at_least" if model.cutoff.inclusive else "if_above"
        return call(operation, tested, model.cutoff.at, ClassLabel(chosen), ClassLabel(1 - chosen))

    def _points(self, points: Points, raw: list[Formula], linked: Formula) -> Formula:
        """base + factor * ln(odds). A last sigmoid was given just that logarithm."""
        factor = points.factor if points.label == self.model.classes[1] else -points.factor
        if isinstance(linked, Call):  # a softmax
            log_odds: Formula = self._step("lead", "subtract", raw[1], raw[0])
            factor /= self.model.temperature
        else:
            share = self._shares(linked)[1]
            match self.steps.get(str(share)):
                case Call("sigmoid", (given,)) if self.model.n_scores == 1:
                    log_odds = given
                case _:
                    log_odds = self._step("log_odds", "logit", share, _LEAST_SHARE)
        return self._shifted("total", self._step("gained", "multiply", log_odds, factor), points.base)

    def _notes(self) -> dict[str, str]:
        model = self.model
        if model.cutoff is None or model.cutoff.at == 0 or model.has_folds or model.n_scores > 1:
            return {}
        if model.after_link:
            return {"prediction": f"{model.cutoff.at} is the raw score at which the label changes."}
        share = applied("sigmoid", [np.float64(model.cutoff.at) / model.temperature])
        return {"prediction": f"{model.cutoff.at} is just where the probability passes {share:.4g}."}
