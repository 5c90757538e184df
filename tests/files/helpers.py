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
