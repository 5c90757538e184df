"""Pipelines as people write them, on rows that owe nothing to the import's own check."""

import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn import preprocessing as steps
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.ensemble import (
    GradientBoostingClassifier,
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    RandomForestRegressor,
)
from sklearn.feature_selection import RFE, SelectFromModel, SelectKBest, VarianceThreshold
from sklearn.frozen import FrozenEstimator
from sklearn.impute import MissingIndicator, SimpleImputer
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules as tr
from tests.support.boosted import VARIANTS, problem
from tests.support.imported import assert_agrees, quick_and_slow
from treerules.importers.sklearn.numeric import _FUNCTIONS
from treerules.model.nodes import preorder

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning:sklearn", "ignore::FutureWarning:sklearn")

TEXT = make_column_selector(dtype_exclude="number")


def function(func, **options):
    return steps.FunctionTransformer(func, kw_args=options or None)


def bins(encode, **options):
    return steps.KBinsDiscretizer(6, encode=encode, strategy="uniform", **options)


FOR_NUMBERS = {
    "robust": lambda: [steps.RobustScaler()],
    "max abs": lambda: [steps.MaxAbsScaler()],
    "yeo-johnson": lambda: [steps.StandardScaler(), steps.PowerTransformer()],
    "box-cox": lambda: [steps.PowerTransformer("box-cox")],
    "quantiles": lambda: [steps.QuantileTransformer(n_quantiles=50)],
    "binarizer": lambda: [SimpleImputer(), steps.StandardScaler(), steps.Binarizer(threshold=0.3)],
    "ordinal bins": lambda: [SimpleImputer(), bins("ordinal")],
    "float32 bins": lambda: [SimpleImputer(), bins("onehot-dense", dtype=np.float32)],
    "one-hot bins": lambda: [SimpleImputer(), steps.RobustScaler(), bins("onehot")],
    "encoded bins": lambda: [SimpleImputer(), bins("ordinal"), steps.TargetEncoder()],
    "log1p": lambda: [function(np.log1p)],
    "log, then filled": lambda: [function(np.log), SimpleImputer(), steps.MinMaxScaler()],
    "root of a scaled column": lambda: [steps.MinMaxScaler(), function(np.sqrt)],
    "falling": lambda: [function(np.negative), function(np.arcsinh)],
    "turning": lambda: [steps.StandardScaler(), function(np.abs)],
    "clipped": lambda: [function(np.clip, a_min=15, a_max=4000), function(np.floor)],
    "marker": lambda: [SimpleImputer(fill_value=-9, strategy="constant"), SimpleImputer(missing_values=-9)],
    "union": lambda: [make_union(steps.RobustScaler(), MissingIndicator())],
}


def wild_rows(X, model):
    """Real rows, then with numbers from far and wide, then with numbers within 40 steps of the thresholds."""
    rng = np.random.default_rng(0)
    splits = [node for tree in getattr(model, "trees", [model]) for node in preorder(tree.root)]
    tests = [node.test for node in splits if isinstance(getattr(node, "test", None), tr.Threshold)]
    frames = [X]
    for name in X.select_dtypes("number"):
        cuts = np.array([test.at for test in tests if test.feature == name and abs(test.at) < 1e30] or [1.0])
        near = rng.choice(cuts, len(X))
        far = rng.normal(size=len(X)) * 10.0 ** rng.integers(-2, 5, len(X))
        for values in (far, near, near + np.spacing(near) * rng.integers(-40, 41, len(X))):
            frames.append(X.assign(**{name: values}))
    return frames


def assert_same(source, X, **options):
    """On every row that the source accepts. It gets each frame whole, or else its positive numbers."""
    if type(source[-1]).__name__.startswith(("XGB", "LGBM")):  # their thresholds hang on the type of the rows
        options = {"data": X} | options
    model, compared = tr.from_sklearn(source, **options), 0
    for frame in wild_rows(X, model):
        with warnings.catch_warnings(action="ignore"):
            for rows in (frame, frame[~(frame.select_dtypes("number") <= 1e-300).any(axis=1)]):
                try:
                    expected = source.predict(rows)
                except ValueError:
                    continue
                assert tr.predict(model, rows).tolist() == expected.ravel().tolist()
                compared += len(rows)
                break
    assert compared > 5 * len(X)
    return model


def prepared(for_numbers, last, encoder=None, **options):
    parts = (encoder or steps.OneHotEncoder(handle_unknown="ignore"), TEXT)
    return make_pipeline(
        make_column_transformer(parts, remainder=make_pipeline(*for_numbers), **options), last
    )


@pytest.mark.parametrize("name", quick_and_slow(FOR_NUMBERS, ["box-cox", "one-hot bins", "log1p"]))
def test_steps_for_numbers_before_a_tree(name):
    X, y = problem("penguins_mass")
    X = X.drop(columns=["island", "species"])
    source = prepared(FOR_NUMBERS[name](), DecisionTreeRegressor(max_leaf_nodes=30, random_state=0))
    assert_same(source.fit(X, y + 0.5), X)


@pytest.mark.slow
@pytest.mark.parametrize("variant", ["lightgbm_zero_as_missing", "xgboost", "catboost"])
@pytest.mark.parametrize("name", FOR_NUMBERS)
def test_steps_for_numbers_before_a_boosted_model(name, variant):
    X, y = problem("penguins_mass")
    assert_same(prepared(FOR_NUMBERS[name](), VARIANTS[variant].make(False, 4)).fit(X, y + 0.5), X)


def test_every_known_function_is_monotone_to_the_last_bit_on_each_side_of_zero():
    starts = 10 ** np.random.default_rng(0).uniform(-3, 2, (500, 1))
    runs = starts + np.spacing(starts) * np.arange(100)
    for func in set(_FUNCTIONS) - {np.clip}:
        for values in (runs, -runs):
            with np.errstate(all="ignore"):
                changes = np.diff(func(values))
            assert not ((changes < 0).any() and (changes > 0).any()), func.__name__


def test_below_the_domain_of_a_log_is_missing():
    X = pd.DataFrame({"x": [1, 2, 8, 9, np.nan]})
    source = make_pipeline(function(np.log1p), DecisionTreeClassifier()).fit(X, list("aabbb"))
    tree = tr.from_sklearn(source)
    assert [(rule.prediction, rule.support) for rule in tr.rules(tree)] == [("a", 2), ("b", 3)]
    with np.errstate(invalid="ignore"):
        assert_agrees(tree, source, pd.DataFrame({"x": [-5, -1.01, -0.99, 3, 7, np.nan]}))


def test_copies_of_a_node_state_its_probabilities_and_no_counts():
    X = pd.DataFrame({"x": [0, 0, 2.5, 6, 6]})
    source = make_pipeline(bins("onehot"), DecisionTreeClassifier(max_depth=1)).fit(X, list("aabaa"))
    leaves = [node for node in preorder(tr.from_sklearn(source).root) if isinstance(node, tr.Leaf)]
    outer, inner = tr.Leaf("a", None, (1, 0)), tr.Leaf("b", tr.ClassStats([0, 1]), (0, 1))
    assert leaves == [outer, inner, outer]


def test_a_tree_that_would_be_copied_without_end_tests_ranks():
    X = np.vstack([np.eye(24), np.zeros(24), -np.ones(24), np.full(24, 2)])
    binned = steps.KBinsDiscretizer(5, encode="onehot-dense", strategy="uniform")
    source = make_pipeline(binned, DecisionTreeClassifier()).fit(X, [1] * 24 + [0] * 3)
    source[-1].fit(binned.transform(X) * (np.arange(120) % 5 == 3), [1] * 24 + [0] * 3)
    tree = tr.from_sklearn(source)
    assert tree.n_leaves == source[-1].get_n_leaves()
    assert (tr.predict(tree, X) == source.predict(X)).all()
    with pytest.raises(tr.TreeRulesError, match=r"would grow more than 200 times.* ordinal bins"):
        tr.from_sklearn(source, derived={f"x{at}": f"raw{at} * 2" for at in range(24)})  # which have no ranks


@pytest.mark.parametrize(
    "name", quick_and_slow(["penguins", "penguins_adelie", "penguins_mass"], ["penguins"])
)
def test_a_target_encoder(name):
    X, y = problem(name)
    kind = DecisionTreeRegressor if name == "penguins_mass" else DecisionTreeClassifier
    encoder = steps.TargetEncoder(target_type="continuous" if name == "penguins_mass" else "auto")
    source = prepared([SimpleImputer()], kind(max_leaf_nodes=30, random_state=0), encoder).fit(X, y)
    tree = tr.from_sklearn(source)
    assert_agrees(tree, source, pd.concat([X, X.assign(island="new", sex=np.nan)], ignore_index=True))


@pytest.mark.parametrize("code", [-0.5, 2.5, -1])
def test_a_missing_category_keeps_a_code_that_is_no_whole_number(code):
    X = pd.DataFrame({"c": pd.Series(["a", "b", np.nan], dtype=object)})
    encoder = steps.OrdinalEncoder(encoded_missing_value=code)
    source = make_pipeline(encoder, DecisionTreeClassifier()).fit(X, [0, 0, 1])
    assert tr.predict(tr.from_sklearn(source), X).tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    "selector",
    [SelectKBest(k=2), VarianceThreshold(5), SelectFromModel(DecisionTreeClassifier(random_state=0))],
    ids=["k best", "variance", "from a model"],
)
def test_a_selector_leaves_its_columns_as_the_features(selector):
    X, y = problem("penguins")
    source = prepared([SimpleImputer()], selector, steps.OneHotEncoder())
    source.steps.append(("tree", DecisionTreeClassifier(random_state=0)))
    tree = tr.from_sklearn(source.fit(X, y))
    assert 0 < len(tree.features) <= selector.get_support().sum() < len(X.columns)
    assert_agrees(tree, source, X)


def test_a_selector_that_answers_itself():
    X, y = problem("penguins")
    source = prepared([SimpleImputer()], RFE(DecisionTreeClassifier(random_state=0), n_features_to_select=3))
    assert_agrees(tr.from_sklearn(source.fit(X, y)), source, X)


def test_imblearn_samplers_take_no_part_in_prediction():
    from imblearn.over_sampling import RandomOverSampler
    from imblearn.pipeline import make_pipeline as make_sampling_pipeline

    X, y = problem("penguins")
    encode = prepared([SimpleImputer()], None)[0]
    source = make_sampling_pipeline(encode, RandomOverSampler(random_state=0), DecisionTreeClassifier())
    assert_agrees(tr.from_sklearn(source.fit(X, y)), source, X)


def noisy():
    X, y = problem("penguins_adelie")
    return X[["bill_depth_mm", "body_mass_g"]].fillna(0), (y == "other").astype(int)


@pytest.mark.parametrize("pos_label", quick_and_slow([None, 0], [0]))
@pytest.mark.parametrize(
    "inner",
    [
        DecisionTreeClassifier(max_depth=4, random_state=0),
        RandomForestClassifier(4, max_depth=3, random_state=0),
        GradientBoostingClassifier(n_estimators=4, loss="exponential"),
        VARIANTS["lightgbm_rf"].make(True, 4),
        VARIANTS["xgboost"].make(True, 4),
    ],
    ids=["tree", "forest", "gradient", "lightgbm", "xgboost"],
)
def test_a_fixed_threshold_that_some_rows_meet_exactly(inner, pos_label):
    X, y = noisy()
    shares = np.unique(inner.fit(X, y).predict_proba(X)[:, 1 if pos_label is None else 0])
    at = float(shares[len(shares) // 4])
    source = FixedThresholdClassifier(FrozenEstimator(inner), threshold=at, pos_label=pos_label).fit(X, y)
    assert (source.predict(X) != inner.predict(X)).any()
    assert tr.predict(tr.from_sklearn(source), X).tolist() == source.predict(X).tolist()


@pytest.mark.parametrize(
    "response_method", quick_and_slow(["auto", "decision_function"], ["decision_function"])
)
def test_a_tuned_threshold_around_a_pipeline(response_method):
    X, y = noisy()
    inner = make_pipeline(steps.RobustScaler(), HistGradientBoostingClassifier(max_iter=3))
    source = TunedThresholdClassifierCV(
        inner, cv=0.3, thresholds=20, response_method=response_method, random_state=0
    )
    assert (source.fit(X, y).predict(X) != source.estimator_.predict(X)).any()
    assert tr.predict(tr.from_sklearn(source, data=X), X).tolist() == source.predict(X).tolist()


@pytest.mark.parametrize(
    "options", [{"func": np.log, "inverse_func": np.exp}, {"transformer": steps.PowerTransformer()}]
)
def test_a_transformed_target_folds_into_the_leaves(options):
    X, y = problem("penguins_mass")
    inner = prepared([SimpleImputer()], DecisionTreeRegressor(max_depth=3))
    source = TransformedTargetRegressor(inner, **options).fit(X, y)
    tree = tr.from_sklearn(source)
    assert tree.root.stats is None  # they are on the other scale
    assert_agrees(tree, source, X)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (
            prepared([steps.QuantileTransformer(output_distribution="normal")], DecisionTreeRegressor()),
            "QuantileTransformer: its normal output .*'uniform'",
        ),
        (prepared([function(lambda X: X + 1)], DecisionTreeRegressor()), "FunctionTransformer: only log1p"),
        (prepared([function(np.log, where=True)], DecisionTreeRegressor()), "FunctionTransformer: only"),
        (
            prepared([SimpleImputer(), steps.Normalizer()], DecisionTreeRegressor()),
            "Normalizer: only .* last step alone",
        ),
        (
            TransformedTargetRegressor(
                prepared(["passthrough"], RandomForestRegressor(2)), transformer=steps.PowerTransformer()
            ),
            "TransformedTargetRegressor: .* single tree",
        ),
    ],
)
def test_no_refusal_advises_dropping_a_fitted_step(source, message):
    with pytest.raises(tr.TreeRulesError, match=message) as refused:
        tr.from_sklearn(source.fit(*problem("penguins_mass")))
    assert "drop" not in str(refused.value).lower()
