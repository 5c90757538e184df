import datetime as dt
import math
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.support.generated import assert_python_agrees, module_of
from tests.support.shared import TABLES, table
from treerules.testing import rows, trees

FULL = tr.Cart(level_penalty=False)


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "penguins")) for name in TABLES]
)
def test_no_record_of_a_data_frame_differs(name):
    frame, target = table(name)
    tree = tr.fit(frame, target, FULL)
    module, records = module_of(tree), frame.to_dict("records")
    assert list(map(module["predict"], records)) == tr.predict(tree, frame).tolist()
    assert list(map(module["rule_id"], records)) == tr.rule_id(tree, frame).tolist()


@settings(max_examples=settings().max_examples // 5)
@given(trees(unreachable=st.booleans()), st.data())
def test_any_tree_agrees_at_its_edges_and_on_random_rows(tree, data):
    assert_python_agrees(tree)
    assert_python_agrees(tree, data.draw(st.lists(rows(tree), min_size=1, max_size=5)))


AWKWARD = ["x, y", "it's", 'say "hi"', "é", "a", "A", "a ", "", '"""', "{{ x }}", "\\", "\n"]


@pytest.mark.parametrize(
    ("x", "y", "new", "expected"),
    [
        ([1, 2, 8, 9, None, None], "aabbaa", [None], ["a"]),
        ([1, 2, 8, 9, None, None], "aabbbb", [None], ["b"]),
        ([1, 2, 3, None, None], "aaabb", [1e30, None], ["a", "b"]),
        (["red"] * 3 + ["blue"] * 2, "aaabb", ["green", None], ["a", "a"]),
        ([1, 2, 3], [30, 10, 20], [1, 2, 3], [30, 10, 20]),
        ([1, 2], "aa", [5], ["a"]),
        (AWKWARD, AWKWARD, AWKWARD, AWKWARD),
        (list(range(200)), [0, 1] * 100, [0, 77, 199], [0, 1, 1]),
    ],
)
def test_hard_cases_give_the_right_answer(x, y, new, expected):
    tree = tr.fit({"x": x}, list(y), FULL)
    assert repr(tr.predict(tree, {"x": new}).tolist()) == repr(expected)
    assert repr(list(map(module_of(tree)["predict"], [{"x": value} for value in new]))) == repr(expected)


def test_names_that_python_reserves_or_confuses_stay_apart():
    names = ["order", "class", "a:b,c", "a b c", "row", "float", "_number", "ﬁ", "fi", "1st", "", "decide"]
    data = {
        name: [int(row == at) for row in range(len(names))] for at, name in enumerate([*names[1:], names[0]])
    }
    assert_python_agrees(tr.fit(data, names, FULL), data)


def test_names_do_not_depend_on_the_host():
    code = (
        "import builtins; builtins.display = print; import treerules as tr;"
        "print(tr.to_python(tr.Tree(tr.Split(tr.Threshold('display', 1), [tr.Leaf(0), tr.Leaf(1)]))))"
    )
    assert "    display = " in subprocess.check_output([sys.executable, "-c", code], text=True)


@pytest.mark.parametrize("at", [0.1 + 0.2, 1 / 3, 5e-324, 2.0**53 + 2, -sys.float_info.max])
def test_a_threshold_is_right_to_its_last_digit(at):
    predict = module_of(tr.Tree(tr.Split(tr.Threshold("x", at), [tr.Leaf("low"), tr.Leaf("high")])))[
        "predict"
    ]
    assert [predict({"x": x}) for x in (at, math.nextafter(at, math.inf))] == ["low", "high"]


def test_missingness_alone_is_tested_without_infinity():
    source = tr.to_python(tr.fit({"x": [1, 2, 3, None, None]}, list("aaabb"), FULL))
    assert "isnan(x)" in source
    assert "inf" not in source


def test_groups_that_list_no_category_still_send_values_to_the_default():
    tree = tr.Tree(tr.Split(tr.Groups("x", [[None], []], 1), (tr.Leaf("missing"), tr.Leaf("present"))))
    assert tr.predict(tree, {"x": ["u", None]}).tolist() == ["present", "missing"]
    assert_python_agrees(tree)


def test_a_time_zone_is_read_as_predict_reads_it():
    tree = tr.Tree(tr.Split(tr.Threshold("t", dt.datetime(2024, 1, 1, 12)), (tr.Leaf("am"), tr.Leaf("pm"))))
    frame = pd.DataFrame({"t": pd.to_datetime(["2024-01-01 13:00+01:00", "2024-01-01 13:01+01:00", None])})
    answers = list(map(module_of(tree)["predict"], frame.to_dict("records")))
    assert answers == tr.predict(tree, frame).tolist() == ["am", "pm", "am"]


def test_a_bad_row_is_an_error_and_not_a_guess():
    predict = module_of(tr.fit({"x": [1, 2]}, ["a", "b"], FULL))["predict"]
    with pytest.raises(KeyError, match="no 'x'"):
        predict({})
    with pytest.raises(ValueError, match="'x' must be a number"):
        predict({"x": "1"})


def test_the_module_runs_without_site_packages(tmp_path):
    (tmp_path / "model.py").write_text(tr.to_python(tr.fit({"x": [1, 2]}, ["a", "b"], FULL)))
    code = "import model; print(model.predict({'x': 2}), model.predict_proba({'x': 2}))"
    assert (
        subprocess.check_output([sys.executable, "-S", "-c", code], cwd=tmp_path, text=True)
        == "b (0.0, 1.0)\n"
    )
