import json
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from attrs import evolve

import treerules as tr
from tests.support.deployed import MODELS
from tests.support.shared import table

PENGUINS = table("penguins")[0]
SEXED = PENGUINS.dropna(subset="sex")


def stump(at, low="no", high="yes", feature="x"):
    return tr.Tree(tr.Split(tr.Threshold(feature, at), [tr.Leaf(low), tr.Leaf(high)]), target="y")


def tree_and_forest(data, target):
    return tr.fit(data, target, tr.Cart(max_depth=2)), tr.fit(data, target, tr.Forest(n_trees=5))


def check_segments(found, data, has_changed):
    rows = data.to_dict("records")
    inside = np.array([[segment.matches(row) for row in rows] for segment in found.segments])
    assert 0 < len(inside) <= 5
    assert inside.sum(0).max() == 1
    assert [(each.support, each.changed) for each in found.segments] == [
        (each.sum(), has_changed[each].sum()) for each in inside
    ]


def test_two_classes_agree_with_pandas_and_unknown_outcomes_are_left_out_of_rates():
    a, b = tree_and_forest(SEXED, "sex")
    found = tr.compare(a, b, PENGUINS, label="female")
    rows = PENGUINS.assign(a=tr.predict(a, PENGUINS), b=tr.predict(b, PENGUINS))
    rows["shift"] = tr.predict_proba(b, PENGUINS)[:, 0] - tr.predict_proba(a, PENGUINS)[:, 0]
    assert found.share == (rows.a != rows.b).mean() > 0
    figures = pd.concat(map(pd.DataFrame, (found.totals, found.unchanged))).set_index("change")
    assert len(figures) == 4
    for (old, new), part in rows.groupby(["a", "b"]):
        known = part.sex.dropna()
        assert figures.loc[f"{old} in both" if old == new else f"{old} -> {new}"].to_dict() == pytest.approx(
            {
                "support": len(part),
                "share": len(part) / len(rows),
                "shift": part["shift"].mean(),
                "known": len(known),
                "rate": (known == "female").mean(),
                "a_right": (known == old).mean(),
                "b_right": (known == new).mean(),
            }
        )
    assert found.scores["mean_distance"][0] == pytest.approx(rows["shift"].abs().mean())
    assert found.scores["largest"][0] == rows["shift"].abs().max()
    check_segments(found, PENGUINS, (rows.a != rows.b).to_numpy())


def test_values_change_beyond_a_tolerance():
    data = PENGUINS.dropna(subset="body_mass_g")
    a, b = tree_and_forest(data, "body_mass_g")
    rise = tr.predict(b, data) - tr.predict(a, data)
    found = tr.compare(a, b, data, tolerance=200)
    totals = pd.DataFrame(found.totals).set_index("change")
    assert totals.support.to_dict() == {"up": (rise > 200).sum(), "down": (rise < -200).sum()}
    assert totals.mean_outcome["up"] == pytest.approx(data.body_mass_g[rise > 200].mean())
    check_segments(found, data, np.abs(rise) > 200)


def test_trees_of_three_classes_have_the_share_and_totals_of_their_diff():
    a, b = (tr.fit(PENGUINS, "species", tr.Cart(max_depth=depth)) for depth in (1, 4))
    found, exact = tr.compare(a, b, "examples/data/penguins.csv"), tr.diff(a, b, data=PENGUINS)
    assert found.share == exact.share
    counts = [Counter(dict(zip(each.totals["change"], each.totals["support"]))) for each in (found, exact)]
    assert counts[0] == counts[1]
    assert "b right" in str(found)


def test_a_segment_finds_a_moved_threshold_and_serves_as_a_predicate():
    found = tr.compare(stump(30), stump(40), {"x": list(range(100))})
    [segment] = found.segments
    assert (segment.where, segment.change, segment.rate) == ("30 < x <= 40", "yes -> no", 1)
    assert "40" in tr.to_where(segment, "sqlite")
    assert "known" not in found.totals


def test_rows_without_names_and_outcomes_as_values():
    found = tr.compare(stump(0), stump(1), [[0], [1], [1], [2]], target=["no", "no", "yes", None])
    assert (found.share, found.totals["rate"], found.unchanged["rate"]) == (0.5, [0.5], [0, None])


def test_the_real_mean_of_a_rate_is_per_unit_of_exposure():
    data = {"x": [0, 0, 1, 1], "claims": [0, 1, 3, 5], "years": [1, 3, 1, 1]}
    a, b = (tr.fit(data, "claims", tr.Cart(min_samples_leaf=n), exposure="years") for n in (4, 1))
    totals = tr.compare(a, b, data).totals
    assert dict(zip(totals["change"], totals["mean_outcome"])) == {"down": 0.25, "up": 4}


def test_models_that_agree_and_models_without_tests():
    same = tr.compare(stump(1), stump(1.5), {"x": [1, 2]})
    assert (bool(same), same.share, same.segments, same.totals["change"]) == (False, 0, (), [])
    assert str(same) == "The models agree on all 2 rows."
    assert tr.compare(tr.Tree(tr.Leaf(1.5)), tr.Tree(tr.Leaf(2.5)), {"x": [1]}).share == 1


def test_users_text_stays_text_in_every_report():
    label = "<b>|@x"
    a, b = (stump(at, high=label, feature="<i>") for at in (0, 1))
    found = tr.compare(a, b, {"<i>": [0, 1, 2], "y": ["no", label, label]})
    assert "<b>" not in found._repr_html_()
    assert "<i>" not in found._repr_html_()
    assert r'`"<b>\|@x" -> no`' in found.to_markdown()
    document = json.loads(found.to_json())
    assert (document["share"], document["segments"][0]["changed"]) == (1 / 3, 1)


@pytest.mark.parametrize(
    ("b", "data", "options", "message"),
    [
        (stump(1, 0.5, 1.5), {"x": [1]}, {}, "text and the other a quantity"),
        (stump(1, 0, 1), {"x": [1]}, {}, "could never agree"),
        (stump(1), {"x": []}, {}, "empty"),
        (stump(1), {"x": [1]}, {"tolerance": 0.1}, "Leave tolerance out"),
        (stump(1), {"x": [1]}, {"label": "maybe"}, "Choose from 'no', 'yes'"),
        (stump(1), {"x": [1, 2], "y": ["no", "Yes"]}, {}, "Spell them alike"),
        (stump(1), {"x": [1, 2], "y": [0, 1]}, {}, "Spell them alike"),
        (stump(1), {"x": [1]}, {"target": "z"}, "no target column 'z'"),
    ],
)
def test_bad_input_is_named(b, data, options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.compare(stump(0), b, data, **options)


def test_diff_sends_ensembles_to_compare():
    with pytest.raises(tr.TreeRulesError, match=r"compare\(a, b, data\)"):
        tr.diff(stump(0), tr.Ensemble([stump(0)]))


def on_ratio(at, formula="loan / price"):
    return tr.with_derived(stump(at, feature="ltv"), {"ltv": formula})


def test_a_segment_can_name_a_derived_column():
    data = pd.DataFrame({"loan": np.arange(100) // 10 + 1, "price": np.arange(100) % 10 + 1})
    found = tr.compare(on_ratio(1), on_ratio(2), data)
    assert [(each.where, each.changed) for each in found.segments] == [("1 < ltv <= 2", found.changed)]
    check_segments(found, data, (data.loan / data.price).between(1, 2, "right").to_numpy())


@pytest.mark.parametrize(
    "names",
    [("derived", "looked up"), ("masked", "offset last"), ("calibrated", "folds"), ("folds", "offset first")],
)
def test_any_inputs_and_steps_can_be_compared(names):
    random, (a, b) = np.random.default_rng(0), map(MODELS.get, names)
    data = {name: random.integers(-3, 10, 60) for name in ("loan", "price", "a b", "start")}
    data["home"] = random.choice(["own", "rent", "boat"], 60)
    has_changed = tr.predict(a, data) != tr.predict(b, data)
    found = tr.compare(a, b, data)
    assert found.share == has_changed.mean()
    check_segments(found, pd.DataFrame(data), has_changed)


def test_diff_proves_agreement_on_computed_features_and_otherwise_names_them():
    assert not tr.diff(on_ratio(1), on_ratio(1, "(loan/price)"), data={"loan": [1], "price": [2]})
    looked_up = MODELS["looked-up tree"]
    assert not tr.diff(looked_up, tr.from_json(tr.to_json(looked_up)))
    with pytest.raises(
        tr.TreeRulesError, match=r"cannot be exact, as the model computes 'ltv' from.*compare\("
    ):
        tr.diff(on_ratio(1), on_ratio(2))
    with pytest.raises(tr.TreeRulesError, match="computes 'risk'"):
        tr.diff(tr.Tree(tr.Leaf(0.5)), looked_up)


def test_diff_refuses_one_name_with_two_meanings():
    plain = stump(1, feature="ltv")
    masked = evolve(plain, features=[tr.Feature("ltv", missing_between=[(0, 2)])])
    looked_up = evolve(plain, features=[tr.Feature("x"), tr.Feature("ltv", lookup=stump(0, 1.0, 2.0).root)])
    for other in (on_ratio(1, "price / loan"), plain, looked_up):
        with pytest.raises(tr.TreeRulesError, match="do not compute 'ltv' in the same way"):
            tr.diff(on_ratio(1), other)
    with pytest.raises(tr.TreeRulesError, match="counts some numbers as missing in 'ltv'"):
        tr.diff(plain, masked)
