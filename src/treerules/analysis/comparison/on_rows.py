"""`compare`: how any two models differ on the rows of a table."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import frozen

from treerules.analysis.comparison.report import Comparison
from treerules.analysis.comparison.segments import Segment, find_segments
from treerules.arrays import Array
from treerules.data.columns import Column, positions_in
from treerules.data.features import numbers_in
from treerules.data.tables import Columns, Table, as_table
from treerules.data.targets import read_weights
from treerules.errors import Option, TreeRulesError, check_amount, check_whole, listing
from treerules.files.reading import prediction_file
from treerules.model.ensemble import Model
from treerules.model.outputs import PREDICTION, PROBABILITY
from treerules.model.scalars import Label, folded
from treerules.model.schema import Task
from treerules.model.tree import check_model, tested_features
from treerules.scoring.predict import Grouped, grouped, users_table
from treerules.words.numbers import show_value

__all__ = ["Comparison", "Segment", "compare"]

Figure = Callable[[Array], Any]
"""A total or a mean over some rows, which it takes as positions."""


@frozen(eq=False)
class _Answers:
    """Both models' answers, with an entry for each row."""

    before: Array  # a value, or a position in `classes`
    after: Array
    classes: Sequence[Label]
    scores: Mapping[Label | None, tuple[Array, Array]]  # each class's probabilities, or under None the values


def compare(
    a: Model,
    b: Model,
    data: Any,
    *,
    target: Any = None,
    label: Label | None = None,
    tolerance: float = 0,
    max_segments: int = 5,
) -> Comparison:
    """How model `b` differs from model `a` on `data`: the rows that change, by direction and by segment.

    `target` holds the real outcomes, which may have gaps. It is a column's name or one value per row, and
    defaults to the models' own column if the table has it; False leaves outcomes out. `label` is the class
    whose rate and score are shown, by default the second of two. Values that are at most `tolerance` apart
    count as the same.
    """
    check_model(a)
    check_model(b)
    check_amount("tolerance", tolerance)
    check_whole("max_segments", max_segments, 0)
    classes = _shared_classes(a, b, tolerance)
    label = _class_of_interest(classes, label)
    # A file is read once. Where a name repeats, its last feature decides the type.
    table = as_table(prediction_file(data, a.features + b.features + tested_features(a) + tested_features(b)))
    if not table.n_rows:
        raise TreeRulesError("The table is empty. Give it at least one row.")
    tables = [users_table(table, model.features) for model in (a, b)]
    answers = _answers(a, b, tables, classes)
    changes, stays = _directions(answers, tolerance)
    has_changed = changes != ""

    figures: dict[str, Figure] = {"support": len, "share": lambda rows: len(rows) / table.n_rows}
    shifts = None
    if label in answers.scores:
        shifts = _rise(*answers.scores[label])
        figures["shift"] = _mean_of(shifts)
    if not classes:
        figures |= {"mean_a": _mean_of(answers.before), "mean_b": _mean_of(answers.after)}
    if outcomes := _outcomes(table, target, a, b):
        figures |= _class_rates(outcomes, answers, label) if classes else _real_mean(outcomes, table, a, b)

    task: Task = "classification" if classes else "regression"
    return Comparison(
        (a, b),
        table.n_rows,
        int(has_changed.sum()),
        label,
        _totals(changes, has_changed, figures),
        _totals(stays, ~has_changed, figures),
        _score_table(answers),
        find_segments((a, b), tables, changes, shifts, task, max_segments),
    )


def _shared_classes(a: Model, b: Model, tolerance: float) -> list[Label]:
    """The classes of both models, or none if their answers are compared as numbers."""
    if not (a.classes and b.classes):
        if any(isinstance(label, str) for label in a.classes + b.classes):
            raise TreeRulesError(
                "One model predicts text and the other a quantity. Compare models of one task."
            )
        return []
    if tolerance:
        raise TreeRulesError("Classes are equal or not. Leave ", Option("tolerance", bare=True), " out.")
    if isinstance(a.classes[0], str) != isinstance(b.classes[0], str):
        raise TreeRulesError(
            f"One model answers {listing(a.classes, 3)} and the other {listing(b.classes, 3)}, so they could "
            "never agree. Train or import them with the same classes."
        )
    return list(dict.fromkeys(a.classes + b.classes))


def _class_of_interest(classes: Sequence[Label], label: Label | None) -> Label | None:
    if label is None:
        return None if len(classes) != 2 else max(classes) if set(classes) == {0, 1} else classes[1]
    if label not in classes:
        cure = (
            f"Choose from {listing(classes)}." if classes else "The models predict numbers, so leave it out."
        )
        raise TreeRulesError(Option("label", label), f" is not a class. {cure}")
    return classes[classes.index(label)]


def _answers(a: Model, b: Model, tables: Sequence[Table], classes: Sequence[Label]) -> _Answers:
    groups = [grouped(model, table) for model, table in zip((a, b), tables)]
    if not classes:
        before, after = (each.answers(PREDICTION).astype(np.float64)[each.of_row] for each in groups)
        return _Answers(before, after, (), {None: (before, after)})
    (before, ours), (after, theirs) = (_by_class(model, each, classes) for model, each in zip((a, b), groups))
    return _Answers(before, after, classes, dict(zip(classes, zip(ours, theirs))))


def _by_class(model: Model, groups: Grouped, classes: Sequence[Label]) -> tuple[Array, Array]:
    """Each row's answer as a position in `classes`; and the probabilities, as classes by rows."""
    positions = {label: position for position, label in enumerate(classes)}
    answers = np.array([positions[label] for label in groups.answers(PREDICTION).tolist()])
    shares = np.zeros((len(classes), groups.count))
    shares[[positions[label] for label in model.classes]] = groups.answers(PROBABILITY).T
    return answers[groups.of_row], shares[:, groups.of_row]


def _rise(before: Array, after: Array) -> Array:
    """0 where both are the same infinity."""
    with np.errstate(all="ignore"):
        return np.where(before == after, 0.0, after - before)


def _directions(answers: _Answers, tolerance: float) -> tuple[Array, Array]:
    """For each row, words for its change, which are "" if it has none; and words for it if it stays."""
    before, after = answers.before, answers.after
    if not answers.classes:
        rise = _rise(before, after)
        return np.select([rise > tolerance, rise < -tolerance], ["up", "down"], ""), np.full(
            len(rise), "same"
        )
    words = np.array([show_value(label) for label in answers.classes], object)
    return np.where(before == after, "", words[before] + " -> " + words[after]), words[before] + " in both"


def _mean_of(values: Array, counts: Array | None = None) -> Figure:
    """The total of the values over that of the `counts`, which are 1 by default. None if that is 0."""

    def mean(rows: Array) -> float | None:
        count = len(rows) if counts is None else counts[rows].sum()
        return float(values[rows].sum() / count) if count else None

    return mean


def _outcomes(table: Table, target: Any, a: Model, b: Model) -> Column | None:
    if target is None:
        target = next((each.target.name for each in (a, b) if each.target.name in table.names), False)
    return None if target is False else table.column_or_values(target, "target")


def _class_rates(outcomes: Column, answers: _Answers, label: Label | None) -> dict[str, Figure]:
    classes, known = answers.classes, ~outcomes.missing
    actual = positions_in(outcomes, classes, len(classes))
    strangers = list(dict.fromkeys(outcomes.take(actual == len(classes)).to_list()))
    spellings = {folded(str(each)) for each in classes}
    if strangers and (
        (actual[known] == len(classes)).all() or spellings & {folded(str(s)) for s in strangers}
    ):
        raise TreeRulesError(
            f"The target {outcomes.name!r} holds {listing(strangers, 3)} but the models' classes are "
            f"{listing(classes, 3)}. Spell them alike, or name another column with ",
            Option("target"),
            ".",
        )
    return {
        "known": lambda rows: int(known[rows].sum()),
        **({} if label is None else {"rate": _mean_of(actual == classes.index(label), known)}),
        "a_right": _mean_of(actual == answers.before, known),
        "b_right": _mean_of(actual == answers.after, known),
    }


def _real_mean(outcomes: Column, table: Table, a: Model, b: Model) -> dict[str, Figure]:
    """Where the models predict events per unit of exposure, so is the mean. It then needs that column."""
    known, exposure = ~outcomes.missing, a.target.exposure or b.target.exposure
    if not known.any() or (exposure is not None and exposure not in table.names):
        return {}
    spans = read_weights(table, exposure, "exposure", known)
    return {
        "known": lambda rows: int(known[rows].sum()),
        "mean_outcome": _mean_of(
            np.where(known, numbers_in(outcomes), 0.0), known if spans is None else spans
        ),
    }


def _totals(words: Array, chosen: Array, figures: Mapping[str, Figure]) -> Columns:
    """A row of figures for each of the distinct `words` among the chosen rows, the fullest first."""
    rows: dict[str, list[int]] = {}
    for row, change in zip(np.flatnonzero(chosen).tolist(), words[chosen].tolist()):
        rows.setdefault(change, []).append(row)
    changes = sorted(rows, key=lambda change: (-len(rows[change]), change))
    parts = [np.array(rows[change]) for change in changes]
    return {"change": changes, **{name: list(map(figure, parts)) for name, figure in figures.items()}}


def _score_table(answers: _Answers) -> Columns:
    distances = [np.abs(_rise(*pair)) for pair in answers.scores.values()]
    return {
        "label": list(answers.scores),
        "mean_a": [float(before.mean()) for before, _ in answers.scores.values()],
        "mean_b": [float(after.mean()) for _, after in answers.scores.values()],
        "mean_distance": [float(each.mean()) for each in distances],
        "largest": [float(each.max()) for each in distances],
    }
