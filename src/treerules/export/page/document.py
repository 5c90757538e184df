"""A model as one HTML file, for people who approve it and run no code."""

from collections.abc import Mapping, Sequence
from typing import Any

from treerules.analysis.rates import class_position, whole_stats
from treerules.analysis.rules import rule_numbered
from treerules.errors import Option, TreeRulesError
from treerules.export.code.source import to_code
from treerules.export.page.form import fields, leaf_finder
from treerules.export.page.gains import gains
from treerules.export.page.importance import importance_bars
from treerules.export.page.queries import chosen_dialects, queries
from treerules.export.page.rule_list import rule_list
from treerules.export.page.samples import Holdout, labelled_tallies, with_figures
from treerules.export.page.scores import scores
from treerules.export.page.trees import shown_trees, tree_views
from treerules.export.rendering import render
from treerules.model.ensemble import Ensemble, Model, summary
from treerules.model.fingerprint import fingerprint
from treerules.model.scalars import Label
from treerules.model.stats import ClassStats
from treerules.model.tree import Tree, check_model, check_tree
from treerules.regions.wording import show_percent, show_text, show_value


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
        predictor=to_code(model, "javascript"),
        leaf_finder=to_code(leaf_finder(trees), "javascript") if isinstance(model, Ensemble) else None,
        percent=show_percent,
    )


def _class_of_interest(model: Model, label: Label | None) -> Label | None:
    if label is not None:
        return model.classes[class_position(model, label)]
    if len(model.classes) != 2:
        return None
    if set(model.classes) == {0, 1}:
        return max(model.classes)
    whole = whole_stats(model if isinstance(model, Tree) else model.trees[0])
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
