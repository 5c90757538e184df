"""The columns that a source's trees read, as functions of the raw columns.

Every step that can be imported makes each output from a single input. So each column that a tree reads is a
function of one raw column, and running the steps on chosen values reveals that function.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from itertools import compress
from typing import Any, Literal

import numpy as np
from attrs import evolve, field, frozen
from toolz import compose_left, groupby, identity, merge, merge_with

from treerules.arrays import Array
from treerules.data.tables import Table
from treerules.errors import TreeRulesError
from treerules.importers.data import Data, columns_at, is_sparse
from treerules.model.scalars import Label, as_label
from treerules.model.schema import Feature

Block = Any
"""Rows by columns: a NumPy array or a sparse matrix."""


def dense(block: Block) -> Block:
    return block.toarray() if hasattr(block, "toarray") else block


@frozen
class Lineage:
    """How a column derives from the raw column called `name`.

    A "raw" one has its values, but for missing ones. Between the raw column's breaks, a "scaled" one is
    monotone and a "binned" one constant. A "coded" one depends on the category, and a "flag" on whether the
    value is missing.
    """

    name: str
    form: Literal["raw", "scaled", "binned", "coded", "flag"] = "raw"
    markers: tuple[Any, ...] = ()  # ordinary values that an imputer takes for missing
    rounded_by: str | None = None  # a step whose last digits depend on the type of its input


@frozen(eq=False)
class CategoryCodes:
    """How a library numbers the categories of a column, and what it takes from its caller."""

    levels: Sequence[Any]
    code_of: Callable[[Any], float]
    takes: Literal["values", "codes", "categorical"] = "values"
    takes_unseen: bool = True
    code_of_none: float = math.nan


def numbered(levels: Any, unseen: float, takes: Any = "values") -> CategoryCodes:
    """Each category's code is its position."""
    codes = {level: code for code, level in enumerate(levels)}
    return CategoryCodes(levels, lambda value: codes.get(value, unseen), takes)


@frozen(eq=False)
class DerivedColumn:
    formula: str
    table: Table  # the user's own rows
    values: Array  # on those


@frozen(eq=False)
class Inputs:
    """`run` makes the `columns` from the raw columns, `names`. The other fields are by raw name."""

    names: tuple[str, ...]
    columns: Sequence[Lineage]
    run: Callable[[Block], Block] = identity
    categories: Mapping[str, Sequence[Any]] = field(factory=dict)
    breaks: Mapping[str, Sequence[float]] = field(factory=dict)  # sorted; each is the last value of a piece
    floors: Mapping[str, float] = field(factory=dict)  # up to here, a function such as log is undefined
    codings: Mapping[str, CategoryCodes] = field(factory=dict)
    zero_as_missing: frozenset[str] = frozenset()
    missing_as_none: frozenset[str] = frozenset()
    derived: Mapping[str, DerivedColumn] = field(
        factory=dict
    )  # the last `names`, for a step of the user's own
    real: Any = None  # the columns for the user's own rows, in the types that the source gives them
    is_typed: bool = False  # whether `run` holds only for rows in the types of the user's

    def then(self, step: Callable[[Block], Block], columns: Sequence[Lineage]) -> "Inputs":
        return evolve(self, run=compose_left(self.run, step), columns=columns)

    def take(self, positions: Sequence[int]) -> "Inputs":
        taken = self.then(lambda block: block[:, positions], [self.columns[at] for at in positions])
        return evolve(taken, real=None if self.real is None else columns_at(self.real, positions))

    def blank_rows(self, count: int, dtype: type = np.float64) -> Array:
        return np.full((count, len(self.names)), np.nan, dtype)

    def values(self, rows: Array, columns: Sequence[int]) -> Array:
        """Some of the columns, for raw rows."""
        with np.errstate(all="ignore"):
            return np.asarray(dense(self.run(rows)[:, columns]), np.float64)


def raw_inputs(names: Sequence[str], data: Data | None, prepared: Collection[str] = ()) -> Inputs:
    """The `prepared` columns get a formula later."""
    inputs = Inputs(tuple(names), [Lineage(name) for name in names])
    if data is None or data.native is None:
        return inputs
    inputs = evolve(inputs, real=data.native, missing_as_none=data.columns_with_none(names))
    if not is_sparse(data.native):
        kinds = {name: data.table.column(name).values.dtype for name in prepared if name in names}
        return as_singles(inputs, [names.index(name) for name in kinds if kinds[name] == np.float32])
    around_zero = dict.fromkeys(names, (-math.ulp(0), 0.0))
    return evolve(
        inputs,
        run=lambda block: type(data.native)(block.astype(float)).tocsr(),
        breaks=around_zero,
        is_typed=True,
    )


def narrowed(inputs: Inputs, types: Sequence[np.dtype[Any]]) -> Inputs:
    """A step that rounds each column to its type. What is too large for that becomes its largest number."""
    is_narrow = [kind.itemsize < 8 for kind in types]
    if not any(is_narrow):
        return inputs

    def rounded(block: Block) -> Block:
        result = block.astype(np.float64)
        for kind in set(compress(types, is_narrow)):
            values, largest = result.data if is_sparse(block) else result, float(np.finfo(kind).max)
            chosen = np.array([each == kind for each in types])[
                result.indices if is_sparse(block) else slice(None)
            ]
            values[..., chosen] = values[..., chosen].clip(-largest, largest).astype(kind)
        return result

    columns = [
        evolve(column, form="scaled") if is_changed and column.form == "raw" else column
        for column, is_changed in zip(inputs.columns, is_narrow)
    ]
    return evolve(inputs.then(rounded, columns), is_typed=True)


def as_singles(inputs: Inputs, positions: Sequence[int]) -> Inputs:
    """Formulas give float64, whereas the user's own code gave the source these columns as float32."""
    if not positions:
        return inputs

    def rounded(block: Block) -> Block:
        result = dense(block).copy()
        result[:, positions] = result[:, positions].astype(np.float32)
        return result

    columns = [
        evolve(each, form="scaled") if at in positions else each for at, each in enumerate(inputs.columns)
    ]
    return evolve(inputs.then(rounded, columns), is_typed=True)


def side_by_side(parts: Sequence[Inputs], stack: Callable[[list[Block]], Block]) -> Inputs:
    return Inputs(
        parts[0].names,
        [column for part in parts for column in part.columns],
        lambda rows: stack([part.run(rows) for part in parts]),
        merge_with(_joined, [part.categories for part in parts]),
        merge_with(lambda found: sorted(_joined(found)), [part.breaks for part in parts]),
        merge(part.floors for part in parts),
        merge(part.codings for part in parts),
        frozenset().union(*(part.zero_as_missing for part in parts)),
        parts[0].missing_as_none,
        parts[0].derived,
        is_typed=any(part.is_typed for part in parts),
    )


def _joined(lists: Iterable[Iterable[Any]]) -> list[Any]:
    return list(dict.fromkeys(value for values in lists for value in values))


def as_categorical(inputs: Inputs, categories: Mapping[int, Sequence[Any]], encoder: str) -> Inputs:
    """Notes that the columns at those positions are about to be encoded."""
    columns, known = list(inputs.columns), dict(inputs.categories)
    for position, levels in categories.items():
        column = columns[position]
        if column.form == "scaled":
            raise TreeRulesError(
                f"Cannot import {encoder}: it encodes {column.name!r} after a scaler. "
                "Encode the raw column, and fit again."
            )
        if column.form == "raw":
            columns[position] = Lineage(column.name, "coded")
            known[column.name] = _joined([known.get(column.name, ()), levels, column.markers])
    return evolve(inputs, columns=columns, categories=known)


def encoded(inputs: Inputs, codings: Mapping[int, CategoryCodes], library: str) -> Inputs:
    """The last step of a model that takes categories as they are."""
    if not codings:
        return inputs

    def encode(block: Block) -> Block:
        block = np.array(dense(block))
        for at, coding in codings.items():
            present = np.flatnonzero(block[:, at] == block[:, at])
            block[present, at] = [
                coding.code_of_none if value is None else coding.code_of(value)
                for value in block[present, at]
            ]
        return block.astype(np.float64)

    raw = {inputs.columns[at].name: each for at, each in codings.items() if inputs.columns[at].form == "raw"}
    inputs = as_categorical(inputs, {at: coding.levels for at, coding in codings.items()}, library)
    return evolve(inputs.then(encode, inputs.columns), codings=raw)


def features_of(inputs: Inputs) -> tuple[Feature, ...]:
    """One for each raw column."""
    uses = groupby(lambda column: column.name, inputs.columns)
    return tuple(_feature(inputs, name, uses.get(name, [])) for name in inputs.names)


def _feature(inputs: Inputs, name: str, uses: Sequence[Lineage]) -> Feature:
    if name not in inputs.categories:
        formula = inputs.derived[name].formula if name in inputs.derived else None
        return Feature(name, zero_as_missing=name in inputs.zero_as_missing, formula=formula)
    if name in inputs.derived:
        raise TreeRulesError(
            f"Cannot import the encoder of {name!r}: a formula gives numbers. Pass it on as one."
        )
    if any(use.form not in ("coded", "flag") for use in uses):
        raise TreeRulesError(
            f"Cannot import ColumnTransformer: it passes {name!r} on both as categories and as a number. "
            "Copy the column under a second name, and fit again."
        )
    markers = [marker for use in uses for marker in use.markers]
    try:
        return Feature(name, "categorical", _levels([*inputs.categories[name], *markers]))
    except TreeRulesError as error:
        raise TreeRulesError(f"Cannot import the encoder of {name!r}. {error}") from None


def _levels(categories: Sequence[Any]) -> list[Label]:
    labels: list[Any] = list(dict.fromkeys(map(as_label, categories)))
    kinds = set(map(type, labels))
    if str in kinds or kinds == {bool}:
        return labels
    # As in training: whole numbers are floats only because a missing value made them so.
    number = int if all(label == math.floor(label) for label in labels) else float
    return [number(label) for label in labels]
