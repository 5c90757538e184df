"""A model's inputs: what its tests compare, and the columns that this comes from."""

from collections.abc import Iterable, Mapping
from typing import TypeVar

from attrs import evolve

from treerules.errors import Option, TreeRulesError, listing, suggestion
from treerules.model.derived import columns_in, parsed
from treerules.model.ensemble import Ensemble, Model
from treerules.model.formula import ColumnValue, Formula, LookUp, call
from treerules.model.schema import Feature, Target
from treerules.model.tree import Tree, check_model, once_per_model, tested_features

M = TypeVar("M", Tree, Ensemble)


def input_of(feature: Feature) -> Formula:
    """What the feature's tests compare."""
    value: Formula = ColumnValue(feature.name)
    if feature.is_computed:
        value = parsed(feature.formula) if feature.lookup is None else LookUp(lookup_tree(feature))
    if feature.zero_as_missing:
        value = call("nonzero", value)
    for low, high in feature.missing_between:
        value = call("outside", value, low, high)
    return value


def lookup_tree(feature: Feature) -> Tree:
    assert feature.lookup is not None
    if lookup_tree not in feature._derived:
        bare = Tree(feature.lookup, target=Target(feature.name, "regression"))
        feature._derived[lookup_tree] = with_derived(bare, dict(feature.derived)) if feature.derived else bare
    tree: Tree = feature._derived[lookup_tree]
    return tree


def columns_of(features: Iterable[Feature]) -> list[Feature]:
    """The columns that the features are read or computed from, each once."""
    features = list(features)
    own = {each.name: each for each in features}

    def sources(feature: Feature) -> Iterable[Feature]:
        if feature.formula is not None:
            return map(Feature, columns_in(feature.formula))
        return [feature] if feature.lookup is None else without_computed(lookup_tree(feature).features)

    return list({each.name: own.get(each.name, each) for one in features for each in sources(one)}.values())


@once_per_model
def needed_columns(model: Model) -> tuple[Feature, ...]:
    """The columns that a row must have."""
    names = {each.name for each in columns_of(tested_features(model))}
    return tuple(each for each in model.features if each.name in names)


def without_computed(features: Iterable[Feature]) -> list[Feature]:
    """Those that are columns of a table."""
    return [each for each in features if not each.is_computed]


def as_column(feature: Feature) -> Feature:
    """The feature as if a table held its values."""
    return (
        evolve(feature, formula=None, lookup=None, derived=(), stands_for=())
        if feature.is_computed
        else feature
    )


@once_per_model
def on_inputs(model: Model) -> Model:
    """The model as if a table held its computed features, and without an offset."""
    plain = evolve(model, features=tuple(map(as_column, model.features)))
    return evolve(plain, offset=None) if isinstance(plain, Ensemble) else plain


def check_not_computed(features: Iterable[Feature], what: str, cure: str) -> None:
    """For an analysis that takes features to vary freely, which computed ones do not."""
    if names := [each.name for each in features if each.is_computed]:
        raise TreeRulesError(
            f"{what} cannot be exact, as the model computes {listing(names)} from other columns. {cure}"
        )


def as_derived(derived: Mapping[str, str] | None, columns: Iterable[str]) -> dict[str, str]:
    """The formulas, once each is known to be arithmetic on these columns."""
    if not isinstance(derived, Mapping | None) or not all(isinstance(name, str) for name in derived or ()):
        raise TreeRulesError(
            Option("derived", bare=True),
            f" must map names to formulas, as {{'ltv': 'Amount / Price'}} does, not be {derived!r}.",
        )
    known = [name for name in columns if name not in (derived or ())]
    for name, formula in (derived or {}).items():
        for column in (each for each in columns_in(formula) if each not in known):
            cure = suggestion(column, known)
            if column in (derived or ()):
                cure = (
                    "Give the derived column another name."
                    if column == name
                    else "Write out its formula instead."
                )
            raise TreeRulesError(f"The formula of {name!r} names {column!r}, which is no raw column. {cure}")
    return {name: formula.strip() for name, formula in (derived or {}).items()}


def with_derived(model: M, derived: Mapping[str, str]) -> M:
    """Takes a model that was trained on prepared columns, and returns one that computes them itself.

    `derived` maps some of its numeric features to their formulas, as in `{"ltv": "Amount / Price"}`. Rows and
    exports then need only the raw columns. A column that only a formula names becomes a feature too.
    """
    check_model(model)
    known: list[str] = [each.name for each in model.features]
    named: list[str] = [
        column
        for text in (derived.values() if isinstance(derived, Mapping) else ())
        for column in columns_in(text)
    ]
    formulas = as_derived(derived, [*known, *named])
    for name in (name for name in formulas if name not in known):
        raise TreeRulesError(f"The model has no feature {name!r} to derive. {suggestion(name, known)}")
    features: list[Feature] = [computing(each, formulas) for each in model.features]
    return evolve(
        model, features=(*features, *(Feature(name) for name in dict.fromkeys(named) if name not in known))
    )


def computing(feature: Feature, formulas: Mapping[str, str]) -> Feature:
    """The feature with its own formula or, if it is a look-up, with those of the columns that it tests."""
    if feature.lookup is None:
        return evolve(feature, formula=formulas[feature.name]) if feature.name in formulas else feature
    read = {each.name for each in lookup_tree(feature).features} & formulas.keys()
    derived = dict(feature.derived) | {name: formulas[name] for name in read}
    return evolve(feature, derived=derived) if read else feature
