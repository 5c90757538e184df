import functools
import math
import operator

import pytest
from hypothesis import given
from hypothesis import strategies as st

import treerules as tr
from tests.support.grid import FEWER
from treerules.regions.conditions import branch_conditions, intersects, is_empty, is_everything

POINTS = (1.0, math.nextafter(1, 2), 2.0, 3.0)
NUMBERS = [
    *(-math.inf, math.inf, None),
    *(math.nextafter(point, toward) for point in POINTS for toward in (0, point, 9)),
]
WORDS = ["a", "b", "c", "unseen", None]


def conditions(tests):
    single = st.sampled_from([condition for test in tests for condition in branch_conditions(test)])
    return st.lists(single, min_size=1, max_size=3).map(lambda parts: functools.reduce(operator.and_, parts))


def groupings(values):
    return [tr.Groups("x", [values[:size], ()], 1) for size in range(len(values) + 1)] + [
        tr.Groups("x", [(value, None), ()], 1) for value in values
    ]


THRESHOLDS = [tr.Threshold("x", at, side) for at in (*POINTS, -math.inf, math.inf) for side in (0, 1)]


@pytest.mark.parametrize(
    ("tests", "values"),
    [
        (THRESHOLDS + groupings(POINTS), NUMBERS),
        (groupings(("a", "b", "c")), WORDS),
        (groupings((True, False)), [False, True, None]),
    ],
    ids=["numbers", "text", "booleans"],
)
@FEWER
@given(data=st.data())
def test_conditions_combine_as_the_sets_of_their_values(tests, values, data):
    def members(condition):
        return set(filter(condition.holds, values))

    one, other = data.draw(conditions(tests)), ~data.draw(conditions(tests))
    assert members(~one) == set(values) - members(one)
    assert members(one & other) == members(one) & members(other)
    assert members(one | other) == members(one) | members(other)
    assert intersects(one, other) == (not is_empty(one & other)) == bool(members(one & other))
    assert is_everything(one | other) == (members(one | other) == set(values))


def test_text_and_numbers_do_not_combine():
    [number, _], [text, _] = map(branch_conditions, (tr.Threshold("x", 1), tr.Groups("x", [("a",), ()], 1)))
    with pytest.raises(tr.TreeRulesError, match="two different types"):
        number & text
