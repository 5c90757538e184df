"""Imported models answer as scikit-learn does: on real tables, and on both sides of every threshold."""

import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treerules as tr
from tests.support.imported import accepted, as_frame, assert_agrees, through_duckdb, through_sqlite
from tests.support.shared import REGRESSION, TABLES, table
from treerules import testing
from treerules.probes import boundary_rows

pytestmark = pytest.mark.filterwarnings("ignore:Found unknown categories", "ignore:Skipping features")


def pipeline(X, for_numbers, for_text, tree, **options):
    numbers = list(X.select_dtypes("number"))
    text = [name for name in X if name not in numbers]
    parts = (make_pipeline(*for_numbers), numbers), (make_pipeline(*for_text), text)
    return make_pipeline(make_column_transformer(*parts, **options), tree)


def bare(X, tree):
    """The tree alone, on a table whose categories the user has numbered."""
    codes = {name: X[name].astype("category").cat.codes for name in X.select_dtypes(exclude="number")}
    return X.assign(**{name: code.where(code >= 0) for name, code in codes.items()}), tree


def one_hot(X, tree):
    numbers = [SimpleImputer(strategy="median"), StandardScaler()]
    return X, pipeline(X, numbers, [OneHotEncoder(handle_unknown="ignore")], tree)


def ordinal(X, tree):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1)
    return X, pipeline(X, [MinMaxScaler()], [SimpleImputer(strategy="most_frequent"), encoder], tree)


@pytest.mark.parametrize("prepare", [bare, one_hot, ordinal])
@pytest.mark.parametrize("name", TABLES)
@pytest.mark.slow
def test_every_row_of_the_shared_tables(name, prepare):
    X, target = table(name)
    y = X.pop(target)
    kind = DecisionTreeRegressor if name in REGRESSION else DecisionTreeClassifier
    X, model = prepare(X, kind(random_state=0))
    model.fit(X[::2], y[::2])  # so that half the rows are new
    assert_agrees(tr.from_sklearn(model, data=X), model, X)


@pytest.mark.parametrize("prepare", [bare, one_hot, ordinal])
@pytest.mark.parametrize("name", ["penguins", "credit_data", "boston"])
def test_the_edges_of_every_rule_of_a_real_tree(name, prepare):
    X, target = table(name)
    y = X.pop(target)
    kind = DecisionTreeRegressor if name in REGRESSION else DecisionTreeClassifier
    X, model = prepare(X, kind(max_leaf_nodes=40, random_state=0))
    tree = tr.from_sklearn(model.fit(X, y), data=X)
    edges = accepted(model, as_frame(list(boundary_rows(tree)), X))
    assert len(edges) > tree.n_leaves
    assert_agrees(tree, model, edges, (through_sqlite, through_duckdb))


def optional(strategy):
    return st.just("passthrough") | strategy


FLAGS = st.booleans()
SCALERS = st.builds(StandardScaler, with_mean=FLAGS, with_std=FLAGS) | st.builds(
    MinMaxScaler, st.sampled_from([(0, 1), (-3, 1e6)]), clip=FLAGS
)
NUMBER_IMPUTERS = st.builds(
    SimpleImputer,
    strategy=st.sampled_from(["mean", "median", "most_frequent", "constant"]),
    add_indicator=FLAGS,
)
TEXT_IMPUTERS = st.builds(
    SimpleImputer, strategy=st.sampled_from(["most_frequent", "constant"]), add_indicator=FLAGS
)
GROUPING = {"min_frequency": st.sampled_from([None, 3]), "max_categories": st.sampled_from([None, 3])}
ENCODERS = st.builds(
    OneHotEncoder,
    handle_unknown=st.sampled_from(["ignore", "infrequent_if_exist", "warn"]),
    drop=st.sampled_from([None, "first", "if_binary"]),
    dtype=st.sampled_from([np.float64, np.float32, np.int8]),
    sparse_output=FLAGS,
    **GROUPING,
) | st.builds(
    OrdinalEncoder,
    handle_unknown=st.just("use_encoded_value"),
    unknown_value=st.sampled_from([-1, 99, np.nan]),
    encoded_missing_value=st.sampled_from([np.nan, -2]),
    **GROUPING,
)


@st.composite
def frames(draw):
    """Numbers of any size, some so close that only a scaler lets float32 tell them apart, and categories."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    centre, spread = st.sampled_from([0, 0.1, -7, 2**24, 1.7e9]), st.sampled_from([1e-30, 1e-5, 1, 1e3, 1e30])
    frame = pd.DataFrame(
        {
            **{name: draw(centre) + draw(spread) * random.normal(size=24).round(1) for name in "uv"},
            "c": random.choice(["a", "A", "a ", "it's", "", "0.5"], 24),
            "d": random.choice(["yes", "no"], 24),
        }
    ).astype({"c": object, "d": object})
    return frame.mask(random.random(frame.shape) < draw(st.sampled_from([0, 0.2])))


def assert_agrees_at_boundaries(model, X, data):
    """Every leaf has its own answer, so no wrong turn can go unseen."""
    tree = tr.from_sklearn(model.fit(X, np.arange(len(X)) ** 2 + np.sqrt(np.arange(len(X)))), data=X)
    rows = [
        *data.draw(st.lists(testing.rows(tree), max_size=5)),
        *itertools.islice(boundary_rows(tree), 1000),
    ]
    assert_agrees(tree, model, accepted(model, pd.concat([X, as_frame(rows, X)], ignore_index=True)))


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(st.floats(-1e38, 1e38) | st.just(np.nan), min_size=2, max_size=12), st.data())
@pytest.mark.filterwarnings("ignore:overflow encountered", "ignore:invalid value encountered")
def test_any_tree_at_the_float32_boundaries(values, data):
    assert_agrees_at_boundaries(DecisionTreeRegressor(random_state=0), pd.DataFrame({"x": values}), data)


@settings(max_examples=settings().max_examples // 3)
@given(frames(), st.data())
@pytest.mark.slow
def test_any_pipeline_at_the_float32_boundaries(X, data):
    is_sparse = data.draw(FLAGS)  # then the tree takes no NaN, and a scaler cannot centre
    imputer = data.draw(NUMBER_IMPUTERS if is_sparse else optional(NUMBER_IMPUTERS))
    encoder = OneHotEncoder(handle_unknown="ignore") if is_sparse else data.draw(ENCODERS)
    for_numbers = data.draw(st.permutations([imputer, data.draw(optional(SCALERS))]))
    for_text = [data.draw(optional(TEXT_IMPUTERS)), encoder]
    model = pipeline(
        X, for_numbers, for_text, DecisionTreeRegressor(random_state=0), sparse_threshold=float(is_sparse)
    )
    last = data.draw(optional(st.builds(StandardScaler, with_mean=st.just(False)) if is_sparse else SCALERS))
    model.steps.insert(1, ("last", last))
    assert_agrees_at_boundaries(model, X, data)
