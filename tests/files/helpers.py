import re

import pytest

import treerules as tr


def refusal(*parts):
    return pytest.raises(tr.TreeRulesError, match=".*".join(map(re.escape, parts)))


def warning(*parts):
    return pytest.warns(tr.TreeRulesWarning, match=".*".join(map(re.escape, parts)))


def typed(values):
    return [(type(value), value) for value in values]


def feature_names(tree):
    return [feature.name for feature in tree.features]


def every(nth, cases):
    """Each case opens a DuckDB, so the quick run takes only every nth of a matrix."""
    named = cases.items() if isinstance(cases, dict) else ((None, case) for case in cases)
    return [
        pytest.param(
            *(case if type(case) is tuple and name is None else [case]),
            id=name,
            marks=[pytest.mark.slow] * bool(at % nth),
        )
        for at, (name, case) in enumerate(named)
    ]
