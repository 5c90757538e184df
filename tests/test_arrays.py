import doctest

from treerules import arrays


def test_the_worked_example_runs():
    failed, attempted = doctest.testmod(arrays)
    assert attempted
    assert not failed
