"""What `diff` gives, and how it is written out."""

import datetime as dt
import functools
import json
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, overload

import numpy as np
from attrs import field, frozen

from treerules.analysis.comparison.alignment import aligned_boxes, aligned_probabilities, shared_features
from treerules.analysis.rules import rules
from treerules.data.tables import Columns
from treerules.model.fingerprint import fingerprint
from treerules.model.impurity import leaf_probabilities, leaf_values
from treerules.model.schema import Feature
from treerules.model.tree import Tree, outline
from treerules.regions.boxes import Box, Region, intersection
from treerules.regions.examples import example_row
from treerules.scoring.rows import Row
from treerules.words.branches import describe_all, premise, shortened
from treerules.words.markup import MOST_ROWS, html_table, markdown_code, markdown_table
from treerules.words.numbers import counted, show_apart, show_row, show_share, show_value

On = Literal["prediction", "probability"]

_MOST_PRINTED = 20
Pair = tuple[int, int]
"""A rule id of each tree."""


def totals_by_direction(
    trees: tuple[Tree, Tree], on: str, pairs: Sequence[Pair], supports: Sequence[int], n_rows: int | None
) -> Columns:
    """`supports` are those of the leading pairs."""
    directions = _directions(*trees, on, pairs)
    regions, rows = Counter(directions), Counter[str]()
    for direction, support in zip(directions, supports):
        rows[direction] += support
    changes = sorted(regions, key=lambda change: (-rows[change], -regions[change], change))
    return {
        "change": changes,
        "regions": [regions[change] for change in changes],
        "support": [None if n_rows is None else rows[change] for change in changes],
        "share": [None if n_rows is None else rows[change] / n_rows for change in changes],
    }


def _directions(a: Tree, b: Tree, on: str, pairs: Sequence[Pair]) -> list[str]:
    """`good -> bad` for classes, `up` or `down` for values, `towards bad` for the class that gains most."""
    old, new = np.array(pairs, np.intp).reshape(-1, 2).T - 1
    if on == "probability":
        classes, ours, theirs = aligned_probabilities(a, b)
        return [f"towards {show_value(classes[at])}" for at in (theirs[new] - ours[old]).argmax(1).tolist()]
    before, after = leaf_values(a)[old].tolist(), leaf_values(b)[new].tolist()
    if a.classes and b.classes:
        return [f"{show_value(one)} -> {show_value(other)}" for one, other in zip(before, after)]
    return ["up" if other > one else "down" for one, other in zip(before, after)]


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
        notes = [f"rule {_rules(self)}", *_size(self.support, self.share)]
        return f"{premise(self.conditions)} {_change(self)}  [{', '.join(notes)}]"


def _change(region: Disagreement) -> str:
    old, new = region.answers
    if not isinstance(old, Mapping):
        return " -> ".join(show_apart(old, new))
    shown = {label: show_apart(old.get(label, 0.0), new.get(label, 0.0)) for label in old | new}
    return " -> ".join(
        f"({', '.join(f'{show_value(label)} = {shown[label][side]}' for label in answer)})"
        for side, answer in enumerate(region.answers)
    )


def _rules(region: Disagreement) -> str:
    return "{} -> {}".format(*region.rule_ids)


def _size(support: int | None, share: float | None) -> list[str]:
    return [] if support is None or share is None else [counted(support, "row"), show_share(share)]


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

    @property
    def totals(self) -> Columns:
        """A row for each direction of `change`, the fullest first: its `regions`, `support` and `share`."""
        return totals_by_direction(self._trees, self._on, self._pairs, self._supports, self._n_rows)

    @functools.cached_property
    def _features(self) -> dict[str, Feature]:
        return shared_features(*self._trees)

    @functools.cached_property
    def _leaf_boxes(self) -> list[list[Box]]:
        boxes = ((tree, aligned_boxes(tree, self._features)) for tree in self._trees)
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

    def _heading(self) -> str:
        if not self:
            return f"The trees agree in {self._on} on every possible row"
        heading = f"The trees differ in {self._on} in {counted(len(self), 'region')}"
        if self._n_rows is None:
            return heading
        share = show_share(sum(self._supports) / self._n_rows)
        return f"{heading}, on {sum(self._supports)} of {counted(self._n_rows, 'row')} ({share})"

    def _total_cells(self) -> list[list[str]]:
        rows = zip(*self.totals.values())
        return [[change, counted(regions, "region"), *_size(*size)] for change, regions, *size in rows]

    def _total_lines(self) -> list[str]:
        lines = [f"{change}: {', '.join(figures)}" for change, *figures in self._total_cells()]
        return shortened(lines, _MOST_PRINTED, str)

    def _region_cells(self) -> tuple[list[str], list[list[str]]]:
        names = ["where", "change", "rules", *["rows", "share"] * (self._n_rows is not None)]
        return names, [
            [describe_all(each.conditions), _change(each), _rules(each), *_size(each.support, each.share)]
            for each in self[:MOST_ROWS]
        ]

    def __str__(self) -> str:
        lines = [self._heading() + (":" if self else ".")]
        for region in self[:_MOST_PRINTED]:
            example = show_row({each.name: region.example[each.name] for each in region.features})
            lines += [str(region), f"    for example {example or 'any row'}"]
        if len(self) > _MOST_PRINTED:
            lines.append(f"and {len(self) - _MOST_PRINTED} more")
        if len(self) > 1 and self._n_rows is not None:
            lines += ["In all:", *(f"    {line}" for line in self._total_lines())]
        return "\n".join(lines)

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return html_table(self._heading(), *self._region_cells(), len(self), self._total_lines())

    def to_markdown(self) -> str:
        """For a pull request: the totals, and the first 60 regions."""
        old, new = map(fingerprint, self._trees)
        parts = [f"**{self._heading()}.** From `{old}` to `{new}`."]
        if self:
            names, regions = self._region_cells()
            totals = ([markdown_code(change), *rest] for change, *rest in self._total_cells())
            parts += [
                markdown_table(["change", "regions", *names[3:]], totals),
                markdown_table(names, ([*map(markdown_code, row[:2]), *row[2:]] for row in regions)),
            ]
        if len(self) > MOST_ROWS:
            parts.append(f"And {counted(len(self) - MOST_ROWS, 'more region')}.")
        return "\n\n".join(parts) + "\n"

    def to_json(self) -> str:
        """The totals and every region. Dates and infinities in examples are text."""
        totals = self.totals
        document = {
            "fingerprints": list(map(fingerprint, self._trees)),
            "on": self._on,
            "rows": self._n_rows,
            "share": self.share,
            "totals": [dict(zip(totals, row)) for row in zip(*totals.values())],
            "regions": list(map(_as_json, self)),
        }
        return json.dumps(document, ensure_ascii=False, allow_nan=False, indent=1) + "\n"


def _as_json(region: Disagreement) -> dict[str, Any]:
    return {
        "conditions": describe_all(region.conditions),
        "rule_ids": region.rule_ids,
        "answers": region.answers,
        "example": {
            name: str(value) if isinstance(value, dt.date) or value in (math.inf, -math.inf) else value
            for name, value in region.example.items()
        },
        "support": region.support,
        "share": region.share,
    }


def _answer(tree: Tree, number: int, on: On) -> Any:
    if on == "prediction":
        return rules(tree)[number - 1].prediction
    return dict(zip(tree.classes, leaf_probabilities(tree)[number - 1].tolist()))
