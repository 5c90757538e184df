"""Runs exported SQL on an engine's own table, without any of the code that `verify` uses."""

import functools
import math
import random

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.support.engines import as_columns
from treerules import testing
from treerules.model.ensemble import Ensemble
from treerules.probes import boundary_rows
from treerules.testing.ingredients import NAMES, TEXT

_KIND_OF_LEVEL = {str: "text", bool: "boolean", int: "whole", float: "number"}
_SHARE_OF_EXAMPLES = {
    "spark": 0.08,
    "trino": 0.08,
    "clickhouse": 0.2,
    "bigquery": 0.2,
}  # their queries are slow to start

HOSTILE = (
    *(
        "it's",
        'say "hi"',
        "`tick`",
        "[a]",
        "dir\\new",
        "end\\",
        "\\'; --",
        "two\nlines",
        "cr\rlf\r\n.",
        "好瓜",
    ),
    *(
        "50%",
        "a%%b",
        "%s",
        "%(x)s",
        "?",
        "$1",
        ":name",
        "a :b",
        "\\:c",
        "::d",
        "${x}",
        "{{x}}",
        "{% x",
        "{# y",
    ),
    *("{0}", "{% endraw %}", "/* c", "a.b", "order", "x, y"),
)
"""Names and labels that some engine, driver or template takes for syntax."""


def kinds_of(tree):
    """The kind of column for each feature, which a few rows may not show."""
    kinds = {"numeric": "number", "date": "date", "timestamp": "timestamp"}
    # A model keeps no levels of a long list that it does not test.
    return {
        each.name: kinds.get(each.kind) or _KIND_OF_LEVEL[type(next(iter(each.levels), ""))]
        for each in tree.features
    }


def loaded(engine, tree, data):
    """A table of the tree's features, with the rows numbered in `n_`."""
    columns, kinds = as_columns(data), kinds_of(tree)
    size = len(next(iter(columns.values())))
    typed = {name: [_as_kind(value, kind) for value in columns[name]] for name, kind in kinds.items()}
    return engine.load({"n_": list(range(size)), **typed}, kinds)


def _as_kind(value, kind):
    return (
        value if value is None or kind not in ("number", "whole") else {"whole": int}.get(kind, float)(value)
    )


def select(engine, table, *expressions):
    """The values of each expression, in the order of `n_`."""
    listed = ", ".join(f"{sql} AS out_{at}" for at, sql in enumerate(expressions))
    rows = sorted(engine.run(f"SELECT n_, {listed} FROM {table}"), key=lambda row: row[0])
    return [list(column) for column in zip(*rows)][1:]


def answers(engine, tree, data, **options):
    [found] = select(engine, loaded(engine, tree, data), tr.to_sql(tree, engine.name, **options))
    return found


def assert_exact(engine, trees, data):
    """Each output of each tree is the model's own, on every row. The trees share their features."""
    exports, expected = [], []
    for tree in trees:
        exports += [tr.to_sql(tree, engine.name), tr.to_sql(tree, engine.name, output="rule_id")]
        expected += [tr.predict(tree, data).tolist(), tr.rule_id(tree, data).tolist()]
        if tree.classes:
            exports.append(tr.to_sql(tree, engine.name, output="probability", label=tree.classes[-1]))
            expected.append(tr.predict_proba(tree, data)[:, -1].tolist())
    assert select(engine, loaded(engine, trees[0], data), *exports) == expected


def held(engine, rows):
    """The rows that the engine can store."""
    return [row for row in rows if all(map(engine.holds, row.values()))]


def hostile_trees(engine, **options):
    names = (NAMES | st.sampled_from(HOSTILE)).filter(lambda name: name != "n_" and engine.allows(name))
    return testing.trees(names=names, text=TEXT | st.sampled_from(HOSTILE), **options)


def for_hostile_trees(engine, check, share=1.0):
    """Calls `check(tree, rows)` on generated trees, with rows at every edge, NaN and some drawn ones."""
    count = settings().max_examples * share * _SHARE_OF_EXAMPLES.get(engine.name, 0.25)

    @settings(max_examples=math.ceil(count), phases=[Phase.generate])  # shrinking would take minutes
    @given(hostile_trees(engine, unreachable=st.booleans()), st.data())
    def run(tree, data):
        rows = [*boundary_rows(tree), *data.draw(st.lists(testing.rows(tree), max_size=4))]
        wholes = [name for name, kind in kinds_of(tree).items() if kind == "whole"]
        rows = [row for row in rows if not any((row[name] or 0) % 1 for name in wholes)]
        floats = [name for name, kind in kinds_of(tree).items() if kind == "number"]
        rows += [{**row, name: math.nan} for row in rows for name in floats if row[name] is None]
        check(tree, held(engine, rows))

    run()


def stump(test):
    """A tree that answers with the number of the branch."""
    return tr.Tree(tr.Split(test, [tr.Leaf(branch) for branch in range(test.n_branches)]))


def spelling_tree(name, words):
    """A tree that answers with each of the words when given it, and with "other" for any other."""
    test = tr.Groups(name, [*([word] for word in words), []], len(words))
    return tr.Tree(tr.Split(test, [tr.Leaf(word) for word in (*words, "other")]))


def chain(name, cuts, default=1):
    """A tree that answers with the position of the first cut that the value does not exceed."""
    node = tr.Leaf(len(cuts))
    for position, cut in reversed(list(enumerate(cuts))):
        node = tr.Split(tr.Threshold(name, cut, default), (tr.Leaf(position), node))
    return tr.Tree(node, target=tr.Target("position", "classification"))


def balanced(depth, name="x", kind=int):
    """A full tree that answers with the whole number that it is given."""
    nodes = [(value, tr.Leaf(kind(value))) for value in range(2**depth)]
    while len(nodes) > 1:
        nodes = [
            (top, tr.Split(tr.Threshold(name, middle + 0.5, middle % 2), (left, right)))
            for (middle, left), (top, right) in zip(nodes[::2], nodes[1::2])
        ]
    return tr.Tree(nodes[0][1])


_FEATURES = tuple(tr.Feature(f"f{at}") for at in range(20))


@functools.cache
def random_ensemble(n_trees, n_leaves, precision):
    """A regression on 20 numbers between 0 and 1, with trees of random shapes."""
    draw, trees = random.Random(0), []
    for _ in range(n_trees):
        nodes = [tr.Leaf(float(np.dtype(precision).type(draw.gauss(0, 0.1)))) for _ in range(n_leaves)]
        while len(nodes) > 1:
            at = draw.randrange(len(nodes) - 1)
            test = tr.Threshold(draw.choice(_FEATURES).name, draw.random(), draw.randrange(2))
            nodes[at : at + 2] = [tr.Split(test, nodes[at : at + 2])]
        trees.append(tr.Tree(nodes[0], _FEATURES, tr.Target("y", "regression")))
    return Ensemble(trees, _FEATURES, start=[0.5], precision=precision)


def random_rows(count):
    draw = random.Random(1)
    return {
        each.name: [draw.random() if draw.random() > 0.05 else None for _ in range(count)]
        for each in _FEATURES
    }
