"""A model as one HTML file, for people who approve it and run no code."""

from collections.abc import Mapping, Sequence
from typing import Any

from treerules.analysis.rules import rule_numbered, rules
from treerules.errors import Option, TreeRulesError
from treerules.export.code.languages.javascript import JAVASCRIPT
from treerules.export.code.source import Module
from treerules.export.page.form import fields
from treerules.export.page.rule_list import rule_list
from treerules.export.page.samples import Holdout, labelled_tallies, with_figures
from treerules.export.page.scores import gains, importance_bars, scores
from treerules.export.page.trees import MOST_LEAVES, shown_trees, tree_views
from treerules.export.rendering import render
from treerules.export.sql.case import to_where
from treerules.export.sql.dialects import DIALECTS, dialect_named
from treerules.export.sql.select import to_select
from treerules.model.ensemble import Ensemble, Model, summary
from treerules.model.fingerprint import fingerprint
from treerules.model.rates import class_position, whole_stats
from treerules.model.scalars import Label, as_tuple
from treerules.model.stats import ClassStats
from treerules.model.tree import Tree, check_model, check_tree
from treerules.words.numbers import show_percent, show_text, show_value

_USUAL = "postgres"
_MOST_LEAVES_IN_ALL_DIALECTS = 100


def to_html(
    model: Model,
    data: Any = None,
    *,
    label: Label | None = None,
    title: str | None = None,
    names: Mapping[int, str] | None = None,
    dialect: str | Sequence[str] | None = None,
    target: Any = None,
    weights: Any = None,
    exposure: Any = None,
    columns: Mapping[str, str] | None = None,
) -> str:
    """A review page that works offline: the tree, its rules, scores, a form to try a row, and the SQL.

    `data` is a holdout table, of which only totals enter the page; `target`, `weights`, `exposure` and
    `columns` are about it, as in `rule_table`. `label` is the class whose rate is shown: of two, by default,
    1, True or else the rarer. `names` maps rule ids to names for their segments. `dialect` names the SQL's
    dialect, or several: by default all of them for a small model, and "postgres" for a larger one.
    """
    check_model(model)
    label, dialects = _class_of_interest(model, label), chosen_dialects(model, dialect)
    segment_names = _checked_names(model, {} if names is None else names)
    holdout = Holdout.of(model, data, target=target, weights=weights, exposure=exposure, columns=columns)
    tallies, (counted, basis) = labelled_tallies(model, holdout), with_figures(model, holdout)
    trees, bars = shown_trees(counted), importance_bars(counted)
    inputs = fields(model, [bar.feature for bar in bars])
    return render(
        "page/page.html",
        title=title,
        model=model,
        target=show_text(model.target.name),
        classes=list(map(show_value, model.classes)),
        label=None if label is None else show_value(label),
        fingerprint=fingerprint(model),
        summary=summary(model) if isinstance(model, Ensemble) else None,
        holdout=holdout,
        basis=basis,
        scores=scores(model, tallies, label),
        gains=gains(model, tallies, label),
        importances=bars,
        trees=tree_views(model, trees, label),
        rules=rule_list(model, holdout, label) if isinstance(model, Tree) else None,
        names=segment_names,
        fields=inputs,
        queries=queries(model, dialects, label),
        predictor=Module(model, JAVASCRIPT, "model", tells_leaves=isinstance(model, Ensemble)).text(),
        percent=show_percent,
    )


def _class_of_interest(model: Model, label: Label | None) -> Label | None:
    if label is not None:
        return model.classes[class_position(model, label)]
    if len(model.classes) != 2:
        return None
    if set(model.classes) == {0, 1}:
        return max(model.classes)
    whole = whole_stats(model.members[0])
    is_first_rarer = isinstance(whole, ClassStats) and whole.weights[0] < whole.weights[1]
    return model.classes[0 if is_first_rarer else 1]


def _checked_names(model: Model, names: Mapping[int, str]) -> dict[int, str]:
    if not isinstance(names, Mapping) or not all(isinstance(name, str) for name in names.values()):
        raise TreeRulesError(
            Option("names", bare=True),
            f" must map rule ids to text, as {{3: 'Tenants'}} does, not be {names!r}.",
        )
    if isinstance(model, Tree):
        return {rule_numbered(model, number).id: name for number, name in names.items()}
    if names:
        check_tree(model)
    return {}


def chosen_dialects(model: Model, dialect: str | Sequence[str] | None) -> dict[str, bool]:
    """Each with whether it was asked for. Unasked, there are only as many as keep the page light."""
    if dialect is not None:
        asked = [dialect] if isinstance(dialect, str) else as_tuple(dialect, "dialect")
        if not asked:
            raise TreeRulesError(Option("dialect", bare=True), " is empty. Name one, or leave it out.")
        return {dialect_named(name).name: True for name in asked}
    if model.n_leaves <= _MOST_LEAVES_IN_ALL_DIALECTS:
        return dict.fromkeys([_USUAL, *sorted(DIALECTS)], False)
    return {_USUAL: False} if model.n_leaves <= MOST_LEAVES else {}


def queries(model: Model, dialects: dict[str, bool], label: Label | None) -> list[dict[str, Any]]:
    """For each dialect a SELECT and each rule's predicate, or else why it cannot hold this model."""
    listed = rules(model) if isinstance(model, Tree) else ()
    outputs = ["prediction", *["probability"] * (label is not None), *["rule_id"] * bool(listed)]
    found: list[dict[str, Any]] = []
    for dialect, is_asked_for in dialects.items():
        try:
            select = to_select(model, dialect, "your_table", outputs=outputs, label=label)
            predicates = [to_where(rule, dialect) for rule in listed]
            found.append({"dialect": dialect, "select": select, "predicates": predicates})
        except TreeRulesError as refusal:
            if is_asked_for:
                raise
            found.append({"dialect": dialect, "refusal": str(refusal)})
    return found
