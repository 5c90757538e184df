import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.model.samples import BOOSTED, SOFTMAX
from tests.support.boosted import imported
from tests.support.deployed import MODELS, STATUS
from tests.support.grid import FEWER
from treerules.regions.conditions import branch_conditions
from treerules.scoring.rows import read_row
from treerules.testing import rows, trees

LOANS = {"loan": [1.0, None, 8.0, -3.0], "price": [2.0, 9.0, None, 0.0], "a b": [1.0, 2.0, 3.0, 4.0]}
LOANS |= {"start": [0.5, -1.0, 0.0, 2.0], "home": ["own", "rent", None, "boat"]}


def expected_value(node, row, known):
    if isinstance(node, tr.Leaf):
        return node.value
    name, values = node.test.feature, [expected_value(child, row, known) for child in node.children]
    if name in known:
        return next(v for v, each in zip(values, branch_conditions(node.test)) if each.holds(row[name]))
    weights = [child.stats.weight if child.stats else 0 for child in node.children]
    return np.average(values, weights=weights if any(weights) else None)


def by_subsets(tree, row):
    names = [each.name for each in tree.features]

    def part(name):
        others = [each for each in names if each != name]
        return sum(
            (expected_value(tree.root, row, {name, *known}) - expected_value(tree.root, row, known))
            / (len(names) * math.comb(len(others), size))
            for size in range(len(names))
            for known in itertools.combinations(others, size)
        )

    return [*map(part, names), expected_value(tree.root, row, ())]


@FEWER
@given(trees(features=st.integers(1, 4), task="regression", max_leaves=8, unreachable=True), st.data())
def test_contributions_are_the_sum_over_subsets(tree, data):
    row = data.draw(rows(tree))
    expected = by_subsets(tree, read_row(row, tree.features))
    noise = 1e-9 * max(abs(rule.prediction) for rule in tr.rules(tree))
    for count in (1, 16):  # which are worked out by row, and by pattern
        assert tr.contributions(tree, [row] * count)[-1] == pytest.approx(expected, abs=noise)


@pytest.mark.parametrize("name", ["derived", "looked up", "masked", "folds", "offset first", "offset last"])
def test_contributions_add_up_with_each_kind_of_input(name):
    model = MODELS[name]
    found = tr.contributions(model, LOANS)
    assert found.sum(1) == pytest.approx(tr.raw_score(model, LOANS))
    one = tr.explain(model, {column: values[0] for column, values in LOANS.items()})
    assert [one.contributions.get(each.name, 0) for each in model.features] == pytest.approx(found[0, :-1])
    assert str(one)


def test_an_offset_contributes_its_value_and_must_be_there():
    model = MODELS["offset first"]
    assert tr.contributions(model, LOANS, label="bad")[:, 2].tolist() == [-0.5, 1, 0, -2]
    with pytest.raises(tr.TreeRulesError, match="missing in row 1"):
        tr.contributions(model, LOANS | {"start": [0, None, 0, 0]})


def test_a_look_up_hands_its_part_to_its_columns():
    home, loan, risk, _ = tr.contributions(MODELS["looked-up tree"], LOANS).T
    assert home.tolist() == loan.tolist()
    assert home.any()
    assert not risk.any()


def test_each_row_explains_its_predicted_class_by_default():
    table = {"amount": [0, 5, 900, 2000], "home": ["rent", "own", None, "own"]}
    assert tr.contributions(SOFTMAX, table).sum(1) == pytest.approx(tr.raw_score(SOFTMAX, table).max(1))


def test_a_boolean_that_training_did_not_see():
    root = tr.Split(tr.Groups("paid", [[True], []], 1), [tr.Leaf(1.0), tr.Leaf(3.0)])
    assert tr.contributions(tr.Tree(root), {"paid": [True, False]}).tolist() == [[-1, 2], [1, 2]]


def test_a_table_without_rows():
    assert tr.contributions(BOOSTED, {"amount": [], "home": []}).shape == (0, len(BOOSTED.features) + 1)
    assert tr.reasons(BOOSTED, {"amount": [], "home": []}, top=1) == {"reason_1": []}


def own_contributions(source, data):
    if source.library == "lightgbm":
        return source.source.predict(data, pred_contrib=True)
    if source.library == "xgboost":
        table = pytest.importorskip("xgboost").DMatrix(data, enable_categorical=True)
        return source.source.get_booster().predict(table, pred_contribs=True)
    if source.library == "catboost":
        pool = pytest.importorskip("catboost").Pool(data, cat_features=list(data.select_dtypes("category")))
        return source.source.get_feature_importance(pool, type="ShapValues")
    explainer = pytest.importorskip("shap").TreeExplainer(source.source[-1])
    parts = explainer.shap_values(source.source[:-1].transform(data))[..., -1]
    encoded = [name.partition("__")[2] for name in source.source[:-1].get_feature_names_out()]
    parts = parts[:, [encoded.index(name) for name in data.columns]]
    return np.column_stack([parts, np.full(len(data), explainer.expected_value[-1])])


@pytest.mark.slow
@pytest.mark.parametrize("table", ["credit_data", "adult"])
@pytest.mark.parametrize("variant", ["lightgbm", "xgboost", "catboost", "forest"])
def test_contributions_are_the_source_library_s(variant, table):
    source = imported(variant, table, rounds=5)
    data = source.data[:200]
    found = tr.contributions(source.model, data, label=source.model.classes[-1])
    assert found == pytest.approx(own_contributions(source, data), abs=1e-5 if variant == "xgboost" else 1e-9)


def stump(name, value):
    return tr.Tree(tr.Split(tr.Threshold(name, 0), [tr.Leaf(-value), tr.Leaf(value)]))


STUMPS = tr.Ensemble(
    [stump("a", 0.3), stump("b", 0.1), stump("b", 0.2), stump("c", 0.5)], target=STATUS, link="sigmoid"
)
SIGNS = {"a": [1, -1, -1], "b": [1, 1, -1], "c": [1, -1, -1]}


def test_reasons_come_largest_first_and_ties_go_to_the_first_feature():
    found = tr.reasons(STUMPS, SIGNS)
    assert list(zip(*found.values())) == [("c", "a", "b", None), ("b", None, None, None), (None,) * 4]
    assert tr.reasons(STUMPS, SIGNS, label="bad", top=1) == {"reason_1": [None, "c", "c"]}


def test_a_group_sums_its_features_and_rounding_makes_no_reason():
    found = tr.reasons(STUMPS, SIGNS, top=2, groups={"Both": ["a", "b"]})
    assert found == {"reason_1": ["Both", None, None], "reason_2": ["c", None, None]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"top": 0}, "at least 1"),
        ({"label": "ugly"}, "not a class"),
        ({"groups": ["a"]}, "must map texts"),
        ({"groups": {"X": ["A"]}}, "Did you mean 'a'"),
        ({"groups": {"X": "a", "Y": "a"}}, "under both"),
        ({"groups": {"b": "a"}}, "also a feature"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.reasons(STUMPS, SIGNS, **options)
