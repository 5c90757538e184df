import ast
import datetime as dt
import operator
import pickle
import re

import attrs
import pytest
from hypothesis import given

import treerules as tr
from tests.support.grid import FEWER, grid, holds, small_trees

SIGNS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def read_literally(line, tree):
    """A printed rule as a test of rows and an answer, made without the package's conditions."""
    quoted = []

    def put_aside(match):
        quoted.append(ast.literal_eval(match[0]))
        return f"@{len(quoted) - 1}"

    def text(word):
        return quoted[int(word[1:])] if word.startswith("@") else word

    def value(word, example):
        if isinstance(example, str):
            return text(word)
        if isinstance(example, dt.date):
            return type(example).fromisoformat(word)
        return word == "True" if isinstance(example, bool) else float(word)

    def phrase_holds(phrase, row):
        if match := re.fullmatch("(.+) is (not )?missing", phrase):
            return (row[text(match[1])] is None) != bool(match[2])
        parts = re.split(" (<=|<|>=|>|=|!=|not in|in) ", phrase)
        cell = row[text(parts[-3])]
        if cell is None:
            return False
        if parts[-2] not in SIGNS:
            listed = [value(word, cell) for word in parts[-1].strip("()").split(", ")]
            return (cell in listed) == (parts[-2] in ("=", "in"))
        above = len(parts) == 3 or SIGNS[parts[1]](value(parts[0], cell), cell)
        return above and SIGNS[parts[-2]](cell, value(parts[-1], cell))

    def clause_holds(clause, row):
        phrases = (clause[1:-1] if clause.startswith("(") else clause).split(" or ")
        if phrases[-1] == "missing":
            name = re.split(" (?:<=|<|>=|>|=|!=|not in|in) ", phrases[0])[-2]
            phrases[-1] = f"{name} is missing"
        return clause != "never" and any(phrase_holds(phrase, row) for phrase in phrases)

    plain = re.sub(r'"(\\.|[^"\\])*"', put_aside, line)
    premise, answer = re.fullmatch(r"\d+: (?:if (.+) then|always) (.+?)(?:  \[.*])?", plain).groups()
    clauses = premise.split(" and ") if premise else []
    example = tree.classes[0] if tree.classes else 0.0
    return lambda row: all(clause_holds(clause, row) for clause in clauses), value(answer, example)


@FEWER
@given(small_trees())
def test_every_row_matches_its_own_rule_alone_and_the_printed_rules_say_the_same(tree):
    rows, rules = grid(tree), tr.rules(tree)
    printed = [read_literally(str(rule), tree) for rule in rules]
    for row, number, answer in zip(rows, tr.rule_id(tree, rows), tr.predict(tree, rows)):
        assert [(rule.id, rule.prediction) for rule in rules if holds(rule, row)] == [(number, answer)]
        assert [said for applies, said in printed if applies(row)] == [answer]


def test_conditions_on_one_feature_are_merged(loans):
    assert list(map(str, tr.rules(loans))) == [
        "1: if age <= 30 then no",
        "2: if 30 < age <= 45 and region in (north, east) then yes",
        "3: if 30 < age <= 45 and (region not in (north, east) or missing) then no",
        "4: if age > 45 or missing then yes",
    ]
    rule = tr.rules(loans)[1]
    assert list(map(str, rule.conditions)) == ["30 < age <= 45", "region in (north, east)"]
    assert [feature.name for feature in rule.features] == ["age", "region"]
    assert rule.path == (1, 0, 0)


@pytest.mark.parametrize(
    ("x", "y", "expected"),
    [
        ([1, 2, 3, None, None], "aaabb", ["if x is not missing then a", "if x is missing then b"]),
        ([1, 2, 3], "aaa", ["always a"]),
        (
            [0.001, 0.002, 0.003],
            "aba",
            ["if x <= 0.0015 then a", "if 0.0015 < x <= 0.0025 or missing then b", "if x > 0.0025 then a"],
        ),
    ],
)
def test_learned_rules_in_words(x, y, expected):
    tree = tr.fit({"x": x, "y": list(y)}, "y", tr.Cart())
    assert [str(rule)[3:].partition("  [")[0] for rule in tr.rules(tree)] == expected


@pytest.mark.parametrize("word", ["missing", "unlisted", "a or b", "3", ""])
def test_a_category_that_could_be_misread_is_quoted(word):
    tree = tr.Tree(tr.Split(tr.Groups("x", [(word,), ()], 1), map(tr.Leaf, "ab")))
    assert str(tr.rules(tree)[0]) == f'1: if x = "{word}" then a'


def test_figures_are_those_of_the_rules_rows(penguins):
    tree = tr.fit(penguins, "species", tr.Cart(max_depth=2, class_weight={"Chinstrap": 5}))
    for rule in tr.rules(tree):
        labels = penguins.species[tr.rule_id(tree, penguins) == rule.id]
        assert (rule.support, rule.mean) == (len(labels), None)
        assert rule.confidence == pytest.approx((labels == rule.prediction).mean())
    [rule] = tr.rules(tr.fit({"x": [0, 0], "y": [1.5, 4.5]}, "y", tr.Cart()))
    assert (rule.support, rule.mean, rule.spread, rule.confidence) == (2, 3, 1.5, None)


def test_a_rule_reads_a_row_as_prediction_does(penguins, penguin_tree):
    for position in (0, 3, 200):
        [number] = tr.rule_id(penguin_tree, penguins[position : position + 1])
        row = penguins.iloc[position]
        assert [rule.id for rule in tr.rules(penguin_tree) if rule.matches(row)] == [number]
    with pytest.raises(tr.TreeRulesError, match="no column 'flipper_length_mm'"):
        tr.rules(penguin_tree)[0].matches({"island": "Dream"})


def test_rules_are_values(penguin_tree):
    rules = tr.rules(penguin_tree)
    assert set(pickle.loads(pickle.dumps(rules))) == set(rules)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        rules[0].prediction = "Emperor"


def test_a_deep_tree_has_short_rules(chain):
    assert str(tr.rules(chain)[1400]) == "1401: if 1399.5 < x <= 1400.5 then 0"


def test_a_node_is_not_a_tree():
    with pytest.raises(tr.TreeRulesError, match="Wrap a node in Tree"):
        tr.rules(tr.Leaf("a"))
