"""Models that use every part of the format. `saved/` holds their files."""

import datetime as dt
import math

from treerules import (
    ClassStats,
    Constraints,
    Cutoff,
    Ensemble,
    Feature,
    Groups,
    Leaf,
    RateStats,
    Split,
    Target,
    Threshold,
    Tree,
    ValueStats,
)
from treerules.model.origin import Origin


def _classifier():
    yes, no = Leaf("是", ClassStats([0, 2.5])), Leaf('no "way"')
    tests = [
        Threshold("amount", 0.1 + 0.2, 1),
        Threshold("amount", math.inf, 1),
        Threshold("amount", -math.inf, 0),
        Threshold("day", dt.date(2024, 2, 29), 0),
        Threshold("seen", dt.datetime(2024, 2, 29, 12, 0, 0, 1), 1),
        Groups("size", [["S"], ["M", "L", None]], 0),
        Groups("flag", [[False], [True]], 1),
        Groups("rate", [[0.5], [1.0]], 0),
    ]
    node = Split(Groups("code", [[1], [2], [None]], 2), [yes, no, yes], ClassStats([1, 5]))
    for test in tests:
        node = Split(test, [no, node])
    features = [
        Feature("amount"),
        Feature("day", "date"),
        Feature("seen", "timestamp"),
        Feature("size", "ordered", ["S", "M", "L"]),
        Feature("flag", "categorical", [False, True]),
        Feature("rate", "categorical", [0.5, 1.0]),
        Feature("code", "categorical", [1, 2, 3]),
        Feature("unused"),
    ]
    return Tree(node, features, "answer", criterion="entropy", class_weight=[1, 3])


CLASSIFIER = _classifier()
REGRESSOR = Tree(
    Split(
        Threshold("x", 2.5),
        [Leaf(1.0, ValueStats(2, 1, 2)), Leaf(11.0, ValueStats(2, 11, 2))],
        ValueStats(4, 6, 104),
    ),
    target=Target("y", "regression"),
)
STATUS = Target("status", "classification", ["bad", "good"])
STEERED = Tree(
    Split(
        Threshold("income", 100),
        [Leaf("bad", ClassStats([3, 1]), [0.7, 0.3]), Leaf("good", probabilities=[0.1, 0.9])],
    ),
    [Feature("income", had_missing=True), Feature("age", had_missing=False)],
    Target("status", "classification", ["bad", "good"], weights="w"),
    constraints=Constraints({"income": "decreasing"}, "bad"),
    origin=Origin(learner="Cart(max_depth=1)", rows=1200, weights="w", notes='Approved "as is"\n于周五'),
)
RATES = Tree(
    Leaf(0.5, RateStats(4, 0.5, 1, 2.75)),
    target=Target("claims", "regression", exposure="years"),
    origin=Origin(exposure="years"),
)
FOREST = Ensemble(
    [STEERED, Tree(Leaf("good", ClassStats([1, 2])), target=STATUS)],
    target=STATUS,
    divisor=2,
    origin=Origin(learner="Forest(n_trees=2)", out_of_bag_score=0.75),
)
_STUMPS = [
    Tree(Split(Threshold("amount", 2.5, 1), [Leaf(-0.75), Leaf(1.5)])),
    Tree(Split(Groups("home", [["rent"], []], 1), [Leaf(-0.125), Leaf(0.25)])),
]
BOOSTED = Ensemble(
    _STUMPS,
    [Feature("amount", zero_as_missing=True), Feature("home", "categorical", ["own", "rent"])],
    STATUS,
    start=[0.5],
    precision="float32",
    link="sigmoid",
    temperature=2,
    cutoff=Cutoff("good", 0.25),
    origin=Origin(learner="XGBClassifier", library="xgboost", version="3.2.0"),
)
SOFTMAX = Ensemble(
    _STUMPS,
    target=Target("size", classes=[1, 2, 3]),
    adds_to=[2, 0],
    scale=0.5,
    bias=[0.1, 0.2, 0.3],
    link="softmax",
)


CUT_OFF = Tree(
    Split(
        Groups("berth", [[None], []], 1), [Leaf("good", ClassStats([1, 9])), Leaf("bad", ClassStats([3, 7]))]
    ),
    [Feature("berth", "categorical", had_missing=True, had_unlisted=True)],
    Target("status", "classification", ["bad", "good"], weights="w"),
    cutoff=Cutoff("bad", 0.2, inclusive=True),
)
