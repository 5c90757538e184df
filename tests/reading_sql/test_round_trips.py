"""What `to_sql` and `to_select` write is read back as the same logic."""

import pytest
from hypothesis import given, settings

import treerules as tr
from tests.support.shared import ROOT
from treerules.export.sql.dialects import DIALECTS
from treerules.testing import trees

pytest.importorskip("sqlglot")

EXACT = [name for name in DIALECTS if name not in ("clickhouse", "trino")]
FORMS = [*((name, False) for name in EXACT), *((name, True) for name in DIALECTS)]


def assert_read_back(tree, dialect, readable):
    sql = tr.to_sql(tree, dialect, readable=readable)
    assert not tr.diff(tree, tr.from_sql(sql, dialect, like=tree)), sql


@pytest.fixture(scope="module")
def penguins():
    return tr.fit(ROOT / "examples" / "data" / "penguins.csv", "species", tr.Cart())


@pytest.mark.slow
@settings(max_examples=25)
@given(trees(max_leaves=8, stats=False))
def test_any_tree_is_read_back(tree):
    for dialect, readable in FORMS:
        try:
            tr.to_sql(tree, dialect, readable=readable)
        except tr.TreeRulesError:  # the engine cannot have such a name or value
            continue
        assert_read_back(tree, dialect, readable)


@pytest.mark.parametrize(("dialect", "readable"), FORMS)
def test_a_learned_tree_is_read_back(penguins, dialect, readable):
    assert_read_back(penguins, dialect, readable)


@pytest.mark.parametrize(("dialect", "readable"), FORMS)
def test_zero_counts_as_missing_only_if_the_sql_says_so(dialect, readable):
    root = tr.Split(tr.Threshold("x", -1.5), [tr.Leaf(0.5), tr.Leaf(2.0)])
    tree = tr.Tree(root, [tr.Feature("x", zero_as_missing=True)])
    assert_read_back(tree, dialect, readable)
    plain = tr.from_sql(tr.to_sql(tr.Tree(root), dialect, readable=readable), dialect, like=tree)
    assert tr.predict(plain, {"x": [0]}).tolist() == [2.0]


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
def test_a_view_is_read_without_the_model(penguins, dialect):
    outputs = ["rule_id", "prediction", "probability"]
    sql = tr.to_select(penguins, dialect, "birds", keep="island", outputs=outputs, view="scored")
    assert not tr.diff(penguins, tr.from_sql(sql + ";\n", dialect))
    assert tr.from_sql(sql, dialect, column="rule_id").classes == tuple(range(1, penguins.n_leaves + 1))


def test_an_edit_shows_in_the_diff():
    tree = tr.Tree(tr.Split(tr.Threshold("x", 2.5), [tr.Leaf(False), tr.Leaf(True)]))
    sql = tr.to_sql(tree, "sqlite")
    assert tr.from_sql(sql, "sqlite", like=tree) == tree
    [region] = tr.diff(tree, tr.from_sql(sql.replace(">", ">="), "sqlite", like=tree))
    assert region.example == {"x": 2.5}


@pytest.mark.slow
@pytest.mark.parametrize(("dialect", "readable"), [("sqlite", False), ("trino", True)])
def test_a_tree_that_outgrows_the_engines_nesting_is_read_back(dialect, readable):
    nodes = [tr.Leaf(float(number)) for number in range(2048)]
    for depth in range(11):
        pairs = enumerate(zip(nodes[::2], nodes[1::2]))
        nodes = [tr.Split(tr.Threshold(f"x{depth}", at / 4, at % 2), pair) for at, pair in pairs]
    assert_read_back(tr.Tree(nodes[0]), dialect, readable)


@pytest.mark.parametrize("dialect", ["sqlite", "duckdb", "postgres"])
@pytest.mark.parametrize("readable", [False, True])
def test_derived_columns_are_known_from_the_model(dialect, readable):
    high = tr.Split(tr.Threshold("amount", 5.0, 1), [tr.Leaf("check"), tr.Leaf("refuse")])
    root = tr.Split(tr.Threshold("ltv", 0.8), [tr.Leaf("accept"), high])
    tree = tr.with_derived(tr.Tree(root), {"ltv": "max(amount, 1) / price"})
    sql = tr.to_select(tree, dialect, "loans", readable=readable)
    assert not tr.diff(tree, tr.from_sql(sql, dialect, like=tree))
    bare = tr.from_sql("CASE WHEN ltv > 1 THEN 'refuse' ELSE 'accept' END", dialect, like=tree)
    assert tr.predict(bare, {"ltv": [2]}).tolist() == ["refuse"]
