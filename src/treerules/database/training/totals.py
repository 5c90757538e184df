"""The totals of each leaf of a tree, which its own `rule_id` CASE assigns rows to."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np
from attrs import frozen

from treerules.arrays import Array
from treerules.database.training.examples import Examples, numbered, table_changed
from treerules.export.sql.case import expression
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.predicates import Writer
from treerules.model.criteria import poisson_deviance
from treerules.model.scalars import Label
from treerules.model.tree import Tree, tested_features

T = TypeVar("T")
Answer = Mapping[str, Array]
"""A query's result, as arrays of Python values."""
Move = tuple[Array, Array]
"""A level of a tree in terms of codes: the feature that each leaf tests, and its new leaf for each code."""

_MOST_ATTEMPTS = 5
_MOST_CANCELLED = 1000
"""How many times the squared error the sum of squares may be, before their difference is imprecise."""


@frozen
class Select:
    """A query for `sums`, grouped by the columns in `keys`."""

    keys: Mapping[str, str]
    sums: Mapping[str, str]
    source: str

    @property
    def columns(self) -> Mapping[str, str]:
        return {**self.keys, **self.sums}


def ask(examples: Examples, parts: Sequence[Select]) -> Answer:
    """Runs the parts as one statement, so that they see the same rows. What a part lacks is None."""
    types = examples.database.dialect.types
    names = list({name: None for part in parts for name in part.columns})
    selects = []
    for part in parts:
        listed = (
            part.columns.get(name) or f"CAST(NULL AS {types.text if name == 'text' else types.number})"
            for name in names
        )
        groups = ", ".join(part.keys.values())
        selects.append(f"SELECT {numbered(listed)}\nFROM {part.source}\nGROUP BY {groups}")
    rows: list[Any] = examples.database.rows("\nUNION ALL\n".join(selects))
    return dict(zip(names, np.array(rows, object).reshape(-1, len(names)).T))


@frozen(eq=False)
class Totals:
    """`rows` and `weights` are leaves by classes, with one class where there are none."""

    rows: Array
    weights: Array
    centre: Array  # what the sums below are measured from
    first: Array
    second: Array
    absolute: Array
    low: Array
    high: Array
    divergence: Array  # the Poisson deviance from a positive centre, or else from 1; if events are counted

    @property
    def weight(self) -> Array:
        return np.asarray(self.weights.sum(1))

    @property
    def occupied(self) -> Array:
        """The leaves that have rows."""
        return np.flatnonzero(self.rows.sum(1))

    @property
    def offset(self) -> Array:
        return np.asarray(self.first / np.where(self.weight > 0, self.weight, 1))

    @property
    def mean(self) -> Array:
        """Exact where all values are equal, and 0 where there are none."""
        return np.asarray((self.centre + self.offset).clip(self.low, self.high))

    @property
    def squared_error(self) -> Array:
        return np.where(self.low < self.high, np.maximum(self.second - self.first * self.offset, 0), 0)

    @property
    def deviance(self) -> Array:
        """sum_i w_i d(y_i, mean) = sum_i w_i d(y_i, c) - W d(mean, c), for any c."""
        apart = self.weight * poisson_deviance(self.mean, np.where(self.centre > 0, self.centre, 1))
        return np.where(self.low < self.high, np.maximum(self.divergence - apart, 0), 0)

    @property
    def is_precise(self) -> bool:
        is_far = self.second > _MOST_CANCELLED * self.squared_error
        if self.divergence.any():
            is_far |= self.divergence > _MOST_CANCELLED * self.deviance
        return not (is_far & (self.mean != self.centre) & (self.low < self.high)).any()


@frozen(eq=False)
class Routing:
    """The columns that place a row: its `node`, and its `label` or its target `y` and its leaf's `centre`."""

    examples: Examples
    tree: Tree
    classes: tuple[Label, ...] = ()
    centres: Array | None = None  # in regression, a value near each leaf's mean
    moves: tuple[Move, ...] = ()  # the levels that were grown, for rows that are stored as codes

    def columns(self, leaves: Array | None = None) -> dict[str, str]:
        """If `leaves` are given, the node of every other row is -1."""
        target, nodes = self.examples.target, np.arange(self.tree.n_leaves)
        nodes = nodes if leaves is None else np.where(np.isin(nodes, leaves), nodes, -1)
        names = {each.name: self.examples.columns.get(each.name, each.name) for each in self.tree.features}
        writer = Writer.of(self.examples.database.dialect, tested_features(self.tree), names, "t")
        columns = {"node": expression(self.tree, nodes.tolist(), writer)}
        if target and self.centres is not None:
            columns["y"] = self.examples.outcome
            columns["centre"] = expression(self.tree, self.centres.tolist(), writer)
        elif target:
            arms = (f"WHEN {target.literal(label)} THEN {at}" for at, label in enumerate(self.classes))
            columns["label"] = f"CASE {target.sql} {' '.join(arms)} ELSE -1 END"
        return columns

    @property
    def keys(self) -> dict[str, str]:
        return {name: name for name in (["node", "label"] if self.classes else ["node"])}

    @property
    def sums(self) -> dict[str, str]:
        """Those that split selection needs."""
        examples = self.examples
        sums = {"rows": examples.count}
        if examples.weight:
            sums["weight"] = examples.total()
        if self.centres is not None:
            sums["first"] = examples.total("y" if examples.counts_events else "(y - centre)")
        return sums

    def select_totals(self) -> Select:
        sums, total = self.sums, self.examples.total
        if self.centres is not None:
            sums |= {"second": total("(y - centre) * (y - centre)"), "absolute": total("ABS(y - centre)")}
            sums |= {"first": total("(y - centre)"), "low": "MIN(y)", "high": "MAX(y)"}
            if self.examples.counts_events:
                sums["divergence"] = total(_divergence(self.examples.database.dialect))
        return Select(self.keys, sums, self.examples.source(self.columns()))

    def read_totals(self, answer: Answer) -> Totals:
        n_leaves = self.tree.n_leaves
        node, label = answer["node"].astype(np.intp), _labels(answer)

        def spread(name: str, n_classes: int = 1) -> Array:
            found = np.zeros((n_leaves, n_classes))
            if name in answer:
                found[node, label] = answer[name].astype(np.float64)
            if not np.isfinite(found).all():
                raise table_changed()
            return found

        n_classes = max(1, len(self.classes))
        return Totals(
            spread("rows", n_classes),
            spread("weight" if "weight" in answer else "rows", n_classes),
            np.zeros(n_leaves) if self.centres is None else self.centres,
            *(spread(name)[:, 0] for name in ("first", "second", "absolute", "low", "high", "divergence")),
        )

    def totals(self) -> Totals:
        return self.read_totals(ask(self.examples, [self.select_totals()]))


def _divergence(dialect: Dialect) -> str:
    """2 (y ln(y / c) - y + c). Some engines take the logarithm even in an arm that is not chosen."""
    centre, rate = (f"CASE WHEN {each} > 0 THEN {each} ELSE 1 END" for each in ("centre", "y"))
    logarithm = "LOG" if dialect.name == "sqlserver" else "LN"
    return f"2 * (y * {logarithm}({rate} / {centre}) - y + {centre})"


def _labels(answer: Answer) -> Array:
    labels = answer["label"].astype(np.intp) if "label" in answer else np.zeros(len(answer["node"]), np.intp)
    if (labels < 0).any():
        raise table_changed()
    return labels


def recentred(found: tuple[Totals, T], count: Callable[[Array], tuple[Totals, T]]) -> tuple[Totals, T]:
    """Counts again from the means that were found, in the rare case that the centres were far from them."""
    for _ in range(_MOST_ATTEMPTS):
        if found[0].is_precise:
            break
        found = count(found[0].mean)
    return found
