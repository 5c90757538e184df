"""Small models with each kind of input and step."""

import math

import treerules as tr
from treerules import Ensemble, Feature, Groups, Leaf, Offset, Split, Step, Threshold, Tree

STATUS, AMOUNT = tr.Target("status", classes=["bad", "good"]), tr.Target("amount", "regression")
FORMULAS = {
    "ltv": "loan / price",
    "gap": "max(loan - price, 2) * `a b`",
    "odd": "abs(price / (loan * 3)) - min(`a b`, 1 / price)",
    "deep": "(loan + 1 + price + 2) / price * -`a b`",
}


def steps_on(name, *cuts, default=0):
    """A tree whose leaves tell each range of the feature, and missing, apart."""
    node = Split(Threshold(name, math.inf, 1), [Leaf(0.25), Leaf(-2.0)])
    for number, cut in enumerate(reversed(cuts), 1):
        node = Split(Threshold(name, cut, 1), [Leaf(number / 2 * (-1) ** number), node])
    return Tree(node)


PLAIN = [steps_on("loan", -1.5, 3), steps_on("price", 0, 7.5)]
DERIVED = tr.with_derived(
    Ensemble([PLAIN[0], *(steps_on(name, -1e250, -0.3, 0, 0.8, 1e250) for name in FORMULAS)], target=AMOUNT),
    FORMULAS,
)
BY_HOME = Split(Groups("home", [["own"], ["rent", None], []], 2), [Leaf(2), Leaf(0), Leaf(1)])
LOOKED_UP = Ensemble(
    [steps_on("risk", 0.5, 1.5, 2.5), PLAIN[0]],
    [
        Feature("home", "categorical", ["own", "rent", "other"]),
        Feature("loan"),
        Feature("risk", lookup=Split(Threshold("loan", 2, 1), [BY_HOME, Leaf(3)])),
    ],
    AMOUNT,
)
_BY_RISK = Split(Threshold("risk", 1.5, 1), [steps_on("price", 0).root, steps_on("rate", 0.5).root])
TEAMED = Ensemble(  # three inputs that stand for home, on one path
    [
        Tree(Split(Threshold("share", 0.5, 1), [steps_on("rate", 0.5, 1.5).root, _BY_RISK])),
        steps_on("loan", 3),
    ],
    [
        *LOOKED_UP.features[:2],
        Feature("price"),
        Feature("risk", lookup=LOOKED_UP.features[2].lookup, stands_for="home"),
        Feature("rate", lookup=BY_HOME),
        Feature("share", lookup=Split(Threshold("price", 1, 1), [Leaf(1), BY_HOME]), stands_for="home"),
    ],
    AMOUNT,
)
_BY_LTV = Split(Threshold("ltv", 0.8, 1), [BY_HOME, Split(Threshold("ltv", 3, 0), [Leaf(3), Leaf(0)])])
LOOKED_UP_BY_RATIO = tr.with_derived(  # which no tree tests itself
    Ensemble(
        [steps_on("risk", 0.5, 1.5, 2.5), steps_on("price", 2)],
        [Feature("risk", lookup=_BY_LTV), LOOKED_UP.features[0], Feature("ltv"), Feature("price")],
        AMOUNT,
    ),
    {"ltv": FORMULAS["ltv"]},
)
MASKED = Ensemble(
    PLAIN, [Feature("loan", missing_between=[(-math.inf, -2), (9, 9)]), Feature("price")], AMOUNT
)
ISOTONIC = [Step("interpolate", [0.1, 0.0, 0.3, 0.25, 0.4, 0.25, 0.45, 0.5, 0.6, 0.5, 0.7, 1.0])]
PLATT = [Step("logit", [1e-12]), Step("multiply", [-1.3]), Step("add", [0.2]), Step("sigmoid")]
FOLDS = Ensemble(PLAIN, target=STATUS, link="sigmoid", after_link=[ISOTONIC, PLATT])
WITH_OFFSET = [Feature("loan"), Feature("price"), Feature("start")]
MODELS = {
    "derived": DERIVED,
    "derived tree": tr.with_derived(steps_on("ltv", 0.8), {"ltv": FORMULAS["ltv"]}),
    "looked up": LOOKED_UP,
    "looked-up tree": LOOKED_UP.trees[0],
    "look-ups of one column": TEAMED,
    "looked up by a ratio": LOOKED_UP_BY_RATIO,
    "masked": MASKED,
    "calibrated": tr.with_points(
        tr.with_cutoff(Ensemble(PLAIN, target=STATUS, link="sigmoid", after_link=[PLATT]), "bad", 0.3), "good"
    ),
    "folds": tr.with_points(FOLDS, "good"),
    "folds with a cut-off": tr.with_cutoff(FOLDS, "bad", 0.35),
    "transformed": Ensemble(
        PLAIN, target=AMOUNT, after_link=[[Step("exp"), Step("add", [-1]), Step("square")]]
    ),
    "offset first": Ensemble(
        PLAIN, WITH_OFFSET, STATUS, link="sigmoid", precision="float32", offset=Offset("start", True)
    ),
    "offset last": Ensemble(PLAIN, WITH_OFFSET, AMOUNT, link="exp", start=[0.1], offset=Offset("start")),
    "tree with points": tr.with_points(
        Tree(
            Split(
                Threshold("loan", 1),
                [Leaf("bad", tr.ClassStats([3, 1])), Leaf("good", tr.ClassStats([0, 5]))],
            )
        ),
        "good",
    ),
}
