import datetime as dt
import itertools
import json
import re

import pytest
from hypothesis import given, settings

import treerules as tr
from tests.support.graphviz import drawn_lines, run_dot
from tests.support.grid import FEWER
from tests.support.shared import TABLES, table
from treerules import testing

AWKWARD = ["R&D <net>", 'pipe 3"', "dir\\new", "ends in \\", "\\N \\G \\l", "&lt;", "x, y", "{a|b}", "好　瓜"]


def drawn(data, target, learner=None, **options):
    return drawn_lines(tr.to_dot(tr.fit(data, target, learner or tr.Cart()), **options))


def fills(tree):
    return [bytes.fromhex(colour) for colour in re.findall(r'fillcolor="#(\w+)"', tr.to_dot(tree))]


@pytest.mark.parametrize("learner", [None, tr.Cart()], ids=["default", "unpruned"])
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.slow] * (name != "penguins")) for name in TABLES]
)
@pytest.mark.filterwarnings("ignore::treerules.TreeRulesWarning")
def test_graphviz_draws_every_node_of_a_real_tree(name, learner):
    tree = tr.fit(*table(name), learner)
    lines = drawn_lines(tr.to_dot(tree))
    assert sum("->" in name and bool(label) for name, label in lines.items()) == 2 * tree.n_leaves - 2
    rules = [label[-1] for label in lines.values() if label[-1].startswith("rule ")]
    assert sorted(rules) == sorted(f"rule {number + 1}" for number in range(tree.n_leaves))


def test_a_classification_node_shows_its_test_and_statistics():
    data, target = table("iris")
    lines = drawn(data.iloc[:, 2:], target, tr.Cart(max_depth=2))
    assert lines["tree"] == ["Species", "classes = [setosa, versicolor, virginica]"]
    assert lines["n0"] == ["Petal.Length", "gini = 0.6667", "samples = 150", "counts = [50, 50, 50]"]
    assert lines["n3"] == ["versicolor", "gini = 0.168", "samples = 54", "counts = [0, 49, 5]", "rule 2"]


def test_a_regression_node_shows_its_mean():
    lines = drawn({"x": [None, None, 1, 2, 8, 9]}, [1, 3, 2, 2, 10, 12], tr.Cart(criterion="squared_error"))
    assert lines["n0"] == ["x", "squared_error = 18.67", "samples = 6", "mean = 5"]
    assert drawn({"x": [1, 2]}, [0.5, 1500.5])["n0"][1] == "squared_error = 562500"


@pytest.mark.parametrize(
    ("x", "labels", "heading", "left", "right"),
    [
        ([1, 2, 8, 9, None, None], "aabbaa", "x", "<= 5 or missing", "> 5"),
        ([1, 2, 8, 9, None, None], "aabbbb", "x", "<= 5", "> 5 or missing"),
        ([1, 2, 3, None, None], "aaabb", "x", "is not missing", "is missing"),
        ([*"rrrbb"], "aaabb", "x", "b", "r or unlisted or missing"),
        ([*"rrrb", None], "aaabb", "x", "b or missing", "r or unlisted"),
        ([*"rrr", None], "aaab", "x", "missing", "r or unlisted"),
        (["missing", "unlisted"], "ab", "x", "“missing” or unlisted or missing", "“unlisted”"),
        ([False, True, True], "abb", "x", "False", "True or missing"),
        ([dt.date(2024, 1, 1), dt.date(2024, 1, 3)], "ab", "x", "<= 2024-01-02 or missing", "> 2024-01-02"),
    ],
)
def test_edges_show_where_missing_and_unseen_values_go(x, labels, heading, left, right):
    lines = drawn({"x": x}, list(labels))
    assert (lines["n0"][0], " ".join(lines["n0->n1"]), " ".join(lines["n0->n2"])) == (heading, left, right)


def test_a_multiway_split_names_every_level():
    lines = drawn(*table("weather_nominal"), tr.Id3(max_depth=1))
    assert [lines[f"n0->n{child}"][0] for child in (1, 2, 3)] == ["overcast", "rainy", "sunny"]


def test_a_long_list_of_categories_is_shortened_in_pictures_alone():
    ids = [f"id{number:03}" for number in range(200)]
    tree = tr.Tree(tr.Split(tr.Groups("id", [ids[:188], ids[188:]], 1), map(tr.Leaf, "ab")))

    def edge(child, **options):
        return " ".join(drawn_lines(tr.to_dot(tree, **options))[f"n0->n{child}"])

    assert edge(1) == ", ".join(ids[:12]) + " and 176 more"
    assert edge(2) == ", ".join(ids[188:]) + " or unlisted or missing"
    assert edge(2, max_categories=1) == "id188 and 11 more or unlisted or missing"
    assert edge(1, max_categories=None) == ", ".join(ids[:188])
    for whole in (str(tr.rules(tree)[0]), str(tree), tr.rule_table(tree)["conditions"][0]):
        assert ", ".join(ids[:188]) in whole
    with pytest.raises(tr.TreeRulesError, match="max_categories"):
        tr.to_dot(tree, max_categories=0)


def test_a_depth_limit_says_what_it_hid():
    lines = drawn({"x": range(5)}, list("ababa"), max_depth=1)
    assert set(lines) == {"tree", "n0", "n1", "n2", "n0->n1", "n0->n2"}
    assert lines["n2"][-1] == "4 leaves hidden: rules 2 to 5"
    with pytest.raises(tr.TreeRulesError, match="max_depth"):
        tr.to_dot(tr.Tree(tr.Leaf("a")), max_depth=-1)


def test_labels_are_never_class_positions():
    leaves = [label for label in drawn({"x": [1, 2, 3]}, [30, 10, 20]).values() if "rule" in label[-1]]
    assert [label[0] for label in sorted(leaves, key=lambda label: label[-1])] == ["30", "10", "20"]


def test_a_tree_of_one_leaf():
    assert drawn({"x": [1, 2]}, ["a", "a"])["n0"] == [
        "a",
        "gini = 0",
        "samples = 2",
        "counts = [2]",
        "rule 1",
    ]


@pytest.mark.parametrize("text", AWKWARD)
def test_text_is_shown_exactly(text):
    split = tr.Split(tr.Groups(text, [[text], ["z"]], 1), [tr.Leaf(text), tr.Leaf("z")])
    lines = drawn_lines(tr.to_dot(tr.Tree(split, target=text + "!")))
    assert (lines["tree"][0], lines["n0"][0], lines["n1"][0]) == (text + "!", text, text)
    assert lines["n0->n1"] == [f"“{text}”"]
    assert f"“{text}”" in lines["tree"][1]


@pytest.mark.parametrize(
    ("text", "shown"),
    [("", ["“”"]), ("a ", ["“a ”"]), ("a\nb", ["a", "b"]), ("a\0\x01\uffff", [r"a\x00\x01\uffff"])],
)
def test_text_that_cannot_be_seen_is_made_visible(text, shown):
    assert drawn_lines(tr.to_dot(tr.Tree(tr.Leaf(text))))["n0"] == [*shown, "rule 1"]


def test_very_long_text_is_kept_whole():
    text = '\\"&' * 7000
    lines = drawn({text: [text, "z"]}, [text, "z"])
    assert "".join(lines["n0"]).startswith(text)


def test_colour_follows_the_class_and_deepens_with_purity_or_value():
    even, pure_a, mostly_b = fills(tr.fit({"x": [1, 1, 2, 2, 2, 2]}, list("aaabbb"), tr.Cart()))
    assert even == b"\xff\xff\xff"
    assert pure_a[0] > pure_a[2]
    assert mostly_b[0] < mostly_b[2]
    assert sum(pure_a) < sum(mostly_b)
    middle, low, high = map(sum, fills(tr.fit({"x": [1, 2]}, [0.5, 9.5], tr.Cart())))
    assert high < middle < low


@pytest.mark.slow
def test_a_tree_of_depth_1499():
    lines = drawn({"x": range(1500)}, [x % 2 for x in range(1500)])
    assert sum("->" in name for name in lines) == 2998


def test_a_deep_tree_needs_no_recursion():
    node = tr.Leaf(0)
    for at in range(1500):
        node = tr.Split(tr.Threshold("x", at), [node, tr.Leaf(1)])
    assert tr.to_dot(tr.Tree(node)).count(" -> ") == str(tr.Tree(node)).count("- x") == 3000


def test_a_large_graph_keeps_its_boxes_apart_and_its_children_in_order():
    dot = tr.to_dot(tr.fit(*table("adult"), tr.C45(prune=False)))
    assert "layout=nop" in dot
    boxes = []
    for node in json.loads(run_dot(dot, "json0"))["objects"]:
        x, y = map(float, node["pos"].split(","))
        boxes.append((-y, int(node["name"][1:]), x, 36 * float(node["width"]), 36 * float(node["height"])))
    for (y, _, x, width, height), (next_y, _, next_x, next_width, next_height) in itertools.pairwise(
        sorted(boxes)
    ):
        assert x + width < next_x - next_width if y == next_y else y + height < next_y - next_height


@settings(max_examples=FEWER.max_examples // 2)
@given(testing.trees(unreachable=True))
def test_graphviz_draws_any_tree(tree):
    lines = drawn_lines(tr.to_dot(tree))
    assert all(lines.values())
    assert sum(label[-1].startswith("rule ") for label in lines.values()) == tree.n_leaves
