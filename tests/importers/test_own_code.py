"""A formula stands for the user's own code only where the two agree, also on rows that `data` lacks."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from xgboost import XGBRegressor

import treerules as tr

LTV = {"ltv": "amount / price"}


def loans(kind="float64"):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.integers(1, 60, (400, 3)), columns=["amount", "price", "income"]).astype(kind)
    X["job"] = random.choice(["fixed", "casual"], len(X))
    return X, X.amount / X.price + (X.income > 30) * 3 + (X.job == "fixed") * 2


def lightgbm():
    return LGBMRegressor(n_estimators=5, num_leaves=8, learning_rate=0.5, verbose=-1, n_jobs=1)


def pipeline(step):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["job"]), remainder=StandardScaler()
    )
    return make_pipeline(FunctionTransformer(step), encode, lightgbm())


def with_ltv(rows):
    return rows.assign(ltv=rows.amount / rows.price)


CLEANING = {
    "gaps": lambda rows: with_ltv(rows).fillna({"ltv": 9}),
    "padding": lambda rows: with_ltv(rows.assign(job=rows.job.str.strip())),
    "case": lambda rows: with_ltv(rows.assign(job=rows.job.str.lower())),
    "negative": lambda rows: with_ltv(rows.assign(income=rows.income.abs())),
    "huge": lambda rows: with_ltv(rows.assign(income=rows.income.where(rows.income < 1e4, 0))),
}


@pytest.mark.parametrize("kind", [pytest.param("float64", marks=pytest.mark.slow), "float32"])
@pytest.mark.parametrize("name", CLEANING)
def test_a_step_that_also_cleans_is_refused(name, kind):
    X, y = loans(kind)
    with pytest.raises(tr.TreeRulesError, match="also cleans"):
        tr.from_sklearn(pipeline(CLEANING[name]).fit(X, y), data=X, derived=LTV)


@pytest.mark.parametrize("kind", ["float64", "float32", "int16"])
def test_a_step_that_only_derives_is_imported(kind):
    X, y = loans(kind)
    source = pipeline(with_ltv).fit(X, y)
    rows = X.assign(income=-X.income, job=X.job.str.upper())
    assert (tr.predict(tr.from_sklearn(source, data=X, derived=LTV), rows) == source.predict(rows)).all()


def test_cleaning_in_polars_is_refused():
    X, y = loans()
    frame = pl.DataFrame(X.to_dict("list"))
    source = pipeline(lambda rows: rows.with_columns(pl.col.income.abs(), ltv=pl.col.amount / pl.col.price))
    with pytest.raises(tr.TreeRulesError, match="also cleans"):
        tr.from_sklearn(source.fit(frame, y), data=frame, derived=LTV)


@pytest.mark.parametrize("is_prepared", [True, False])
def test_division_by_a_negative_zero_is_refused_with_a_cure_that_works(is_prepared):
    X, y = loans()
    X = X.drop(columns="job").assign(price=X.price % 5)

    def imported(zero, is_prepared):
        prepared = X.assign(load=X.amount / ((X.income - 30) * X.price + zero))
        source, formula = lightgbm().fit(prepared, y), {"load": "amount / ((income - 30) * price)"}
        model = tr.from_lightgbm(source, data=prepared if is_prepared else X, derived=formula)
        return tr.predict(model, X), source.predict(prepared)

    with pytest.raises(tr.TreeRulesError, match=r"add 0\.0 to the divisor"):
        imported(-0.0, is_prepared)
    np.testing.assert_array_equal(*imported(0.0, is_prepared=True))


@pytest.mark.parametrize("is_inside", [True, False])
def test_float32_arithmetic_is_refused_where_its_last_digits_decide(is_inside):
    X, y = loans("float32")
    X, formula = X.drop(columns="job"), {"left": "1 - amount / price"}

    def imported(kind):
        def step(rows):
            return rows.assign(left=1 - rows.amount.astype(kind) / rows.price)

        booster = XGBRegressor(n_estimators=5, n_jobs=1)
        source, rows = (
            (make_pipeline(FunctionTransformer(step), booster), X) if is_inside else (booster, step(X))
        )
        model = tr.from_sklearn(source.fit(rows, y), data=rows, derived=formula)
        return tr.predict(model, X), source.predict(rows)

    with pytest.raises(tr.TreeRulesError, match="rounded after each operation"):
        imported("float32")
    np.testing.assert_array_equal(*imported("float64"))


def test_data_may_hold_the_offset_and_a_slip_in_its_name_is_refused():
    X, y = loans()
    X, start = X.drop(columns="job"), np.log(X.price.to_numpy())
    rows = X.assign(log_price=start)
    for fitted_on in (X.to_numpy(), X):
        source = XGBRegressor(n_estimators=3, n_jobs=1).fit(fitted_on, y, base_margin=start)
        model = tr.from_xgboost(source, data=rows, offset="log_price")
        np.testing.assert_array_equal(tr.predict(model, rows), source.predict(fitted_on, base_margin=start))
    with pytest.raises(tr.TreeRulesError, match="Did you mean 'log_price'"):
        tr.from_xgboost(source, data=rows, offset="log_pric")


@pytest.mark.parametrize("is_inside", [True, False])
def test_one_operation_in_float32_keeps_its_rounding(is_inside):
    """Sums of hundredths land on the midpoints between other such sums, where the last digit decides."""
    X = pd.DataFrame(
        np.random.default_rng(0).integers(300, 900, (5000, 2)) / 100, columns=["x", "y"], dtype="float32"
    )

    def step(rows):
        return rows.assign(girth=rows.x + rows.y)

    booster = LGBMRegressor(n_estimators=10, min_child_samples=2, min_data_in_bin=1, verbose=-1, n_jobs=1)
    source, rows = (make_pipeline(FunctionTransformer(step), booster), X) if is_inside else (booster, step(X))
    source.fit(rows[:200], np.sin(9 * step(X).girth[:200]))
    model = tr.from_sklearn(source, data=rows[:200], derived={"girth": "x + y"})
    np.testing.assert_array_equal(tr.predict(model, X), source.predict(rows))


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["int32", "uint32", "float64"])
@pytest.mark.parametrize("formula", ["amount * price", "amount / (price * income)"])
@pytest.mark.parametrize("final", [lightgbm, lambda: GradientBoostingRegressor(n_estimators=3)])
def test_values_that_the_rows_never_have_refuse_no_plain_step(final, formula, kind):
    X, y = loans(kind)
    X = X.drop(columns="job")
    source = make_pipeline(
        FunctionTransformer(lambda rows: rows.assign(new=rows.eval(formula))), final()
    ).fit(X, y)
    model = tr.from_sklearn(source, data=X, derived={"new": formula})
    np.testing.assert_array_equal(tr.predict(model, X), source.predict(X))


def test_a_step_in_polars_is_imported():
    X, y = loans()
    frame = pl.DataFrame(X.to_dict("list"))
    source = pipeline(lambda rows: rows.with_columns(owed=pl.col.amount * pl.col.price)).fit(frame, y)
    model = tr.from_sklearn(source, data=frame, derived={"owed": "amount * price"})
    np.testing.assert_array_equal(tr.predict(model, frame), source.predict(frame))
