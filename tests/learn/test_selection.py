"""Each learner's split selection, called directly on histograms that are worked out by hand."""

import math

import numpy as np
import pytest

from treerules import Feature, Origin, Target
from treerules.learn import c45, cart, id3
from treerules.learn.plan import Summary
from treerules.learn.splits.coding import MISSING, Coding
from treerules.learn.splits.histogram import Histogram
from treerules.learn.splits.objective import Objective
from treerules.learn.splits.proposals import EVERY_BRANCH, Splits
from treerules.learn.splits.selector import Nodes
from treerules.model.criteria import ENTROPY, GINI

ROOT = Nodes(
    np.array([[5.0, 9.0]]), sizes=np.array([14]), weight=np.array([14.0]), tolerance=np.array([1e-9])
)
BITS, TWO_CLASS_GINI = Objective(ENTROPY, 2), Objective(GINI, 2)
OUTLOOK = {1: (0, 4), 2: (2, 3), 3: (3, 2)}  # Quinlan's weather: no and yes for overcast, rainy and sunny


def histogram(cells, objective):
    """Of one feature in one node, from each code's weight in two classes."""
    classes = np.array(list(cells.values()), float).T
    sums = np.vstack([classes.sum(0), classes[-objective.n_parts :]])
    zero = np.zeros(1, np.intp)
    return Histogram.of(zero, zero, zero, np.array(list(cells)), sums)


def test_cart_cuts_where_the_classes_part_and_learns_where_missing_goes():
    cells = histogram({MISSING: (0, 2), 1: (3, 0), 2: (1, 0), 5: (0, 2)}, TWO_CLASS_GINI)
    split = cart.best_cuts(cells, ROOT, cart.Search(TWO_CLASS_GINI))
    assert (split.low[0], split.high[0], split.missing[0]) == (2, 5, 1)
    assert split.gain[0] == pytest.approx(8 * 0.5)


def test_cart_sets_the_pure_level_apart():
    split = cart.best_groups(histogram(OUTLOOK, TWO_CLASS_GINI), ROOT, cart.Search(TWO_CLASS_GINI))
    assert split.goes_right.tolist() == [False, True, True]
    assert split.gain[0] == pytest.approx(2 * 5 * 9 / 14 - 10 * 0.5)


def test_id3_gives_quinlans_gain_and_sends_missing_to_the_heaviest_level():
    split = id3.branch_per_level(histogram(OUTLOOK, BITS), ROOT, BITS)
    assert split.gain[0] / 14 == pytest.approx(0.247, abs=5e-4)
    assert split.missing[0] == 1


def test_id3_cuts_among_the_rows_that_have_a_value():
    split = id3.best_cuts(histogram({MISSING: (5, 5), 1: (1, 0), 2: (0, 3)}, BITS), ROOT, BITS)
    assert (split.low[0], split.missing[0]) == (1, 1)
    assert split.gain[0] == pytest.approx(4 * 0.8113, abs=1e-3)


def test_c45_needs_two_full_branches():
    enough, too_few = (c45.branch_per_level(histogram(OUTLOOK, BITS), ROOT, BITS, least) for least in (5, 6))
    assert enough.gain[0] / enough.split_information[0] == pytest.approx(0.156, abs=5e-4)
    assert (enough.missing[0], too_few.gain[0]) == (EVERY_BRANCH, -math.inf)


def test_c45_charges_a_cut_for_the_others_that_were_tried():
    positions = np.arange(4)
    coding = Coding(Feature("x"), 4, positions.astype(float), positions, positions)
    cells = histogram({1: (2, 0), 2: (2, 0), 3: (0, 2), 4: (0, 2)}, BITS)
    assert c45.best_cuts(cells, ROOT, BITS, 2, (coding,)).gain[0] == pytest.approx(1 - math.log2(3) / 8)


def test_c45_passes_over_a_high_ratio_whose_gain_is_below_average():
    codings = tuple(Coding(Feature(name, "categorical", ["a", "b"]), 2) for name in "uvw")
    table = Summary(Target("y", "classification", (0, 1)), codings, np.array([50.0, 50.0]), Origin(rows=100))
    gains, information = np.array([0.1, 0.5, 0.45]), np.array([0.1, 1.5, 1.0])
    proposals = Splits.at(np.zeros(3, np.intp), np.arange(3), gains, split_information=information)
    assert c45.highest_gain_ratio(proposals, ROOT, table).feature.tolist() == [2]
