"""Forests and boosted models of four libraries, fitted on real tables and imported.

`imported("xgboost", "penguins")` gives the `.model`, the `.source`, and `.data` that both take.
"""

import functools
import warnings
from collections.abc import Callable

import numpy as np
import pandas as pd
from attrs import frozen
from sklearn import ensemble
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OrdinalEncoder

from tests.support.shared import table
from treerules import from_catboost, from_lightgbm, from_sklearn, from_xgboost

TASKS = {
    "penguins": "multiclass",
    "penguins_adelie": "binary",  # these three need no shared folder
    "penguins_mass": "regression",
    "credit_data": "binary",
    "adult": "binary",
    "ames": "regression",
}
BINARY, MULTICLASS, REGRESSION = ("binary",), ("multiclass",), ("regression",)
CLASSES, ALL = BINARY + MULTICLASS, BINARY + MULTICLASS + REGRESSION


def problem(name):
    """The features, with text as pandas categories, and the target."""
    X, target = table(name.partition("_")[0] if name.startswith("penguins") else name)
    if name == "penguins_mass":
        X, target = X.dropna(subset="body_mass_g").reset_index(drop=True), "body_mass_g"
    y = X.pop(target)
    if name == "penguins_adelie":
        y = y.where(y == "Adelie", "other")
    return X.astype(dict.fromkeys(X.select_dtypes(exclude="number"), "category")), y


@frozen
class Variant:
    library: str
    make: Callable  # from whether it classifies, and the number of rounds
    tasks: tuple[str, ...]


def _lightgbm(tasks=ALL, **options):
    def make(classifies, rounds):
        import lightgbm

        kind = lightgbm.LGBMClassifier if classifies else lightgbm.LGBMRegressor
        usual = {"min_data_per_group": 10, "verbose": -1, "n_jobs": 1, "random_state": 0}
        return kind(n_estimators=rounds, **usual | options)

    return Variant("lightgbm", make, tasks)


def _xgboost(tasks=ALL, **options):
    def make(classifies, rounds):
        import xgboost

        kind = xgboost.XGBClassifier if classifies else xgboost.XGBRegressor
        usual = {"max_depth": 4, "enable_categorical": True, "n_jobs": 1, "random_state": 0}
        model = kind(n_estimators=rounds, **usual | options)
        return model if model.enable_categorical else _encoded(model)

    return Variant("xgboost", make, tasks)


def _catboost(tasks=ALL, **options):
    def make(classifies, rounds):
        import catboost

        kind = catboost.CatBoostClassifier if classifies else catboost.CatBoostRegressor
        usual = {"depth": 4, "one_hot_max_size": 255, "thread_count": 1, "learning_rate": 0.3}
        return kind(iterations=rounds, verbose=0, allow_writing_files=False, **usual | options)

    return Variant("catboost", make, tasks)


def _encoded(model, for_numbers="passthrough"):
    encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1, encoded_missing_value=-2)
    text = make_column_selector(dtype_exclude="number")
    return make_pipeline(make_column_transformer((encoder, text), remainder=for_numbers), model)


def _sklearn(name, tasks=ALL, **options):
    def make(classifies, rounds):
        kind = getattr(ensemble, name + ("Classifier" if classifies else "Regressor"))
        if name == "HistGradientBoosting":
            return kind(max_iter=rounds, random_state=0, **options)
        model = kind(n_estimators=rounds, max_leaf_nodes=31, random_state=0, **options)
        return _encoded(model, SimpleImputer() if name == "GradientBoosting" else "passthrough")

    return Variant("sklearn", make, tasks)


VARIANTS = {
    "forest": _sklearn("RandomForest"),
    "extra_trees": _sklearn("ExtraTrees"),
    "gradient": _sklearn("GradientBoosting"),
    "gradient_exponential": _sklearn("GradientBoosting", BINARY, loss="exponential"),
    "gradient_huber": _sklearn("GradientBoosting", REGRESSION, loss="huber", init="zero"),
    "histogram": _sklearn("HistGradientBoosting"),
    "histogram_poisson": _sklearn("HistGradientBoosting", REGRESSION, loss="poisson"),
    "lightgbm": _lightgbm(),
    "lightgbm_dart": _lightgbm(boosting_type="dart", drop_rate=0.5, skip_drop=0),
    "lightgbm_rf": _lightgbm(boosting_type="rf", subsample=0.7, subsample_freq=1),
    "lightgbm_zero_as_missing": _lightgbm(zero_as_missing=True),
    "lightgbm_no_missing": _lightgbm(use_missing=False),
    "lightgbm_sigmoid": _lightgbm(BINARY, sigmoid=0.7),
    "lightgbm_ova": _lightgbm(MULTICLASS, objective="multiclassova"),
    "lightgbm_l1": _lightgbm(REGRESSION, objective="l1"),
    "lightgbm_sqrt": _lightgbm(REGRESSION, reg_sqrt=True),
    "lightgbm_poisson": _lightgbm(REGRESSION, objective="poisson"),
    "xgboost": _xgboost(),
    "xgboost_dart": _xgboost(booster="dart", rate_drop=0.4),
    "xgboost_exact": _xgboost(tree_method="exact", enable_categorical=False, gamma=2),
    "xgboost_parallel": _xgboost(num_parallel_tree=2, subsample=0.7),
    "xgboost_marker": _xgboost(missing=0, enable_categorical=False),
    "xgboost_vector": _xgboost(MULTICLASS, multi_strategy="multi_output_tree", enable_categorical=False),
    "xgboost_softmax": _xgboost(MULTICLASS, objective="multi:softmax"),
    "xgboost_logistic": _xgboost(BINARY, objective="reg:logistic"),
    "xgboost_poisson": _xgboost(REGRESSION, objective="count:poisson", base_score=5000),
    "xgboost_gamma": _xgboost(REGRESSION, objective="reg:gamma"),
    "xgboost_tweedie": _xgboost(REGRESSION, objective="reg:tweedie"),
    "xgboost_absolute": _xgboost(REGRESSION, objective="reg:absoluteerror"),
    "xgboost_quantile": _xgboost(REGRESSION, objective="reg:quantileerror", quantile_alpha=0.8),
    "catboost": _catboost(),
    "catboost_depthwise": _catboost(grow_policy="Depthwise", nan_mode="Max"),
    "catboost_lossguide": _catboost(grow_policy="Lossguide"),
    "catboost_ova": _catboost(MULTICLASS, loss_function="MultiClassOneVsAll"),
}
IMPORTERS = {
    "sklearn": from_sklearn,
    "lightgbm": from_lightgbm,
    "xgboost": from_xgboost,
    "catboost": from_catboost,
}
_RAW_SCORE = {
    "lightgbm": {"raw_score": True},
    "xgboost": {"output_margin": True},
    "catboost": {"prediction_type": "RawFormulaVal"},
}


@frozen(eq=False)
class Imported:
    library: str
    source: object
    data: pd.DataFrame
    model: object

    def labels(self, frame):
        """The source's predictions."""
        answers = self.source.predict(frame).ravel()
        is_coded = self.library == "xgboost" and self.model.classes
        return np.array(self.model.classes, object)[answers] if is_coded else answers

    def raw_scores(self, frame):
        """The source's, as float64."""
        last = self.source
        if isinstance(last, Pipeline):
            frame, last = last[:-1].transform(frame), last[-1]
        if self.library in _RAW_SCORE:
            return last.predict(frame, **_RAW_SCORE[self.library]).astype(float)
        methods = ("decision_function", "predict_proba", "predict")
        if isinstance(last, ensemble.HistGradientBoostingRegressor):
            return last._raw_predict(frame).ravel()
        return next(getattr(last, name) for name in methods if hasattr(last, name))(frame)


@functools.cache
def imported(variant, name, rounds=20):
    """Half the rows are new to the model. Callers must not change the result."""
    library, (X, y) = VARIANTS[variant].library, problem(name)
    classifies, options, extras = TASKS[name] != "regression", {}, {}
    source = VARIANTS[variant].make(classifies, rounds)
    if library == "xgboost" and classifies:  # which takes only numbered classes
        y, options["classes"] = pd.factorize(y, sort=True)
    if library == "xgboost":  # which keeps the names of categories only from 3.1 on
        options["data"] = X
    if library == "lightgbm" and name == "ames":  # whose small whole numbers could be codes of categories
        options["data"] = X
    if library == "catboost":  # which takes no missing category
        text = list(X.select_dtypes("category"))
        X = X.assign(**{each: X[each].astype(object).fillna("?").astype("category") for each in text})
        options["data"], extras["cat_features"] = X, text
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        source.fit(X[::2], y[::2], **extras)
    importer = from_sklearn if isinstance(source, Pipeline) else IMPORTERS[library]
    return Imported(library, source, X, importer(source, **options))
