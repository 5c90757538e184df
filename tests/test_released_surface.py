"""A program written against a release keeps working: what its manual showed is still there."""

import json

import pytest

from tests.support.shared import ROOT
from tests.support.surface import surface

RELEASED = json.loads((ROOT / "tests" / "support" / "released_surface.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def current():
    return surface()


@pytest.mark.parametrize("name", RELEASED)
def test_a_released_name_takes_the_same_calls(name, current):
    released, now = RELEASED[name], current[name]
    assert set(released.get("members", ())) <= set(now.get("members", ()))
    if "parameters" not in released:  # the manual shows no call of it
        return
    before, after = released["parameters"], now["parameters"]
    for parameter, was in before.items():
        assert was["position"] in (None, after[parameter]["position"]), parameter
        assert was["default"] in (None, after[parameter]["default"]), parameter
    newly_required = [
        each for each in after if after[each]["required"] and not before.get(each, {}).get("required")
    ]
    assert not newly_required
