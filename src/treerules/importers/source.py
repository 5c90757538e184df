"""What a loader reads from a model of another library, and the way from there to a model of ours."""

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from attrs import field, frozen

from treerules.arrays import Array
from treerules.errors import Option, Part, TreeRulesError, listing, suggestion
from treerules.importers.builder import NodeArrays, Skeleton
from treerules.importers.checking import check_against
from treerules.importers.copies import features_and_shapes
from treerules.importers.data import Data, table_of
from treerules.importers.derived import Formulas, check_known, formulas_of, on_raw_columns, with_prepared
from treerules.importers.inputs import CategoryCodes, Inputs, Lineage, features_of, numbered, raw_inputs
from treerules.importers.offsets import GivenOffset, OffsetRule, check_offset, with_offset
from treerules.model.ensemble import Ensemble, Model
from treerules.model.origin import Origin
from treerules.model.scalars import MISSING_MARKERS, as_label, as_tuple, check_distinct_and_alike, folded
from treerules.model.schema import Feature, Target
from treerules.model.unchecked import collector_paused

MOST_COLUMNS = 200_000


@frozen(eq=False)
class DecisionThreshold:
    """Of two classes, the one at `position` where its probability, or its raw score, is at least `at`."""

    position: int
    at: Any  # as the source has it, since its type decides the precision of the comparison
    on_raw_score: bool


@frozen(eq=False)
class Conversion:
    """A source's trees on the raw features, still without values in their leaves."""

    shapes: Iterable[Skeleton]  # made one at a time, to save memory
    features: tuple[Feature, ...]
    target: Target
    origin: Origin
    threshold: DecisionThreshold | None


@frozen(eq=False, kw_only=True)
class Source:
    origin: Origin
    n_columns: int
    names: tuple[str, ...] | None
    classes: Sequence[Any]  # none for regression
    trees: Sequence[NodeArrays]
    finish: Callable[[Conversion], Model]  # puts the values in the leaves, and adds the link and the cutoff
    # The library's own steps before its trees. The second argument is the user's `data`.
    prepare: Callable[[Inputs, Data | None], Inputs] = lambda inputs, data: inputs
    cuts_at_values: bool = False  # whether its thresholds are training values, and not midway between two
    is_averaged: bool = False  # whether it is one tree or a mean of trees, whose leaves hold its answers
    slack: float = 0.0  # how much more than by rounding its probabilities may differ from ours
    offset: OffsetRule | None = field(factory=OffsetRule)  # None if the library has no offsets
    # A live model's functions of a table, by the name of the output.
    answers: Mapping[str, Callable[[Any], Array]] = field(factory=dict)


def refusal(what: object, *reason: Part) -> TreeRulesError:
    return TreeRulesError(
        f"Cannot import {what if isinstance(what, str) else type(what).__name__}: ", *reason
    )


def library_of(model: object) -> set[str]:
    """The packages that define the object's classes, found without importing any."""
    return {base.__module__.partition(".")[0] for base in type(model).__mro__}


def import_source(
    source: Source,
    data: Any,
    classes: Any,
    feature_names: Sequence[str] | None,
    target_name: str,
    derived: Formulas | None = None,
    offset: GivenOffset = None,
) -> Ensemble:
    """Turns the `Source` of a boosted model into an `Ensemble`, and checks it if the model is live.

    It is for a model on its own. A scikit-learn pipeline goes through `sklearn/conversion.py` instead.
    """
    check_offset(offset, source.offset, str(source.origin.learner))
    formulas = formulas_of(derived)
    data = with_prepared(data, formulas)
    names = column_names(source.names, source.n_columns, feature_names, data, target_name, offset)
    check_known(formulas, names, offset)
    rows = Data.of(data, names, source.names)
    inputs = source.prepare(raw_inputs(names, rows, formulas), rows)
    model = build(source, inputs, names, target_of(source, classes, target_name), prepared=formulas)
    check_against(model, source.answers, source.classes, inputs, source.names, rows)
    model = on_raw_columns(model, formulas, rows)
    return cast(Ensemble, with_offset(model, offset, source.offset, formulas))


def build(
    source: Source,
    inputs: Inputs,
    kept: Sequence[str],
    target: Target,
    threshold: DecisionThreshold | None = None,
    prepared: Collection[str] = (),
) -> Model:
    """A model whose features are the raw columns that are `kept`. The `prepared` ones get a formula later."""
    wanted = set(kept)
    features = tuple(feature for feature in features_of(inputs) if feature.name in wanted)
    with collector_paused():
        features, shapes = features_and_shapes(source.trees, inputs, features, prepared)
        return source.finish(Conversion(shapes, features, target, source.origin, threshold))


def target_of(source: Source, classes: Any, name: str) -> Target:
    labels = tuple(source.classes) if classes is None else as_tuple(classes, "classes")
    if len(labels) != len(source.classes):
        cure = "Give one for each, in the model's order." if len(source.classes) else "Leave it out."
        raise TreeRulesError(
            Option("classes", bare=True),
            f" has {len(labels)} labels but the model has {len(source.classes) or 'no'} classes. {cure}",
        )
    if not isinstance(source.classes, range):  # which stands for labels that the source does not keep
        _check_order(labels, source.classes)
    return Target(name, "classification" if labels else "regression", labels)


def _check_order(labels: Sequence[Any], own: Sequence[Any]) -> None:
    """Other names for the classes are welcome, but the source's own in another order would swap answers."""
    given, theirs = ([folded(str(label)) for label in each] for each in (labels, own))
    are_codes = theirs == list(map(str, range(len(theirs)))) and set(given) != set(theirs)
    if not are_codes and any(label in theirs and label != its for label, its in zip(given, theirs)):
        raise TreeRulesError(
            Option("classes", bare=True),
            f" is in another order than the model's own: {listing(map(as_label, own))}. Leave it out.",
        )


def column_names(
    own: Sequence[str] | None, count: int, given: Any, data: Any, target: str, offset: GivenOffset
) -> tuple[str, ...]:
    """Those that are `given`, or else the model's `own`, or else those of `data` but for the target."""
    if count > MOST_COLUMNS:
        raise TreeRulesError(f"The model reads {count:,} columns, and the limit is {MOST_COLUMNS:,}.")
    table = None if data is None else table_of(data)
    in_data = (
        tuple(name for name in table.names if name != target and name not in table.index)
        if table and table.has_names
        else ()
    )
    if isinstance(offset, str) and len(in_data) > count:
        spare = [name for name in in_data if name not in (own or given or in_data)]
        if offset not in in_data and difflib.get_close_matches(offset, spare, cutoff=0.8):
            raise TreeRulesError(
                Option("data", bare=True),
                f" has no column {offset!r} for the offset. {suggestion(offset, spare)}",
            )
        in_data = tuple(name for name in in_data if name != offset)
    if given is None and own is not None:
        spaced = {name.replace(" ", "_"): name for name in in_data}  # LightGBM keeps no spaces
        return tuple(name if name in in_data else spaced.get(name, name) for name in own)
    if given is None and not in_data:
        return tuple(f"x{position}" for position in range(count))
    # As a table's column labels are read.
    names = in_data if given is None else tuple(map(str, as_tuple(given, "feature_names")))
    option = Option("data" if given is None else "feature_names", bare=True)
    if len(names) != count:
        raise TreeRulesError(
            option, f" has {len(names)} names but the model reads {count} columns. Give one name per column."
        )
    check_distinct_and_alike(names, "feature_names")
    if own and any(name in own and name != theirs for name, theirs in zip(names, own)):
        raise TreeRulesError(option, f" is in another order than the model's own names: {listing(own)}.")
    return names


def unnamed_coding(
    column: Lineage, codes: Collection[int], data: Data | None, unseen: float, *, may_be_labels: bool = False
) -> CategoryCodes:
    """For a model that keeps only codes: `data` may name them, or else they are the categories.

    If whole numbers in `data` `may_be_labels`, the source may have numbered them, as it does text.
    """
    known, name = set(codes), column.name
    as_codes = CategoryCodes(sorted(known), lambda value: value if value in known else unseen)
    if data is None or column.form != "raw":
        return as_codes
    levels = data.categories(name)
    fit_as_labels = max(known, default=-1) < len(levels)
    if name not in data.declared and not any(isinstance(each, str) for each in levels):
        fit_as_codes = not known or not known.isdisjoint(levels)  # a split lists a code that some rows had
        if levels == list(range(len(levels))) or (fit_as_codes and not (may_be_labels and fit_as_labels)):
            return as_codes
        if fit_as_codes or not may_be_labels:
            raise TreeRulesError(
                f"The model keeps only codes for {name!r}, and does not say how the numbers in ",
                Option("data", bare=True),
                f" ({listing(levels, 3)}) were coded. Give that column a categorical type, whose categories "
                "are in the order of their codes.",
            )
    if not fit_as_labels:
        raise TreeRulesError(
            f"The model knows more categories of {name!r} than the {len(levels)} in ",
            Option("data", bare=True),
            ". Give the table on which it was trained.",
        )
    markers = [each for each in levels if str(each).lower() in MISSING_MARKERS]
    if data.is_file and markers and max(known, default=-1) < len(levels) - 1:
        raise TreeRulesError(
            f"The model keeps only codes for {name!r}, and they shift if {markers[0]!r} was missing in "
            "training. If it was, read the file with ",
            Option("na", markers),
            ". If it was a category, give the table as a data frame.",
        )
    return numbered(levels, unseen, "codes")


def codes_in(words: Any) -> frozenset[int]:
    """The positions of the bits that are set in a row of 32-bit words."""
    bits = np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little")
    return frozenset(bits.nonzero()[0].tolist())
