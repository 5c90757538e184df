"""Compares an import with the live model on boundary rows, so that no release can be misread in silence."""

import importlib.util
import math
import warnings
from bisect import bisect_left
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen
from toolz import groupby

from treerules.arrays import Array
from treerules.data.tables import as_table
from treerules.errors import TreeRulesError
from treerules.importers.comparisons import unseen_category
from treerules.importers.inputs import Coding, Inputs, features_of
from treerules.model.ensemble import Ensemble, Model
from treerules.model.outputs import OUTPUTS
from treerules.model.schema import Feature
from treerules.model.tree import tested_features
from treerules.regions.boundaries import Nearest, boundary_rows
from treerules.regions.rows import Row
from treerules.scoring.predict import grouped

_MOST_ROWS = 3000
_HUGE = 1e30  # near the end of float32, past which most sources raise
_TOLERANCE = {"float64": 1e-9, "float32": 1e-5}  # for what passes through `exp` or a division


def check_against(
    model: Model,
    theirs: Mapping[str, Callable[[Any], Array]],
    classes: Sequence[Any],
    inputs: Inputs,
    labels: Sequence[str] | None,
) -> None:
    """`theirs` are the source's outputs, by name. It answers with `classes`, for columns with `labels`."""
    if not theirs:
        return
    columns = _Columns(inputs, {feature.name: feature for feature in features_of(inputs)}, labels)
    # Sources warn of the very things that boundary rows try, such as unknown categories.
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        first = next(iter(theirs.values()))
        if not _accepts(columns, first):  # an encoder that was fitted on objects takes no plain numbers
            columns = evolve(columns, as_objects=True)
        accepted = _accepted(columns, first, {each.name for each in tested_features(model)})
        nearest = {each: columns.nearest(each, accepted) for each in model.features}
        rows = [{}, *boundary_rows(model, nearest=nearest, limit=_MOST_ROWS)]
        try:
            expected = {name: np.asarray(answer(columns.table(rows))) for name, answer in theirs.items()}
        except Exception as error:
            raise _failure(model, f"the source raised {error!r} on the rows that check the import") from error
        groups = grouped(model, as_table({name: columns.values(name, rows) for name in columns.features}, ()))
        for name in expected:
            ours = groups.answers(OUTPUTS[name])[groups.of_row]
            for row in np.flatnonzero(~_agreeing(model, name, ours, expected, classes))[:1]:
                found = f"{expected[name][row]}, and that of the import {ours[row]}"
                values = {each.name: columns.values(each.name, rows)[row] for each in tested_features(model)}
                raise _failure(model, f"on the row {values}, its {name.replace('_', ' ')} is {found}")


def _failure(model: Model, cause: str) -> TreeRulesError:
    origin = model.origin
    return TreeRulesError(
        f"Cannot import {origin.learner}: {cause}. Something in it, or in {origin.library} {origin.version}, "
        "works in a way that treerules does not know. Upgrade treerules, or fit with the library's own "
        "classes in an earlier release."
    )


def _agreeing(model: Model, name: str, ours: Array, expected: Mapping[str, Array], classes: Any) -> Array:
    theirs = expected[name].reshape(len(ours), -1)
    if name == "prediction" and model.classes:
        positions = np.array([model.classes.index(label) for label in ours.tolist()])
        agrees = np.asarray(classes, object)[positions] == theirs[:, 0].astype(object)
        if len(classes) > 2 and isinstance(model, Ensemble):  # the source's top probabilities may tie
            shares = expected["probability"]
            agrees |= shares[np.arange(len(ours)), positions] == shares.max(1)
        return np.asarray(agrees)
    ours = ours.reshape(len(ours), -1)[:, -theirs.shape[1] :]  # a booster omits the first of two classes
    if name == "probability" or (name == "prediction" and isinstance(model, Ensemble)):
        tolerance = _TOLERANCE[getattr(model, "precision", "float64")]
        return np.asarray(np.isclose(ours, theirs, rtol=tolerance, atol=tolerance).all(1))
    return np.asarray((ours == theirs).all(1))


@frozen(eq=False)
class _Columns:
    """The raw columns. A source accepts or refuses each column's values by kind: a piece, or as below."""

    inputs: Inputs
    features: Mapping[str, Feature]
    labels: Sequence[str] | None
    as_objects: bool = False

    def usual(self, name: str) -> Any:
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

    def values(self, name: str, rows: Sequence[Row]) -> list[Any]:
        usual = self.usual(name)
        return [row.get(name, usual) for row in rows]

    def table(self, rows: Sequence[Row]) -> Any:
        """The rows in the form on which the source was fitted."""
        columns = [
            _as_given(self.values(name, rows), self.inputs.codings.get(name)) for name in self.features
        ]
        if self.labels is None:
            has_text = any(isinstance(value, str) for column in columns for value in column)
            return np.array(columns, object if has_text or self.as_objects else np.float64).T
        if importlib.util.find_spec("pandas"):
            dtype = object if self.as_objects else None
            return importlib.import_module("pandas").DataFrame(dict(zip(self.labels, columns)), dtype=dtype)
        nulled = [[None if value != value else value for value in column] for column in columns]
        return importlib.import_module("polars").DataFrame(dict(zip(self.labels, nulled)))


def _as_given(values: list[Any], coding: Coding | None) -> Any:
    if coding and coding.takes == "codes":
        return [math.nan if value is None else coding.code_of(value) for value in values]
    if coding and coding.takes == "categorical":
        pandas = importlib.import_module("pandas")
        levels = pandas.Index(coding.levels)
        if unseen := set(values) - {None, *coding.levels}:
            levels = levels.append(pandas.Index(list(unseen)))
        return pandas.Categorical(values, levels)
    return [math.nan if value is None else value for value in values]


def _accepts(columns: _Columns, answer: Callable[[Any], Array], rows: Sequence[Row] = ()) -> bool:
    try:
        answer(columns.table([{}, *rows]))  # the usual row gives each column its type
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
