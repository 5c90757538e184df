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
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import field, frozen

from treerules.arrays import Array
from treerules.model.ensemble import Ensemble, Model, Precision, Term, terms
from treerules.model.formula import (
    LINKS,
    OPERATIONS,
    Atom,
    ByLeaf,
    Call,
    ClassLabel,
    ColumnValue,
    Formula,
    Sum,
    applied,
    call,
    fold,
    input_of,
    parts_of,
)
from treerules.model.impurity import label_array, leaf_probabilities, leaf_values
from treerules.model.scalars import Label
from treerules.model.schema import Feature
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
            return str(part)

        return fold(
            formula, atom, lambda name, parts: OPERATIONS[name].text.format(*parts, all=", ".join(parts))
        )

    def __str__(self) -> str:
        counts = np.bincount(
            [score for term in self.terms for score in term.scores], minlength=len(self.start)
        )
        computed = {each.name: own for each, own in self.inputs.items() if isinstance(own, Call)}
        stages = {
            "columns": [f"{each.name}: {each.value_type}" for each in self.columns],
            "inputs": [f"{name} = {self.text_of(formula)}" for name, formula in computed.items()],
            "sums": [
                f"sums[{at}] = {start} + the leaves of {count:,} trees, in {self.precision}"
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
    features = tested_features(model)
    stages = _single_tree(model) if isinstance(model, Tree) else _ensemble(model)
    return Program(
        features, {each: input_of(each) for each in features}, model.members, model.classes, **stages
    )


def _single_tree(tree: Tree) -> dict[str, Any]:
    outputs = {"prediction": ByLeaf(leaf_values(tree)), "rule_id": ByLeaf(np.arange(tree.n_leaves) + 1)}
    if tree.classes:
        outputs["probability"] = ByLeaf(leaf_probabilities(tree))
    outputs["raw_score"] = outputs["probability" if tree.classes else "prediction"]  # as in a forest of one
    return {"outputs": outputs}


_Step = Callable[[str, Formula], str]
"""Adds a step with this name and formula, and gives the name."""


def _ensemble(model: Ensemble) -> dict[str, Any]:
    steps: dict[str, Formula] = {}

    def step(name: str, formula: Formula) -> str:
        steps[name] = formula
        return name

    raw = [_raw_score(model, position, step) for position in range(model.n_scores)]
    if len(raw) == len(model.classes):
        step("scores", call("list", *raw))
    linked = _linked(model, raw, step)
    outputs = (
        {"prediction": _decision(model, raw), "probability": linked}
        if model.classes
        else {"prediction": linked}
    )
    return {
        "outputs": outputs | {"raw_score": raw[0] if len(raw) == 1 else "scores"},
        "start": model.start,
        "terms": terms(model),
        "precision": model.precision,
        "steps": steps,
        "notes": _notes(model),
    }


def _numbered(name: str, position: int, count: int) -> str:
    return name if count == 1 else f"{name}{position + 1}"


def _raw_score(model: Ensemble, position: int, step: _Step) -> Formula:
    """sum / divisor * scale + bias, without the steps that change nothing."""
    bias = model.bias[position]
    changes = [
        ("mean", "divide", model.divisor, 1),
        ("scaled", "multiply", model.scale, 1),
        ("shifted", "add" if bias > 0 else "subtract", abs(bias), 0),
    ]
    score: Formula = Sum(position)
    changes = [each for each in changes if each[2] != each[3]]
    for count, (name, operation, by, _) in enumerate(changes, 1):
        name = "score" if count == len(changes) else name
        score = step(_numbered(name, position, model.n_scores), call(operation, score, by))
    return score


def _linked(model: Ensemble, raw: list[Formula], step: _Step) -> Formula:
    """The value, or the list of probabilities."""
    link, scores = LINKS[model.link], raw

    def each(name: str, operation: str, *parameters: float) -> list[Formula]:
        return [
            step(_numbered(name, at, len(scores)), call(operation, score, *parameters))
            for at, score in enumerate(scores)
        ]

    def listed(name: str) -> str:
        return "scores" if scores is raw else step(name, call("list", *scores))

    if model.temperature != 1:
        scores = each("tempered", "divide", model.temperature)
    if link.operation and link.takes_all_scores:
        return call(link.operation, listed("exponents"))
    if link.operation:
        scores = each("share" if model.classes else "value", link.operation)
    if len(scores) < len(model.classes):  # one score stands for two classes
        scores = [step("rest", call("subtract", 1.0, scores[0])), scores[0]]
    return listed("shares") if model.classes else scores[0]


def _decision(model: Ensemble, raw: list[Formula]) -> Formula:
    if model.cutoff is None:
        return call("first_largest", "scores")
    chosen = model.classes.index(model.cutoff.label)
    operation = "if_at_least" if model.cutoff.inclusive else "if_above"
    return call(
        operation, raw[model.cutoff_score], model.cutoff.at, ClassLabel(chosen), ClassLabel(1 - chosen)
    )


def _notes(model: Ensemble) -> dict[str, str]:
    if model.cutoff is None or model.cutoff.at == 0 or model.link != "sigmoid":
        return {}
    share = applied("sigmoid", [np.float64(model.cutoff.at) / model.temperature])
    return {"prediction": f"{model.cutoff.at} is just where the probability passes {share:.4g}."}
