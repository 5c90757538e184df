"""What `fit` says about a table that works but is probably not what was meant, and when it says nothing."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import treerules as tr
from tests.support.shared import TABLES, table

pytestmark = pytest.mark.filterwarnings("error::treerules.TreeRulesWarning")
LEARNERS = [tr.Cart(max_depth=3, level_penalty=False), tr.Id3(), tr.C45(min_samples_leaf=1, prune=False)]


def plans():
    churn = ["go"] * 40 + ["stay"] * 55 + ["go"] * 5
    return {"id": [f"c{row}" for row in range(100)], "plan": ["m"] * 50 + ["y"] * 50, "churn": churn}


@pytest.mark.parametrize("learner", LEARNERS[:2], ids=["cart", "id3"])
def test_a_split_on_an_id_names_both_cures(learner):
    with pytest.warns(tr.TreeRulesWarning, match=r"'id'.*level_penalty=True.*ignore=\['id'\]") as caught:
        assert tr.fit(plans(), "churn", learner).root.test.feature == "id"
    assert [each.filename for each in caught] == [__file__]
    assert tr.fit(plans(), "churn", tr.Cart(max_depth=3, level_penalty=True)).n_leaves == 2


@pytest.mark.parametrize(
    "name", [pytest.param(each, marks=[pytest.mark.slow] * (each != "ames")) for each in TABLES]
)
def test_the_reference_tables_earn_no_warning(name):
    assert tr.fit(*table(name), tr.Cart(max_depth=4)).n_leaves > 1


@pytest.mark.parametrize(
    ("x", "y", "options", "reason"),
    [
        ([1, 2, 3], ["a"] * 3, {}, "every row has the same 'y'"),
        ([1, 1, 1], ["a", "b", "a"], {}, "no column parts the rows"),
        (np.arange(60) / 7, ["a", "b"] * 30, {}, "held-out rows. To see .* max_depth=3"),
        (np.arange(60) / 7, ["a", "b"] * 30, {"weights": [50] * 60}, "counts the 60 rows"),
    ],
)
def test_a_default_tree_of_one_leaf_says_why(x, y, options, reason):
    with pytest.warns(tr.TreeRulesWarning, match=reason):
        assert tr.fit({"x": x, "y": y}, "y", **options).n_leaves == 1


@pytest.mark.parametrize("learner", [None, tr.Cart(max_depth=1)])
def test_a_feature_with_the_targets_name_is_named_once(learner):
    frame, _target = table("penguins")
    frame = frame.dropna()
    with pytest.warns(tr.TreeRulesWarning, match=r"target's name.*ignore=\['body_mass_g'\]") as caught:
        tr.fit(frame, np.log(frame.body_mass_g), learner)
    assert len(caught) == 1


@pytest.mark.parametrize("learner", [None, *LEARNERS])
def test_a_feature_with_the_targets_values_is_named(learner):
    frame, target = table("penguins")
    with pytest.warns(tr.TreeRulesWarning, match=r"'species' has the target's very values"):
        tr.fit(frame, frame[target].tolist(), learner)


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pa.table])
def test_the_tables_own_target_and_weights_are_no_features(form):
    data = form({"x": [1, 2, 3, 4], "w": [1, 1, 5, 5], "y": ["a", "a", "b", "b"]})
    tree = tr.fit(data, data["y"], tr.Cart(), weights=data["w"])
    assert tree == tr.fit(data, "y", tr.Cart(), weights="w")
    assert (tree.origin.weights, [each.name for each in tree.features]) == ("w", ["x"])


@pytest.mark.parametrize("role", ["target", "weights"])
def test_an_index_in_another_order_earns_a_warning(role):
    frame = pd.DataFrame({"x": [1, 2, 3, 4], "y": list("aabb"), "w": [1, 2, 1, 2]})
    reversed_ = frame.iloc[::-1]
    given = {"target": reversed_["y"], "weights": reversed_["w"]}
    tr.fit(reversed_[["x"]], learner=tr.Cart(), **given)
    given[role] = given[role].sort_index()
    with pytest.warns(tr.TreeRulesWarning, match=f"{role} have the same index in different orders"):
        tr.fit(reversed_[["x"]], learner=tr.Cart(), **given)


@pytest.mark.parametrize(
    ("step", "weight", "cause"), [(1, 25, "needs 50 rows.*has 20"), (5e-7, 1, "more than 1e-05 apart.*'x'")]
)
def test_c45_says_where_following_j48_leaves_numbers_uncut(step, weight, cause):
    data = {"x": np.arange(20) * step, "y": ["a"] * 10 + ["b"] * 10}
    with pytest.warns(tr.TreeRulesWarning, match=cause):
        assert tr.fit(data, "y", tr.C45(), weights=[weight] * 20).n_leaves == 1


def test_rows_without_a_target_are_left_out_on_request():
    data = {"x": [1, 2, 3, 4, 5], "only": list("pqpqz"), "y": [0, 0, 1, 1, None]}
    with pytest.raises(tr.TreeRulesError, match=r"row 4.*drop_missing_target=True") as caught:
        tr.fit(data, "y")
    assert (caught.value.row, caught.value.option) == (4, "drop_missing_target")
    with pytest.warns(tr.TreeRulesWarning, match="Left out 1 of 5 rows"):
        tree = tr.fit(data, "y", drop_missing_target=True)
    with warnings.catch_warnings(action="error"):
        assert tree == tr.fit({name: values[:4] for name, values in data.items()}, "y")
