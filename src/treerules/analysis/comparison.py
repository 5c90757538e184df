"""The exact regions where two trees disagree."""

import functools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Literal, get_args, overload

import numpy as np
from attrs import field, frozen

from treerules.analysis.alignment import recast, shared_features
from treerules.analysis.rules import rules
from treerules.arrays import Array
from treerules.errors import TreeRulesError, check_amount, check_choice
from treerules.model.outputs import leaf_probabilities, leaf_values
from treerules.model.schema import Feature
from treerules.model.tree import Tree, check_tree, outline
from treerules.regions.boxes import Box, Region, intersection, node_boxes
from treerules.regions.examples import example_row
from treerules.regions.overlaps import overlaps
from treerules.regions.rows import Row
from treerules.regions.wording import counted, premise, show_row, show_share, show_value
from treerules.scoring.predict import rule_id

On = Literal["prediction", "probability"]
Pair = tuple[int, int]
"""A rule id of each tree."""

_MOST_SHOWN = 20


@frozen(repr=False)
class Disagreement(Region):
    """The rows that one rule of each tree share, where their `answers` differ.

    An answer is a prediction, or a dict of probabilities by class. `example` is a row of the region, with
    the features of both trees. `support` and `share` count the given rows in it, and are None without data.
    """

    rule_ids: Pair
    answers: tuple[Any, Any] = field(hash=False)
    example: Row = field(hash=False)
    support: int | None = None
    share: float | None = None

    def __str__(self) -> str:
        change = " -> ".join(map(_show_answer, self.answers))
        notes = ["rule {} -> {}".format(*self.rule_ids)]
        if self.support is not None and self.share is not None:
            notes.append(f"{counted(self.support, 'row')}, {show_share(self.share)}")
        return f"{premise(self.conditions)} {change}  [{', '.join(notes)}]"


def _show_answer(answer: Any) -> str:
    return f"({show_row(answer)})" if isinstance(answer, Mapping) else show_value(answer)


@frozen(repr=False)
class Diff(Sequence[Disagreement]):
    """A sequence of `Disagreement`s that share no row, so it is true exactly when the trees differ.

    Two trees can differ in as many regions as they have pairs of leaves, so each is built when it is read.
    """

    _trees: tuple[Tree, Tree]
    _on: On
    _pairs: tuple[Pair, ...]
    _supports: tuple[int, ...]  # of the leading pairs; the others hold none of the given rows
    _n_rows: int | None

    @property
    def share(self) -> float | None:
        """The share of the given rows on which the trees disagree; None without data."""
        return None if self._n_rows is None else sum(self._supports) / self._n_rows

    @functools.cached_property
    def _features(self) -> dict[str, Feature]:
        return shared_features(*self._trees)

    @functools.cached_property
    def _leaf_boxes(self) -> list[list[Box]]:
        boxes = ((tree, _boxes(tree, self._features)) for tree in self._trees)
        return [[of_nodes[position] for position in outline(tree).leaves] for tree, of_nodes in boxes]

    def __len__(self) -> int:
        return len(self._pairs)

    @overload
    def __getitem__(self, index: int) -> Disagreement: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Disagreement, ...]: ...
    def __getitem__(self, index: int | slice) -> Disagreement | tuple[Disagreement, ...]:
        positions = range(len(self))
        if isinstance(index, slice):
            return tuple(map(self._region, positions[index]))
        return self._region(positions[index])

    def __iter__(self) -> Iterator[Disagreement]:
        return map(self._region, range(len(self)))

    def _region(self, position: int) -> Disagreement:
        features, pair = self._features, self._pairs[position]
        box = intersection(*(boxes[number - 1] for boxes, number in zip(self._leaf_boxes, pair)))
        support = self._supports[position] if position < len(self._supports) else 0
        first, second = (_answer(tree, number, self._on) for tree, number in zip(self._trees, pair))
        return Disagreement(
            tuple(box.values()),
            tuple(features[name] for name in box),
            pair,
            (first, second),
            example_row(box, tuple(features.values())),
            *(() if self._n_rows is None else (support, support / self._n_rows)),
        )

    def __str__(self) -> str:
        if not self:
            return f"The trees agree in {self._on} on every possible row."
        heading = f"The trees differ in {self._on} in {counted(len(self), 'region')}"
        if self._n_rows is not None:
            share = show_share(sum(self._supports) / self._n_rows)
            heading += f", on {sum(self._supports)} of {counted(self._n_rows, 'row')} ({share})"
        lines = [heading + ":"]
        for region in self[:_MOST_SHOWN]:
            example = show_row({each.name: region.example[each.name] for each in region.features})
            lines += [str(region), f"    for example {example or 'any row'}"]
        if len(self) > _MOST_SHOWN:
            lines.append(f"and {len(self) - _MOST_SHOWN} more")
        return "\n".join(lines)

    def __repr__(self) -> str:
        return str(self)


def _answer(tree: Tree, number: int, on: On) -> Any:
    if on == "prediction":
        return rules(tree)[number - 1].prediction
    return dict(zip(tree.classes, leaf_probabilities(tree)[number - 1].tolist()))


def diff(a: Tree, b: Tree, *, data: Any = None, on: On = "prediction", tolerance: float = 0) -> Diff:
    """Every region where the trees disagree, in prediction or in the probability of any class.

    Probabilities and regression values agree if they are at most `tolerance` apart. With `data`, regions
    count its rows and the fullest come first.
    """
    check_tree(a)
    check_tree(b)
    check_choice("on", on, get_args(On))
    check_amount("tolerance", tolerance)
    differs = _comparison(a, b, on, tolerance)
    features = shared_features(a, b)
    of_a, of_b = _boxes(a, features), _boxes(b, features)
    pairs: list[Pair] = []
    for leaf, others in overlaps([of_b[position] for position in outline(b).leaves], a, of_a):
        pairs += ((leaf + 1, other + 1) for other in others[differs(leaf, others)].tolist())
    if data is None:
        return Diff((a, b), on, tuple(pairs), (), None)
    counts = Counter(zip(rule_id(a, data).tolist(), rule_id(b, data).tolist()))
    if not counts:
        raise TreeRulesError("The table is empty. Give it at least one row, or leave data out.")
    pairs.sort(key=lambda pair: -counts.get(pair, 0))
    supports = tuple(counts[pair] for pair in pairs if pair in counts)
    return Diff((a, b), on, tuple(pairs), supports, counts.total())


def _boxes(tree: Tree, features: Mapping[str, Feature]) -> list[Box]:
    alike = {each.name for each in tree.features if each == features[each.name]}
    return [
        {name: each if name in alike else recast(each, features[name]) for name, each in box.items()}
        for box in node_boxes(tree)
    ]


def _comparison(a: Tree, b: Tree, on: On, tolerance: float) -> Callable[[int, Array], Array]:
    """A function that tells whether a leaf of `a` answers otherwise than each of some leaves of `b`."""
    if on == "probability":
        classes = list(dict.fromkeys(a.classes + b.classes))
        ours, theirs = (_probabilities(tree, classes) for tree in (a, b))
    elif a.classes and b.classes:
        if tolerance:
            raise TreeRulesError("Classes are equal or not. Leave tolerance out, or use on='probability'.")
        ours, theirs = (leaf_values(tree).astype(object) for tree in (a, b))
        return lambda leaf, others: np.asarray(theirs[others] != ours[leaf : leaf + 1])
    elif any(isinstance(label, str) for label in a.classes + b.classes):
        raise TreeRulesError("One tree predicts text and the other a quantity. Compare trees of one task.")
    else:
        ours, theirs = (leaf_values(tree).astype(np.float64)[:, None] for tree in (a, b))

    def differs(leaf: int, others: Array) -> Array:
        with np.errstate(over="ignore"):
            return np.asarray((np.abs(theirs[others] - ours[leaf]) > tolerance).any(1))

    return differs


def _probabilities(tree: Tree, classes: list[Any]) -> Array:
    """Leaves by `classes`, with 0 for a class that the tree lacks."""
    spread = np.zeros((tree.n_leaves, len(classes)))
    spread[:, [classes.index(label) for label in tree.classes]] = leaf_probabilities(tree)
    return spread
