"""Reasons: the features, or groups of them, that push a row most towards a label."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from attrs import frozen

from treerules.analysis.explanation.paths import credited_features, explained_labels, paths_of
from treerules.analysis.explanation.shapley import contributions
from treerules.arrays import Array
from treerules.errors import Option, TreeRulesError, check_whole, suggestion
from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.model.tree import tested_features

DEFAULT_TOP = 4

ReasonGroups = Mapping[str, str | Iterable[str]]
"""From a reason's text to the features whose contributions it sums."""


@frozen
class Reason:
    text: str
    features: tuple[str, ...]


@frozen
class Ranking:
    """A checked request for reasons. `candidates` are in the order that breaks ties."""

    labels: tuple[Label | None, ...]  # as `explained_labels` gives them
    top: int
    candidates: tuple[Reason, ...]

    @property
    def columns(self) -> list[str]:
        return [f"reason_{place + 1}" for place in range(self.top)]


def ranking_of(model: Model, label: Label | None, top: int, groups: ReasonGroups | None) -> Ranking:
    """Checks the options. A feature in no group is a reason of its own, unless it never contributes."""
    labels = explained_labels(model, label)
    check_whole("top", top, 1)
    texts = _texts_of_features(groups, [each.name for each in model.features])
    credited = {name for each in tested_features(model) for name in credited_features(each)}
    members: dict[str, list[str]] = {}
    for name in (each.name for each in model.features if each.name in credited):
        if name not in texts and name in (groups or ()):
            raise TreeRulesError(
                Option("groups", bare=True),
                f" has the text {name!r}, which is also a feature outside that group. Reword it, or add it.",
            )
        members.setdefault(texts.get(name, name), []).append(name)
    return Ranking(labels, int(top), tuple(Reason(text, tuple(names)) for text, names in members.items()))


def _texts_of_features(groups: ReasonGroups | None, known: list[str]) -> dict[str, str]:
    option = Option("groups", bare=True)
    if not isinstance(groups, Mapping | None) or not all(
        isinstance(text, str) and text and isinstance(names, Iterable)
        for text, names in (groups or {}).items()
    ):
        raise TreeRulesError(
            option, f" must map texts to features, as {{'Low income': ['Income']}} does, not be {groups!r}."
        )
    texts: dict[str, str] = {}
    for text, names in (groups or {}).items():
        for name in [names] if isinstance(names, str) else names:
            if name not in known:
                raise TreeRulesError(
                    option, f" names {name!r}, which is no feature. {suggestion(name, known)}"
                )
            if texts.setdefault(name, text) != text:
                raise TreeRulesError(
                    option, f" has {name!r} under both {texts[name]!r} and {text!r}. Keep it under one."
                )
    return texts


def pushes(model: Model, ranking: Ranking, parts: Array) -> Array:
    """Rows by candidates, from the rows' contributions."""
    columns = {each.name: column for column, each in enumerate(model.features)}
    found = np.zeros((len(parts), len(ranking.candidates)))
    for total, reason in zip(found.T, ranking.candidates):
        total += parts[:, [columns[name] for name in reason.features]].sum(1)
    return found


def grain_of(model: Model, ranking: Ranking) -> float:
    """See `Paths.grain`."""
    return max(paths_of(model, label).grain for label in ranking.labels)


def ranked(model: Model, ranking: Ranking, amounts: Array) -> Array:
    """Rows by places, from the rows' `pushes`: a reason's text, or None."""
    padded = np.pad(amounts, [(0, 0), (0, max(ranking.top - amounts.shape[1], 0))])
    with np.errstate(over="ignore"):
        grains = np.floor(padded / grain_of(model, ranking) + 0.5)
    order = np.argsort(-grains, axis=1, kind="stable")[:, : ranking.top]
    texts = np.array([*(each.text for each in ranking.candidates), None], object)
    return texts.take(np.where(np.take_along_axis(grains, order, 1) > 0, order, -1))


def reasons(
    model: Model,
    data: Any,
    *,
    label: Label | None = None,
    top: int = DEFAULT_TOP,
    groups: ReasonGroups | None = None,
    progress: bool | None = None,
) -> dict[str, list[str | None]]:
    """Takes a model and a table, and returns the columns `reason_1` to `reason_<top>`.

    They name the features with the largest `contributions` towards `label`, and hold None where fewer push
    that way. Ties go to the first feature. `groups` maps a reason's text to the features whose contributions
    it sums, as in `{"Too little income": ["Income", "Assets"]}`. Other features keep their own names.
    """
    ranking = ranking_of(model, label, top, groups)
    amounts = pushes(model, ranking, contributions(model, data, label=label, progress=progress))
    return dict(zip(ranking.columns, ranked(model, ranking, amounts).T.tolist()))
