"""A model as one HTML file, for people who approve it and run no code."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from treerules.analysis.footnotes import constraint_phrases
from treerules.analysis.rules import rule_numbered
from treerules.errors import Option, TreeRulesError
from treerules.export.page.account import Account, rarer_class
from treerules.export.page.card import card_of
from treerules.export.page.form import fields, predictor
from treerules.export.page.queries import queries
from treerules.export.page.rule_list import rule_list
from treerules.export.page.samples import Holdout, labelled_tallies, with_figures
from treerules.export.page.scores import gains, importance_bars, scores
from treerules.export.page.trees import shown_trees, tree_views
from treerules.export.rendering import render
from treerules.model.ensemble import Ensemble, Model, summary
from treerules.model.fingerprint import fingerprint
from treerules.model.rates import class_position
from treerules.model.scalars import Label
from treerules.model.tree import Tree, check_model, check_tree
from treerules.words.numbers import show_class, show_percent, show_value

_LONGEST_NAME = 60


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
    dialect, or several: by default all of them, unless the model is very large.
    """
    check_model(model)
    label = _class_of_interest(model, label)
    offered, segment_names = (
        queries(model, dialect, label),
        _checked_names(model, {} if names is None else names),
    )
    holdout = Holdout.of(model, data, target=target, weights=weights, exposure=exposure, columns=columns)
    tallies, (counted, basis) = labelled_tallies(model, holdout), with_figures(model, holdout)
    account, bars = Account(model, label, target), importance_bars(counted)
    card = card_of(model, holdout, account) if isinstance(model, Ensemble) and model.is_scorecard else None
    return render(
        "page/page.html",
        title=title,
        file_name=_file_name(title or account.target or account.kind.removeprefix("a "), model),
        model=model,
        account=account,
        classes=list(map(show_value, model.classes)),
        class_names=list(map(show_class, model.classes)),
        label=None if label is None else show_class(label),
        fingerprint=fingerprint(model),
        summary=summary(model) if isinstance(model, Ensemble) else None,
        constraints=constraint_phrases(model) if isinstance(model, Tree) else [],
        holdout=holdout,
        basis=basis,
        scores=scores(model, tallies, label),
        gains=gains(model, tallies, label),
        importances=bars,
        trees=[] if card else tree_views(account, shown_trees(counted)),
        rules=rule_list(model, holdout, account) if isinstance(model, Tree) else None,
        card=card,
        names=segment_names,
        fields=fields(model, [bar.feature for bar in bars]),
        queries=offered,
        predictor=predictor(model, label),
        percent=show_percent,
    )


def _class_of_interest(model: Model, label: Label | None) -> Label | None:
    if label is not None:
        return model.classes[class_position(model, label)]
    if len(model.classes) != 2:
        return None
    if set(model.classes) == {0, 1}:
        return max(model.classes)
    if isinstance(model, Ensemble) and model.is_scorecard:
        return model.favoured_class
    return rarer_class(model)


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


def _file_name(name: str, model: Model) -> str:
    """Of a saved copy. The fingerprint tells it from the page of another version."""
    return "-".join([*re.findall(r"\w+", name[:_LONGEST_NAME]), fingerprint(model)]) + ".html"
