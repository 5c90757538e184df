import pytest

import treerules as tr


@pytest.mark.parametrize(
    ("x", "y", "branches"),
    [
        ([1, 2, 8, 9, None, None], "aabbaa", ["x <= 5 or missing -> a", "x > 5 -> b"]),
        ([1, 2, 8, 9, None, None], "aabbbb", ["x <= 5 -> a", "x > 5 or missing -> b"]),
        ([1, 2, 3, None, None], "aaabb", ["x is not missing -> a", "x is missing -> b"]),
        (["red", "red", "blue"], "aab", ["x = blue -> b", "x = red or unlisted or missing -> a"]),
        (["a\nb", "missing"], "ab", ['x = "a\\nb" or unlisted or missing -> a', 'x = "missing" -> b']),
    ],
)
def test_each_branch_says_which_rows_take_it(x, y, branches):
    lines = str(tr.fit({"x": x}, list(y), tr.Cart())).splitlines()[1:]
    assert [line[3:].partition("  [")[0] for line in lines] == branches


def test_a_tree_prints_indented_with_its_thresholds_in_full():
    tree = tr.fit({"x": [0.001, 0.002, 0.003], "y": list("aba")}, "y", tr.Cart())
    assert tr.to_text(tree).splitlines() == [
        "y: classification, 3 leaves",
        "|- x <= 0.0015 -> a  [rule 1, 1 of 1]",
        "`- x > 0.0015 or missing",
        "   |- x <= 0.0025 or missing -> b  [rule 2, 1 of 1]",
        "   `- x > 0.0025 -> a  [rule 3, 1 of 1]",
    ]
    assert tr.to_text(tree, max_depth=1).endswith("or missing  [2 leaves hidden: rules 2 to 3]")


def test_what_follows_a_hidden_subtree_has_its_own_rule_and_figures():
    tree = tr.fit({"x": [1, 2, 3, 4, 5, 6, 7]}, list("abaaccc"), tr.Cart())
    cut, whole = (tr.to_text(tree, max_depth=depth, label="c").splitlines() for depth in (1, None))
    assert "3 leaves hidden: rules 1 to 3" in cut[1]
    assert cut[2] == whole[-2]


def test_a_single_leaf_has_no_condition():
    assert str(tr.fit({"x": [1, 1]}, [0.5, 2.5])).splitlines()[1] == "always -> 1.5  [rule 1, n=2, sd=1]"
