"""Equal models behave alike: nothing reads the origin, except to print it."""

import re
import warnings

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.support.shared import table

FRAME = table("penguins")[0].dropna().assign(years=lambda rows: rows.bill_depth_mm / 10)
ROW = FRAME.iloc[0].to_dict()
FITS = {
    "classes": lambda: tr.fit(FRAME, "sex", tr.Cart(max_depth=3), weights="years"),
    "rates": lambda: tr.fit(FRAME, "body_mass_g", tr.Cart(max_depth=2), exposure="years"),
    "distilled": lambda: tr.fit(FRAME, "sex", tr.Distilled(max_leaf_nodes=4)),
    "forest": lambda: tr.fit(FRAME, "sex", tr.Forest(n_trees=2, max_depth=2)),
}
ORIGINS = st.builds(
    tr.Origin,
    learner=st.sampled_from([None, "Distilled()", "Forest()", "LGBMClassifier"]),
    library=st.sampled_from([None, "lightgbm"]),
    rows=st.sampled_from([None, 3]),
    weights=st.sampled_from([None, "body_mass_g", "<values>"]),
    exposure=st.sampled_from([None, "bill_length_mm"]),
)
WITH_TABLE = "predict predict_proba raw_score rule_id score confusion recount round_thresholds rule_table"
ALONE = "fingerprint importances pruning_path rules simplify to_text to_dot"
CALLS = {
    **{name: lambda model, name=name: getattr(tr, name)(model, FRAME) for name in WITH_TABLE.split()},
    **{name: lambda model, name=name: getattr(tr, name)(model) for name in ALONE.split()},
    "cutoffs": lambda model: tr.cutoffs(model, FRAME, label="male"),
    "diff": lambda model: tr.diff(model, tr.prune(model, 0.05)),
    "distill": lambda model: tr.distill(model, FRAME[:40], max_leaf_nodes=2),
    "explain": lambda model: tr.explain(model, ROW),
    "monotone_violations": lambda model: tr.monotone_violations(model, "bill_depth_mm", "increasing"),
    "prune": lambda model: tr.prune(model, 0.05),
    "replace": lambda model: tr.replace(model, 1, tr.Leaf(model.classes[0] if model.classes else 1.0)),
    "to_code": lambda model: re.sub("Origin: .*", "", tr.to_code(model, "go")),
    "to_select": lambda model: re.sub("Origin: .*", "", tr.to_select(model, "duckdb", "t")),
    "to_sql": lambda model: tr.to_sql(model, "duckdb"),
    "with_cutoff": lambda model: tr.with_cutoff(model, "male", 0.2),
}


def outcome(call, model):
    with warnings.catch_warnings(record=True, action="always") as said:
        try:
            result = call(model)
        except tr.TreeRulesError as error:
            result = error
    result = result.tolist() if isinstance(result, np.ndarray) else result
    return result if isinstance(result, tr.Tree | tr.Ensemble) else str(result), [
        str(each.message) for each in said
    ]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", FITS)
@pytest.mark.slow
def test_the_origin_changes_no_result(kind):
    model = FITS[kind]()
    expected = {name: outcome(call, model) for name, call in CALLS.items()}

    @settings(max_examples=4)
    @given(ORIGINS)
    def check(origin):
        twin = attrs.evolve(model, origin=origin)
        assert twin == model
        assert {name: outcome(call, twin) for name, call in CALLS.items()} == expected

    check()
