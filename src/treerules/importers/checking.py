"""Compares an import with the live model, on the user's own rows and on boundary rows.

Boundary rows follow the import's own assumptions, so only real rows can show a wrong one.
"""

import contextlib
import copy
import importlib.util
import math
import warnings
from bisect import bisect_left
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen
from toolz import groupby

from treerules.arrays import Array
from treerules.data.columns import is_whole
from treerules.data.tables import Table, as_table
from treerules.errors import Option, Part, RowNumber, TreeRulesError
from treerules.importers.comparisons import unseen_category
from treerules.importers.data import ASK_FOR_DATA, Data
from treerules.importers.derived import by_numpy, computed, has_other_infinity, operands_of
from treerules.importers.dirty_rows import DIRT, Dirt, dirty_rows
from treerules.importers.inputs import CategoryCodes, Inputs, features_of
from treerules.model.derived import columns_in
from treerules.model.ensemble import Ensemble, Model
from treerules.model.inputs import needed_columns, without_computed
from treerules.model.outputs import OUTPUTS
from treerules.model.schema import Feature
from treerules.model.tree import tested_features
from treerules.probes import Nearest, boundary_rows
from treerules.regions.bins import thresholds
from treerules.scoring.predict import grouped

_MOST_ROWS = 3000
_MOST_TRIED_ALONE = 15  # columns
_HUGE = 1e30  # near the end of float32, past which most sources raise
_TOLERANCE = {"float64": 1e-9, "float32": 1e-5}  # for what passes through `exp` or a division


def check_against(
    model: Model,
    theirs: Mapping[str, Callable[[Any], Array]],
    classes: Sequence[Any],
    inputs: Inputs,
    labels: Sequence[str] | None,
    data: Data | None,
    slack: float = 0.0,
) -> None:
    """`theirs` are the source's outputs, by name. It answers with `classes`, for columns with `labels`.

    Probabilities may differ by `slack` more than by rounding.
    """
    if not theirs:
        return
    check = _Check(model, theirs, classes, slack)
    features = {each.name: each for each in without_computed(features_of(inputs))}
    in_polars = bool(inputs.derived and data and type(data.native).__module__.startswith("polars"))
    columns = _Columns(inputs, features, labels, _usual_operands(inputs, data), in_polars=in_polars)
    # Sources warn of the very things that boundary rows try, such as unknown categories.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        first = next(iter(theirs.values()))
        if not _accepts(columns, first):  # an encoder that was fitted on objects takes no plain numbers
            columns = evolve(columns, as_objects=True)
        if data is not None:
            check.on_real_rows(data, columns)
        if data is not None and inputs.derived:
            check.on_dirty_rows(data, list(features))
        if data is not None and inputs.is_typed:
            moved = data.with_numbers(_near_thresholds(model, data, columns.operands), list(features))
            check.on_boundary_rows(moved.table, moved.native)
            return
        accepted = _accepted(columns, first, {each.name for each in needed_columns(model)})
        nearest = {each: columns.nearest(each, accepted) for each in without_computed(model.features)}
        rows: list[Mapping[str, Any]] = [{}, *boundary_rows(model, nearest=nearest, limit=_MOST_ROWS)]
        rows = _with_accepted_formulas(columns, first, rows) if inputs.derived else rows
        values = {name: columns.values(name, rows) for name in columns.features}
        check.on_boundary_rows(as_table(values), columns.table(values))


@frozen
class _Check:
    model: Model
    theirs: Mapping[str, Callable[[Any], Array]]
    classes: Sequence[Any]
    slack: float

    def on_real_rows(self, data: Data, columns: "_Columns") -> None:
        """As they are. Only if the source cannot take them so, as with a file, are they put in its form."""
        expected = None
        with contextlib.suppress(Exception):  # each library has errors of its own
            expected = None if data.native is None else self._answers(data.native)
        if expected is None:
            values = {name: data.table.column(name).to_list() for name in columns.features}
            try:
                expected = self._answers(columns.table(values))
            except Exception as error:
                raise self._refusal(
                    f"it raised {error!r} on ", Option("data", bare=True), ". ", *ASK_FOR_DATA
                ) from error
        for row, difference in self._differences(data.table, expected, allows_ties=False):
            raise self._refusal(
                *("on ", RowNumber(row), " of ", Option("data", bare=True), f", {difference}. "),
                "Check that the rows have the very types and missing values that the model gets.",
            )

    def on_boundary_rows(self, table: Table, native: Any) -> None:
        origin = self.model.origin
        cure = (
            f". Something in it, or in {origin.library} {origin.version}, works in a way that treerules "
            "does not "
            "know. Upgrade treerules, or fit with the library's own classes in an earlier release."
        )
        if any(each.formula for each in self.model.features):
            cure = (
                ". A formula may differ from your own step there: in the order of its operations, on a "
                "missing value or on a division by zero. Make the two alike. If the step also cleans "
                "values, do that before the pipeline."
            )
        try:
            expected = self._answers(native)
        except Exception as error:
            raise self._refusal(
                f"the source raised {error!r} on the rows that check the import", cure
            ) from error
        # Only real rows are reason to refuse a division by -0.0. Most formulas could meet one somewhere.
        formulas = [each.formula for each in tested_features(self.model) if each.formula]
        flipped = [has_other_infinity(computed(each, table), by_numpy(each, table)) for each in formulas]
        for row, difference in self._differences(table, expected, allows_ties=True):
            if any(each[row] for each in flipped):
                continue
            values = {
                each.name: table.column(each.name).to_list()[row] for each in needed_columns(self.model)
            }
            raise self._refusal(f"on the row {values}, {difference}", cure)

    def on_dirty_rows(self, data: Data, names: Sequence[str]) -> None:
        """A step of the user's own may clean values that `data` does not hold."""
        first = next(iter(self.theirs.values()))
        needed = [each.name for each in needed_columns(self.model)]
        operands = operands_of({each.name: each.formula for each in self.model.features if each.formula})

        def is_checked(changed: Sequence[Sequence[str]], dirt: Dirt) -> bool:
            try:
                dirty = dirty_rows(data, names, changed, dirt)
                first(copy.deepcopy(dirty.native))
            except Exception:  # a column's type or the source refuses such values
                return False
            self.on_boundary_rows(dirty.table, dirty.native)
            return True

        for dirt in DIRT:
            groups = [*([name] for name in needed), operands]
            if not is_checked(groups, dirt):
                for group in groups[-_MOST_TRIED_ALONE:]:
                    is_checked([group], dirt)

    def _answers(self, rows: Any) -> dict[str, Array]:
        """Each gets a copy, as a step may work in place."""
        return {name: np.asarray(answer(copy.deepcopy(rows))) for name, answer in self.theirs.items()}

    def _differences(
        self, table: Table, expected: Mapping[str, Array], *, allows_ties: bool
    ) -> Iterator[tuple[int, str]]:
        groups = grouped(self.model, table)
        for name in expected:
            ours = groups.answers(OUTPUTS[name])[groups.of_row]
            for row in np.flatnonzero(
                ~_agreeing(self.model, name, ours, expected, self.classes, allows_ties, self.slack)
            ).tolist():
                yield (
                    row,
                    f"its {name.replace('_', ' ')} is {expected[name][row]}, and that of the import "
                    f"{ours[row]}",
                )

    def _refusal(self, *cause: Part) -> TreeRulesError:
        return TreeRulesError(f"Cannot import {self.model.origin.learner}: ", *cause)


def _near_thresholds(model: Model, data: Data, operands: Collection[str]) -> dict[str, Array]:
    """For each tested number, values on both sides of its thresholds that its column's type can hold.

    The `operands` of formulas stay as they are, as the source may refuse what other values would give.
    """
    random, found = np.random.default_rng(0), {}
    for name, cuts in thresholds(model).items():
        column = data.table.column(name) if cuts and name in data.table.names else None
        if column is None or name in operands or column.levels is not None or column.missing.all():
            continue
        known, picked = column.values[~column.missing], random.choice(cuts, len(column.values))
        is_above = random.random(len(picked)) < 0.5
        if is_whole(known):
            near = np.floor(picked) + is_above
        else:
            near = picked.astype(known.dtype)
            near = np.where(
                is_above == (near > picked),
                near,
                np.nextafter(near, np.where(is_above, np.inf, -np.inf).astype(near.dtype)),
            )
        found[name] = near.clip(known.min(), known.max()).astype(known.dtype)
    return found


def _agreeing(
    model: Model,
    name: str,
    ours: Array,
    expected: Mapping[str, Array],
    classes: Any,
    allows_ties: bool,
    slack: float,
) -> Array:
    theirs = expected[name].reshape(len(ours), -1)
    tolerance = _TOLERANCE[getattr(model, "precision", "float64")]
    if name == "prediction" and model.classes:
        positions = np.array([model.classes.index(label) for label in ours.tolist()])
        agrees = np.asarray(classes, object)[positions] == theirs[:, 0].astype(object)
        if (
            allows_ties and len(classes) > 2 and isinstance(model, Ensemble)
        ):  # the source's top probabilities may tie
            shares = expected["probability"]
            agrees |= shares[np.arange(len(ours)), positions] == shares.max(1)
        if allows_ties and isinstance(model, Ensemble) and model.has_folds:  # no raw score decides for folds
            at = model.cutoff.at if model.cutoff else 0.5
            shares = expected["probability"][
                :, model.classes.index(model.cutoff.label) if model.cutoff else 1
            ]
            agrees |= np.abs(shares - at) <= tolerance + slack
        return np.asarray(agrees)
    ours = ours.reshape(len(ours), -1)[:, -theirs.shape[1] :]  # a booster omits the first of two classes
    if ours.shape != theirs.shape:
        return np.zeros(len(ours), bool)
    if name == "probability" or (name == "prediction" and isinstance(model, Ensemble)):
        # A target that is scaled back keeps the errors of its usual size, even where it comes near 0.
        size = max(1.0, float(np.median(np.abs(ours)))) if getattr(model, "after_link", ()) else 1.0
        return np.asarray(np.isclose(ours, theirs, rtol=tolerance, atol=tolerance * size + slack).all(1))
    return np.asarray((ours == theirs).all(1))


@frozen(eq=False)
class _Columns:
    """The raw columns. A source accepts or refuses each column's values by kind: a piece, or as below."""

    inputs: Inputs
    features: Mapping[str, Feature]
    labels: Sequence[str] | None
    operands: Mapping[str, Any]  # of formulas, each with a value that the source accepts
    as_objects: bool = False
    in_polars: bool = False  # for a step of the user's own, which takes only its own kind of frame

    def usual(self, name: str) -> Any:
        if name in self.operands:
            return self.operands[name]
        if self.features[name].has_levels:
            return next(iter(self.features[name].levels), None)
        return 1 + 2 * max(0.0, *self.inputs.breaks.get(name, ()), 0.0)

    def unusual(self, name: str) -> dict[Any, Any]:
        """A value of each kind that the source may refuse."""
        feature, coding = self.features[name], self.inputs.codings.get(name)
        if feature.has_levels and feature.value_type != "boolean" and (not coding or coding.takes_unseen):
            return {"missing": None, "unseen": unseen_category(feature)}
        return {"missing": None} | dict(
            enumerate(() if feature.has_levels else self.inputs.breaks.get(name, ()))
        )

    def nearest(self, feature: Feature, accepted: set[tuple[str, Any]]) -> Nearest:
        name, levels = feature.name, set(feature.levels)
        breaks, unusual, usual = self.inputs.breaks.get(name, ()), self.unusual(name), self.usual(name)

        def near(value: Any) -> list[Any]:
            if value is None or (feature.has_levels and value not in levels):
                kind = "missing" if value is None else "unseen"
                return [unusual[kind]] if (name, kind) in accepted else []
            if feature.has_levels:
                return [value]
            piece = bisect_left(breaks, value)
            return [
                value if abs(value) < _HUGE and (piece == len(breaks) or (name, piece) in accepted) else usual
            ]

        return near

    def values(self, name: str, rows: Sequence[Mapping[str, Any]]) -> list[Any]:
        usual = self.usual(name)
        return [row.get(name, usual) for row in rows]

    def table(self, values: Mapping[str, list[Any]]) -> Any:
        """The columns in the form on which the source was fitted."""
        nones = [name in self.inputs.missing_as_none for name in self.features]
        columns = [
            _as_given(values[name], self.inputs.codings.get(name), keeps_none)
            for name, keeps_none in zip(self.features, nones)
        ]
        if self.labels is None:
            has_text = any(isinstance(value, str) for column in columns for value in column)
            return np.array(columns, object if has_text or any(nones) or self.as_objects else np.float64).T
        if importlib.util.find_spec("pandas") and not self.in_polars:
            pandas = importlib.import_module("pandas")
            series = (
                pandas.Series(
                    column, dtype=object if self.as_objects or isinstance(column, np.ndarray) else None
                )
                for column in columns
            )
            return pandas.DataFrame(dict(zip(self.labels, series)))
        nulled = [[None if value != value else value for value in column] for column in columns]
        return importlib.import_module("polars").DataFrame(dict(zip(self.labels, nulled)), strict=False)


def _usual_operands(inputs: Inputs, data: Data | None) -> dict[str, Any]:
    """From a real row on which all formulas give a number. Made-up values could divide by zero."""
    if data is None or not inputs.derived:
        return {}
    row = int(np.isfinite([each.values for each in inputs.derived.values()]).sum(0).argmax())
    names = {name for each in inputs.derived.values() for name in columns_in(each.formula)}
    return {name: data.table.column(name).to_list()[row] for name in names}


def _with_accepted_formulas(
    columns: _Columns, answer: Callable[[Any], Array], rows: Sequence[Mapping[str, Any]]
) -> list[Mapping[str, Any]]:
    """The rows on which the source accepts what the formulas give. Most refuse a division by zero."""
    table = as_table({name: columns.values(name, rows) for name in columns.operands})

    def kind(name: str, value: float) -> Any:
        if not math.isfinite(value):
            return str(value)
        return bisect_left(columns.inputs.breaks.get(name, ()), value) if abs(value) < _HUGE else "huge"

    kinds = [
        [kind(name, value) for value in computed(each.formula, table).tolist()]
        for name, each in columns.inputs.derived.items()
    ]
    alike = {key: [row for _, row in found] for key, found in groupby(0, zip(zip(*kinds), rows)).items()}
    return [
        row
        for key, found in alike.items()
        if "huge" not in key and _accepts(columns, answer, found)
        for row in found
    ]


def _as_given(values: list[Any], coding: CategoryCodes | None, keeps_none: bool) -> Any:
    if coding and coding.takes == "codes":
        return [math.nan if value is None else coding.code_of(value) for value in values]
    if coding and coding.takes == "categorical":
        pandas = importlib.import_module("pandas")
        levels = pandas.Index(coding.levels)
        if unseen := set(values) - {None, *coding.levels}:
            levels = levels.append(pandas.Index(list(unseen)))
        return pandas.Categorical(values, levels)
    return (
        np.array(values, object) if keeps_none else [math.nan if value is None else value for value in values]
    )


def _accepts(
    columns: _Columns, answer: Callable[[Any], Array], rows: Sequence[Mapping[str, Any]] = ()
) -> bool:
    try:
        # The usual row gives each column its type.
        answer(columns.table({name: columns.values(name, [{}, *rows]) for name in columns.features}))
    except Exception:  # each library has errors of its own
        return False
    return True


def _accepted(
    columns: _Columns, answer: Callable[[Any], Array], tested: Collection[str]
) -> set[tuple[str, Any]]:
    """The unusual kinds of value that the source accepts, with their column's name.

    A kind that fails in all columns at once is tried in each that is `tested`.
    """
    trials = [(name, *item) for name in columns.features for item in columns.unusual(name).items()]
    accepted = set()
    for alike in groupby(1, trials).values():
        takes_all = _accepts(columns, answer, [{name: value} for name, _, value in alike])
        for name, kind, value in alike:
            if takes_all or (name in tested and _accepts(columns, answer, [{name: value}])):
                accepted.add((name, kind))
    return accepted
