"""Rates: Poisson trees against scikit-learn's, which takes the rate as target and the exposure as weight."""

import numpy as np
import pytest
from sklearn.metrics import mean_poisson_deviance
from sklearn.tree import DecisionTreeRegressor

import treerules as tr


def policies(n_rows, seed=0):
    random = np.random.default_rng(seed)
    age, power = random.integers(18, 80, n_rows), random.integers(0, 4000, n_rows) / 8
    years = random.uniform(0.1, 1, n_rows)
    claims = random.poisson(years * np.where(age < 25, 0.9, 0.15) * (1 + power / 500))
    return {"age": age, "power": power, "years": years, "claims": claims}


@pytest.mark.parametrize("options", [{"max_depth": 4}, {"max_leaf_nodes": 12}, {"ccp_alpha": 0.002}])
def test_the_tree_is_scikit_learns(options):
    data, options = policies(3000), options | {"min_samples_leaf": 25}
    tree = tr.fit(data, "claims", tr.Cart(criterion="poisson", **options), exposure="years")
    x, rates = np.column_stack([data["age"], data["power"]]), data["claims"] / data["years"]
    peer = DecisionTreeRegressor(criterion="poisson", random_state=0, **options)
    # Its impurity is half the deviance.
    peer.set_params(ccp_alpha=options.get("ccp_alpha", 0) / 2).fit(x, rates, data["years"])
    assert tr.predict(tree, data) == pytest.approx(peer.predict(x))
    deviance = mean_poisson_deviance(rates, peer.predict(x), sample_weight=data["years"])
    assert tr.pruning_path(tree)["impurity"][0] == pytest.approx(deviance)


def test_an_exposure_alone_gives_a_small_tree_of_rates():
    data = policies(6000)
    tree = tr.fit(data, "claims", exposure="years")
    assert (tree.criterion, tree.root.test, tree.origin.exposure) == (
        "poisson",
        tr.Threshold("age", 24.5, 1),
        "years",
    )
    assert 2 <= tree.n_leaves <= 8
    assert (tree.root.stats.events, tree.root.stats.weight) == pytest.approx(
        (sum(data["claims"]), sum(data["years"]))
    )
    assert tr.from_json(tr.to_json(tree)) == tree


def test_counts_are_no_classes_and_no_leaf_has_a_rate_of_zero():
    tree = tr.fit({"x": [1, 2, 3, 4], "c": list("ppqq")}, [0, 0, 1, 3], tr.Cart(criterion="poisson"))
    assert tr.predict(tree, {"x": [1, 4], "c": ["p", "q"]}).tolist() == pytest.approx([1 / 3, 3])


@pytest.mark.parametrize(
    ("events", "years", "learner", "message"),
    [
        ([1, -1], None, tr.Cart(criterion="poisson"), "negative in 1 rows"),
        ([1, -1], [1, 1], None, "row 1.*negative"),
        ([1, 1], [1, 0], None, "row 1.*no exposure"),
        ([1, 1], [1, None], None, "exposure of row 1.*missing"),
        ([1, 0], [1, 1], tr.Cart(criterion="squared_error"), "criterion='poisson'"),
        ([1, 0], [1, 1], tr.C45(), "criterion='poisson'"),
    ],
)
def test_what_is_no_rate_is_refused(events, years, learner, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.fit({"x": [1, 2]}, events, learner, exposure=years)
