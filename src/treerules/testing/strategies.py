"""Strategies for tables, trees and rows. Every option takes a value or a strategy."""

import datetime as dt
import functools
import math
from collections.abc import Sequence
from typing import Any, cast, get_args

from hypothesis import strategies as st
from toolz import merge

from treerules.analysis.rules import rule_numbered
from treerules.data.tables import Columns
from treerules.errors import TreeRulesError, check_choice
from treerules.model.ensemble import Model
from treerules.model.inputs import check_not_computed, without_computed
from treerules.model.nodes import Split, preorder
from treerules.model.pooling import summed_up
from treerules.model.scalars import Label, Span, following
from treerules.model.schema import Feature, Target, Task
from treerules.model.tree import Tree, check_model
from treerules.regions.boxes import Box, Region, box_of, branches, is_reachable, reach
from treerules.regions.conditions import Condition, Levels
from treerules.regions.examples import anything, values_in
from treerules.scoring.rows import Row
from treerules.testing.growing import grown, leaves_for, steps_for
from treerules.testing.ingredients import (
    AMOUNTS,
    KINDS,
    MOMENTS,
    NAMES,
    NUMBERS,
    TASKS,
    TEXT,
    Option,
    Pool,
    Pools,
    T,
    as_strategy,
    chosen,
    chosen_count,
)

_EITHER = st.booleans()
_MOSTLY, _ONE_IN_FIVE = st.sampled_from([False, *[True] * 7]), st.sampled_from([*[False] * 4, True])
_MOST_LEAVES_IN_A_ROW = 8
_MOST_FORCED_STEPS = 40  # many more would not fit into one Hypothesis example


def _target(
    draw: st.DrawFn, pools: Pools, name: Option[str], task: Option[Task] | None, classes: Option[Any]
) -> Target:
    if task is None:
        task = TASKS if classes is None else "classification"
    picked: Any = chosen(draw, task)
    check_choice("task", picked, get_args(Task))
    if picked == "regression":
        return Target(chosen(draw, name), picked, chosen(draw, classes) or ())
    return Target(chosen(draw, name), picked, pools.classes(draw, classes))


@st.composite
def tables(
    draw: st.DrawFn,
    *,
    task: Option[Task] | None = None,
    features: Option[int | Sequence[Feature]] | None = None,
    n_rows: Option[int] | None = None,
    missing: Option[bool] = _EITHER,
    target: Option[str] = "target",
    classes: Option[Sequence[Label]] | None = None,
    kinds: Pool[str] = KINDS,
    names: Pool[str] = NAMES,
    text: Pool[str] = TEXT,
    numbers: Pool[float] = NUMBERS,
) -> Columns:
    """Tables to train on, as a dict of columns with the target last. Only features have missing values."""
    pools = Pools.of(kinds, names, text, numbers)
    answer = _target(draw, pools, target, task, classes)
    columns = {each.name: pools.values(each) for each in pools.features(draw, features, answer.name)}
    shown = list(columns) if features is not None else _spared(draw, list(columns)) or list(columns)[:1]
    if chosen(draw, missing):
        columns = {name: _sometimes_missing(values) for name, values in columns.items()}
    columns[answer.name] = st.sampled_from(answer.classes) if answer.classes else AMOUNTS
    least, most = (1, 30) if n_rows is None else (chosen_count(draw, "n_rows", n_rows),) * 2
    drawn = draw(st.lists(st.tuples(*columns.values()), min_size=least, max_size=most))
    table = dict(zip(columns, zip(*(drawn if n_rows is not None else _spared(draw, drawn) or drawn[:1]))))
    return {name: list(table[name]) for name in [*shown, answer.name]}


def _spared(draw: st.DrawFn, parts: Sequence[T]) -> list[T]:
    """Most of the parts. Hypothesis can seldom delete a long run of draws, but it can turn a flag off."""
    return [part for part in parts if draw(_MOSTLY)]


def _sometimes_missing(values: st.SearchStrategy[Any]) -> st.SearchStrategy[Any]:
    """A missing cell draws a value too, or it would count as the simpler one."""
    return st.tuples(values, _ONE_IN_FIVE).map(lambda drawn: None if drawn[1] else drawn[0])


@st.composite
def trees(
    draw: st.DrawFn,
    *,
    task: Option[Task] | None = None,
    features: Option[int | Sequence[Feature]] | None = None,
    max_leaves: Option[int] = 12,
    stats: Option[bool] = _EITHER,
    probabilities: Option[bool] = _ONE_IN_FIVE,
    unreachable: Option[bool] = False,
    target: Option[str] = "target",
    classes: Option[Sequence[Label]] | None = None,
    kinds: Pool[str] = KINDS,
    names: Pool[str] = NAMES,
    text: Pool[str] = TEXT,
    numbers: Pool[float] = NUMBERS,
) -> Tree:
    """Trees of every shape that the model allows. `unreachable` permits branches that no row can take."""
    pools = Pools.of(kinds, names, text, numbers)
    answer = _target(draw, pools, target, task, classes)
    columns = pools.features(draw, features, answer.name)
    most, has_stats = chosen_count(draw, "max_leaves", max_leaves), chosen(draw, stats)
    leaves = leaves_for(answer, stats=has_stats, probabilities=chosen(draw, probabilities))
    least = draw(st.integers(0, min(most - 1, _MOST_FORCED_STEPS)))  # left to themselves, lists are short
    steps = st.lists(steps_for(columns, pools, leaves), min_size=least, max_size=2 * most)
    taken = _spared(draw, draw(steps)) if columns else []
    root = grown(draw(leaves), taken, most, unreachable=chosen(draw, unreachable))
    if features is None:
        tested = {node.test.feature for node in preorder(root) if isinstance(node, Split)}
        shown = tested | {each.name for each in _spared(draw, columns)}
        columns = tuple(each for each in columns if each.name in shown) or columns[:1]
    class_weight = None
    if has_stats and answer.classes and draw(st.integers(0, 3)) == 3:
        class_weight = [draw(st.sampled_from((1.0, 2.0, 0.25))) for _ in answer.classes]
    return Tree(summed_up(root), columns, answer, class_weight=class_weight)


def rows(
    tree: Option[Model], *, rule: Option[int | Region] | None = None, text: Pool[str] = TEXT
) -> st.SearchStrategy[Row]:
    """Rows for a model, as dicts. They lean toward thresholds, their neighbours, missing and unseen values.

    All rules get rows, however narrow, unless `rule` picks one: by id, as a `Rule`, or as a region of a diff.
    """
    if isinstance(tree, st.SearchStrategy):
        return tree.flatmap(lambda drawn: rows(drawn, rule=rule, text=text))
    check_model(tree)
    features, unseen = tree.features, as_strategy(text, "text")
    values = functools.cache(lambda feature, condition: _values(feature, condition, unseen))

    def inside(box: Box) -> st.SearchStrategy[Row]:
        held = without_computed(features)
        columns = {each.name: values(each, box.get(each.name) or anything(each)) for each in held}
        return st.tuples(*columns.values()).map(lambda drawn: dict(zip(columns, drawn)))

    if rule is None:
        return _boxes(tree).flatmap(inside)
    if isinstance(rule, st.SearchStrategy):
        return rule.flatmap(lambda drawn: rows(tree, rule=drawn, text=text))
    region = rule if isinstance(rule, Region) else rule_numbered(cast(Tree, tree), rule)  # which checks it
    check_not_computed(region.features, "Drawing rows of this rule", "Draw rows without it, and filter them.")
    if not is_reachable(box_of(region)):
        raise TreeRulesError(f"No row can match {region!r}. Pick another rule, or simplify the tree.")
    features = tuple({each.name: each for each in (*features, *region.features)}.values())
    return inside(box_of(region))


def _boxes(model: Model) -> st.SearchStrategy[Box]:
    """A leaf's. In an ensemble, the features that it leaves free follow leaves of other trees."""
    if isinstance(model, Tree):
        return st.sampled_from([box for _, box in reach(branches(model), {})])
    leaf = st.sampled_from(range(len(model.trees))).flatmap(
        functools.cache(lambda at: _boxes(model.trees[at]))
    )
    return st.lists(leaf, min_size=1, max_size=_MOST_LEAVES_IN_A_ROW).map(merge)


def _values(feature: Feature, condition: Condition, text: st.SearchStrategy[str]) -> st.SearchStrategy[Any]:
    values = st.sampled_from(list(values_in(condition, feature)))
    if not isinstance(condition, Levels):
        values = st.one_of(values, *(_between(span, feature) for span in condition.spans))
    elif condition.others and all(isinstance(level, str) for level in feature.levels):
        values |= text.filter(condition.holds)
    return _sometimes_missing(values) if condition.missing else values


def _between(span: Span, feature: Feature) -> st.SearchStrategy[Any]:
    least: Any = None if span[0] is None else following(span[0])
    most: Any = span[1]
    if feature.kind == "numeric":
        return st.floats(-math.inf if least is None else least, math.inf if most is None else most)
    if least is None and most is None:
        return MOMENTS[feature.kind]
    step = dt.timedelta(days=1) if feature.kind == "date" else dt.timedelta(microseconds=1)
    start, end = (most, least or type(most).min) if most else (least, type(least).max)
    reach_in_steps = min(abs(end - start), dt.timedelta(days=3650)) // step
    return st.integers(0, reach_in_steps).map(lambda count: start + (step if end > start else -step) * count)
