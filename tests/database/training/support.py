"""What the tests of training in a database share."""

import contextlib
import math

import attrs
import numpy as np
import pytest

import treerules as tr
from tests.support.engines import as_columns, on
from treerules.database.connections import Database


def mostly_slow(cases, *quick):
    """The cases of a matrix, of which only those at these positions are in the default run."""
    return [
        pytest.param(
            *(case if isinstance(case, tuple) else [case]), marks=[pytest.mark.slow] * (at not in quick)
        )
        for at, case in enumerate(cases)
    ]


def on_first(*names):
    """Like `on`, with only the first engine in the default run."""
    [_, engines] = on(*names).args
    slow = [pytest.param(*each.values, marks=[*each.marks, pytest.mark.slow]) for each in engines[1:]]
    return pytest.mark.parametrize("engine", [engines[0], *slow], indirect=True)


everywhere = on_first("sqlite", "duckdb", "postgres", "spark")
on_quick_engines = on_first("sqlite", "duckdb", "postgres")


def loaded(engine, data, kinds=None):
    return tr.SqlTable(engine.connection, engine.load(data, kinds))


def assert_same_tree(found, expected):
    """The same features, tests and labels, and statistics that are equal to 1e-9."""
    assert (found.features, found.target) == (expected.features, expected.target)
    assert (found.criterion, found.constraints) == (expected.criterion, expected.constraints)
    assert (found.class_weight or ()) == pytest.approx(expected.class_weight or (), rel=1e-9)
    pairs = [(found.root, expected.root)]
    while pairs:
        node, twin = pairs.pop()
        assert getattr(node, "test", None) == getattr(twin, "test", None)
        if expected.classes:
            assert node.stats.weights == pytest.approx(twin.stats.weights, rel=1e-9)
            assert getattr(node, "value", None) == getattr(twin, "value", None)
        else:
            # A mean near 0 can be no more exact than the values around it.
            noise = 1e-12 * math.sqrt(twin.stats.variance)
            assert attrs.astuple(node.stats) == pytest.approx(attrs.astuple(twin.stats), rel=1e-9, abs=noise)
            assert getattr(node, "value", 0) == pytest.approx(getattr(twin, "value", 0), rel=1e-9, abs=noise)
        pairs += zip(getattr(node, "children", ()), getattr(twin, "children", ()), strict=True)


def assert_learns_as_in_memory(engine, data, target, learner, *, kinds=None, **options):
    """In memory, the tree is the exact one."""
    exact = attrs.evolve(learner, max_bins=None) if isinstance(learner, tr.Cart) else learner
    expected = tr.fit(as_columns(data), target, exact, **options)
    found = tr.fit(loaded(engine, data, kinds), target, learner, **options)
    assert_same_tree(found, expected)
    assert attrs.evolve(found.origin, learner=None) == attrs.evolve(expected.origin, learner=None)
    assert [each.had_missing for each in found.features] == [each.had_missing for each in expected.features]
    return found


def customers(n_rows, seed=0):
    """Few distinct values, gaps, a weight `w`, and two noisy targets: `label` and `amount`."""
    random = np.random.default_rng(seed)
    age, debt = random.integers(18, 70, n_rows), random.normal(size=n_rows).round(1)
    region, member = random.integers(0, 5, n_rows), random.random(n_rows) < 0.3
    amount = age / 20 - debt + region % 2 + member + random.normal(scale=0.5, size=n_rows)

    def with_gaps(values):
        return [None if gap else value for value, gap in zip(values, random.random(n_rows) < 0.1)]

    return {
        "age": age.tolist(),
        "debt": with_gaps(debt.tolist()),
        "region": with_gaps(["NESWC"[each] for each in region]),
        "member": member.tolist(),
        "w": random.choice([0, 0.3, 1, 2.5], n_rows).tolist(),
        "label": [("low", "middle", "high")[each] for each in np.searchsorted([2, 3.5], amount)],
        "amount": amount.tolist(),
    }


def policies(n_rows, seed=0):
    """Customers with a count of `claims` in their `years` of exposure, of which some are 0."""
    table, random = customers(n_rows, seed), np.random.default_rng([seed, 1])
    years = random.choice([0, 0.1, 0.5, 1, 3], n_rows)
    claims = random.poisson(years * np.exp(np.array(table["amount"]) / 2 - 2))
    return for_target(None, table) | {"years": years.tolist(), "claims": claims.tolist()}


def for_target(target, columns):
    """Without the other target."""
    return {name: values for name, values in columns.items() if name == target or name not in TARGETS}


TARGETS = ("label", "amount")
TABLE = for_target("label", customers(200))
LEARNER = tr.Cart(max_depth=3)


@contextlib.contextmanager
def watching(before=lambda number, query: None):
    """Yields a list of each query sent and its number of rows. `before` runs ahead of each."""
    sent, send = [], Database.rows

    def rows(database, query):
        before(len(sent), query)
        found = send(database, query)
        sent.append((query, len(found)))
        return found

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Database, "rows", rows)
        yield sent
