"""`distill`: a small tree or a scorecard from any teacher."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack, overload

import numpy as np
from attrs import evolve

from treerules.arrays import Array
from treerules.data.columns import Column
from treerules.data.dataset import Dataset, TableOptions, names_in
from treerules.data.features import numbers_in
from treerules.data.tables import Table, training_table
from treerules.data.targets import classes_in, read_target
from treerules.errors import Option, TreeRulesError, listing
from treerules.files.reading import training_file
from treerules.learn.cart import Cart
from treerules.learn.distill.student import Answers, distilled, distilled_card
from treerules.learn.distill.teachers import Teacher, teacher_of
from treerules.learn.in_memory import in_memory
from treerules.learn.levels import with_spellings, without_unused_levels
from treerules.learn.options import refusal
from treerules.learn.preparing import prepared, read_like
from treerules.learn.scorecard import Scorecard
from treerules.learn.synthetic import Recipes
from treerules.model.ensemble import Ensemble, Model
from treerules.model.impurity import heaviest
from treerules.model.inputs import needed_columns
from treerules.model.scalars import Label
from treerules.model.schema import Target
from treerules.model.tree import Tree
from treerules.progress import progress_bar
from treerules.scoring.rows import prediction_table


class _Options(TableOptions, total=False):
    max_leaf_nodes: int | None
    seed: int
    monotone: Mapping[str, str] | None
    label: Label | None
    thresholds: Mapping[str, Any] | None
    threads: int | None
    progress: bool | None


@overload
def distill(
    teacher: Any, data: Any, target: Any = None, *, learner: Scorecard, **options: Unpack[_Options]
) -> Ensemble: ...
@overload
def distill(
    teacher: Any, data: Any, target: Any = None, *, learner: None = None, **options: Unpack[_Options]
) -> Tree: ...
def distill(
    teacher: Any,
    data: Any,
    target: Any = None,
    *,
    learner: Scorecard | None = None,
    max_leaf_nodes: int | None = None,
    seed: int = 0,
    monotone: Mapping[str, str] | None = None,
    label: Label | None = None,
    thresholds: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    **options: Unpack[TableOptions],
) -> Model:
    """A tree that imitates `teacher`: a model, a fitted estimator, or a function from a table to answers.

    Its leaves answer as the teacher does, and their statistics count the real rows of `data`: by `target` if
    there is one, and else by the teacher's answers. `origin.agreement` says how well it imitates the teacher
    on rows that it did not learn from. With no `max_leaf_nodes` it picks a size. The other options are those
    of `Cart` and `fit`.

    With `learner=Scorecard(...)`, it returns a scorecard in place of a tree.
    """
    given = {"max_leaf_nodes": max_leaf_nodes, "monotone": monotone, "label": label, "thresholds": thresholds}
    student = _student(learner, {name: value for name, value in given.items() if value is not None})
    if options.get("derived"):
        raise TreeRulesError(
            Option("derived", bare=True),
            " is not for distill(), whose made-up rows would not obey the formulas. The student learns from "
            "the raw columns, even if its teacher derives others. Leave it out.",
        )
    if isinstance(teacher, Model):
        table = prediction_table(data, teacher.features)
        for feature in needed_columns(teacher):
            table.position(feature.name)
        options = options | read_like(teacher, options)
        if target is None and teacher.target.name in table.names and not teacher.target.exposure:
            target = teacher.target.name  # but a column of events is not what a teacher of rates answers
    else:
        table = training_table(training_file(data), options.pop("feature_names", None))
    taken = {table.own_name(each) for each in (target, options.get("weights"))}
    columns = [name for name in table.names if name not in {*taken, *table.index}]
    asked = teacher_of(teacher, data, table, columns, names_in(options.get("ignore"), "ignore"))
    on_real = asked.ask(dict.fromkeys(asked.columns, np.arange(table.n_rows)))
    if target is None and isinstance(teacher, Model):
        on_real = evolve(on_real, name=teacher.target.name)
    task = (
        asked.task
        or options.get("task")
        or ("regression" if on_real.values.dtype.kind == "f" else read_target(on_real, None)[0].task)
    )
    unread = tuple(name for name in table.names if name not in asked.columns)
    _, dataset = prepared(
        student, evolve(table, index=unread), on_real if target is None else target, options | {"task": task}
    )

    def ask(made: Recipes) -> Answers:
        return _scores(asked, dataset, made, table, on_real)

    with (
        progress_bar(progress, "Distilling", None, "level") as advance,
        in_memory(dataset, student, threads, advance) as real,
    ):
        model: Any = (
            distilled_card(real, ask, student, seed, of_rates=asked.gives_rates)
            if isinstance(student, Scorecard)
            else distilled(real, ask, student, seed, measures=True)
        )
    model = evolve(model, origin=evolve(model.origin, learner=f"distilled from {asked.name}"))
    finished: Model = with_spellings(without_unused_levels(model, real.table.codings), dataset.spellings)
    return finished


def _student(learner: Scorecard | None, given: dict[str, Any]) -> Cart | Scorecard:
    if learner is None:
        return Cart(**given)
    if not isinstance(learner, Scorecard):
        raise refusal("learner", "Scorecard(...), or None for a tree", learner)
    if "max_leaf_nodes" in given:
        raise TreeRulesError(
            Option("max_leaf_nodes", bare=True),
            " is for a tree. Size a scorecard with ",
            Option("n_rules"),
            ".",
        )
    return evolve(learner, **given)


def _scores(teacher: Teacher, dataset: Dataset, made: Recipes, table: Table, on_real: Column) -> Answers:
    places = np.arange(table.n_rows) if dataset.kept is None else dataset.kept
    picks = dict.fromkeys(teacher.columns, places[made.base])
    picks |= {feature.name: places[rows] for feature, rows in zip(dataset.features, made.donors)}
    if not dataset.target.classes:
        return Answers(dataset.target, numbers_in(teacher.ask(picks)).astype(np.float64)[:, None])
    chances = None if teacher.probabilities is None else np.asarray(teacher.probabilities(picks), np.float64)
    if chances is not None:
        likeliest = [teacher.classes[at] for at in heaviest(chances[: len(places)])]
        if likeliest == on_real.take(places).to_list():
            return Answers(*_aligned(dataset.target, teacher.classes, chances))
    classes, positions = classes_in(teacher.ask(picks))
    if chances is None:
        return Answers(*_aligned(dataset.target, classes, np.eye(len(classes))[positions]))
    target, chances = _aligned(dataset.target, teacher.classes, chances)
    return Answers(*_aligned(target, classes, np.eye(len(classes))[positions]), chances)


def _aligned(target: Target, classes: Sequence[Label], scores: Array) -> tuple[Target, Array]:
    """The target with any classes that only the teacher has, and the teacher's scores in its order."""
    known = target.classes
    if not set(known) & set(classes) or any(type(known[0])(each) != each for each in classes):
        raise TreeRulesError(
            f"The teacher answers {listing(classes, 3)} but the target holds {listing(known, 3)}. Convert "
            "it, state the ",
            Option("task", bare=True),
            ", or leave out ",
            Option("target", bare=True),
            " to count rows by the teacher's answers.",
        )
    labels = [*known, *(type(known[0])(each) for each in classes if each not in known)]
    aligned = np.zeros((len(scores), len(labels)))
    aligned[:, [labels.index(each) for each in classes]] = scores
    return evolve(target, classes=labels), aligned
