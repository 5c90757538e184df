"""A start of each row's own: XGBoost's `base_margin`, LightGBM's `init_score` and CatBoost's `baseline`."""

from typing import Literal

from attrs import evolve, frozen

from treerules.errors import Option, TreeRulesError
from treerules.importers.derived import Formulas, only
from treerules.model.ensemble import Ensemble, Model
from treerules.model.inputs import with_derived
from treerules.model.schema import Feature
from treerules.model.steps import Offset

GivenOffset = str | Literal[0] | None
"""A column's name, or 0 for the score without one."""

_OPTION = Option("offset", bare=True)


@frozen
class OffsetRule:
    """How a library treats an offset."""

    replaces_start: bool = False  # or else it is added after the trees
    is_needed: bool = False  # whether the model shows that it was trained with one
    obstacle: str | None = None  # why this model can take none, and the cure


def check_offset(offset: object, rule: OffsetRule | None, what: str) -> None:
    if offset is None:
        if rule and rule.is_needed:
            raise TreeRulesError(
                f"Cannot import {what}: it was trained with an offset, such as init_score, which it does not "
                "keep. Name the column that holds it, as in ",
                *(
                    Option("offset", "log_exposure"),
                    ", or give ",
                    Option("offset", 0),
                    " for the bare score.",
                ),
            )
    elif rule is None:
        raise TreeRulesError(_OPTION, f" is for LightGBM, XGBoost and CatBoost, not {what}. Leave it out.")
    elif rule.obstacle:
        raise TreeRulesError(f"Cannot import {what} with an offset: {rule.obstacle}")
    elif not isinstance(offset, str) and not (type(offset) in (int, float) and offset == 0):
        raise TreeRulesError(_OPTION, f" must be a column's name or 0, not a {type(offset).__name__}.")


def with_offset(model: Model, offset: GivenOffset, rule: OffsetRule | None, formulas: Formulas) -> Model:
    """The model that adds the column to its raw score. One of the `formulas` may compute that column."""
    if offset is None or rule is None:
        return model
    assert isinstance(model, Ensemble)
    start = (0.0,) * len(model.start) if rule.replaces_start else model.start
    if not isinstance(offset, str):
        return evolve(model, start=start)
    if len(start) > 1:
        raise TreeRulesError(
            *(_OPTION, f" is one column, and the model has {len(start)} raw scores. Give "),
            *(Option("offset", 0), ", and add each class's offset to its raw score."),
        )
    features = {each.name: each for each in model.features}
    own = features.setdefault(offset, Feature(offset))
    if own.kind != "numeric" or own.missing_spans:
        raise TreeRulesError(
            _OPTION,
            f" names {offset!r}, which the trees do not read as plain numbers. Copy it under a second name.",
        )
    model = evolve(model, features=features.values(), start=start, offset=Offset(offset, rule.replaces_start))
    return with_derived(model, own_formula) if (own_formula := only(formulas, [offset])) else model
