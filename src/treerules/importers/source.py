"""What a loader reads from a model of another library, and the way from there to a model of ours."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, cast

import numpy as np
from attrs import field, frozen

from treerules.arrays import Array
from treerules.data.columns import as_categories
from treerules.data.tables import as_table, prediction_table
from treerules.errors import Option, Part, TreeRulesError, listing
from treerules.importers.builder import NodeArrays, Shape, shapes_of
from treerules.importers.checking import check_against
from treerules.importers.inputs import Coding, Inputs, Lineage, features_of, numbered, raw_inputs
from treerules.model.ensemble import Ensemble, Model
from treerules.model.origin import Origin
from treerules.model.scalars import as_tuple, check_distinct_and_alike
from treerules.model.schema import Feature, Target


@frozen(eq=False)
class DecisionThreshold:
    """Of two classes, the one at `position` where its probability, or its raw score, is at least `at`."""

    position: int
    at: Any  # as the source has it, since its type decides the precision of the comparison
    on_raw_score: bool


@frozen(eq=False)
class Draft:
    """A source's trees on the raw features, still without values in their leaves."""

    shapes: Iterable[Shape]  # made one at a time, to save memory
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
    finish: Callable[[Draft], Model]
    # The library's own steps before its trees. The second argument is the user's `data`.
    prepare: Callable[[Inputs, Any], Inputs] = lambda inputs, data: inputs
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
    source: Source, data: Any, classes: Any, feature_names: Sequence[str] | None, target_name: str
) -> Ensemble:
    """A boosted model, with no steps before it."""
    names = column_names(source.names, source.n_columns, feature_names, data, target_name)
    inputs = source.prepare(raw_inputs(names), with_names(data, names))
    model = build(source, inputs, names, target_of(source, classes, target_name))
    check_against(model, source.answers, source.classes, inputs, source.names)
    return cast(Ensemble, model)


def build(
    source: Source,
    inputs: Inputs,
    kept: Sequence[str],
    target: Target,
    threshold: DecisionThreshold | None = None,
) -> Model:
    """A model whose features are the raw columns that are `kept`."""
    wanted = set(kept)
    features = tuple(feature for feature in features_of(inputs) if feature.name in wanted)
    shapes = shapes_of(source.trees, inputs, features)
    return source.finish(Draft(shapes, features, target, source.origin, threshold))


def target_of(source: Source, classes: Any, name: str) -> Target:
    labels = tuple(source.classes) if classes is None else as_tuple(classes, "classes")
    if len(labels) != len(source.classes):
        cure = "Give one for each, in the model's order." if len(source.classes) else "Leave it out."
        raise TreeRulesError(
            Option("classes", bare=True),
            f" has {len(labels)} labels but the model has {len(source.classes) or 'no'} classes. {cure}",
        )
    return Target(name, "classification" if labels else "regression", labels)


def column_names(
    own: Sequence[str] | None, count: int, given: Any, data: Any, target: str
) -> tuple[str, ...]:
    """Those that are `given`, or else the model's `own`, or else those of `data` but for the target."""
    table = None if data is None else as_table(data, ())
    in_data = tuple(name for name in table.names if name != target) if table and table.has_names else ()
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


def with_names(data: Any, names: Sequence[str]) -> Any:
    """Rows without names hold the model's columns in order."""
    if data is None or as_table(data, ()).has_names:
        return data
    return prediction_table(data, [Feature(name) for name in names])


def declared_categories(data: Any) -> dict[str, list[Any]]:
    """The levels of a data frame's columns of a categorical type, in the order of their codes."""
    dtypes = zip(map(str, getattr(data, "columns", ())), getattr(data, "dtypes", ()))
    kinds = ("CategoricalDtype", "Enum")
    return {name: dtype.categories.to_list() for name, dtype in dtypes if type(dtype).__name__ in kinds}


def categories_in(data: Any, name: str) -> list[Any]:
    """In the order in which pandas would number them."""
    declared = declared_categories(data).get(name)
    return declared or list(as_categories(as_table(data, ()).column(name)).levels or ())


def unnamed_coding(column: Lineage, codes: Sequence[int], data: Any, unseen: float) -> Coding:
    """For a model that keeps only codes: `data` may name them, or else they are the categories."""
    if data is not None and column.form == "raw":
        levels = categories_in(data, column.name)
        if column.name in declared_categories(data) or any(isinstance(each, str) for each in levels):
            if max(codes, default=-1) >= len(levels):
                raise TreeRulesError(
                    f"The model knows more categories of {column.name!r} than the {len(levels)} in ",
                    Option("data", bare=True),
                    ". Give the table on which it was trained.",
                )
            return numbered(levels, unseen, "codes")
    known = set(codes)
    return Coding(sorted(known), lambda value: value if value in known else unseen)


def codes_in(words: Any) -> frozenset[int]:
    """The positions of the bits that are set in a row of 32-bit words."""
    bits = np.unpackbits(np.ascontiguousarray(words, "<u4").view(np.uint8), bitorder="little")
    return frozenset(bits.nonzero()[0].tolist())
