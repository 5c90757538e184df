"""Dialects with no engine here are read back by sqlglot, an independent parser."""

import datetime as dt
import math

import pytest
import sqlglot
from hypothesis import given, settings
from hypothesis import strategies as st
from sqlglot import exp

import treerules as tr
from tests.support.engines import EVERY
from tests.support.sql import HOSTILE, balanced, chain, spelling_tree, stump
from treerules import testing
from treerules.export.sql.dialects import DIALECTS

READERS = {
    "bigquery": "bigquery",
    "snowflake": "snowflake",
    "sqlserver": "tsql",
}
BIGQUERY_NAMES = [word for word in HOSTILE if DIALECTS["bigquery"].fit_for_column(word) == word]
documented = pytest.mark.parametrize("dialect", READERS)


def parsed(sql, dialect):
    [statement] = sqlglot.parse(sql, read=READERS[dialect])
    return statement


def nesting(statement):
    def depth(node):
        count = 0
        while node := node.find_ancestor(exp.Case):
            count += 1
        return count + 1

    return max(map(depth, statement.find_all(exp.Case)))


def test_each_dialect_is_run_or_parsed():
    assert set(DIALECTS) == {*EVERY, *READERS}


@settings(max_examples=settings().max_examples // 10)
@given(
    testing.trees(
        numbers=st.floats(allow_nan=False, allow_subnormal=False), names=BIGQUERY_NAMES, max_leaves=6
    )
)
def test_generated_trees_parse(tree):
    names = {each.name for each in tree.features}
    for dialect in READERS:
        view = parsed(
            tr.to_select(tree, dialect, ("shop", "loans"), outputs=["prediction", "rule_id"], view="v"),
            dialect,
        )
        assert view.expression.named_selects == ["prediction", "rule_id"]
        assert {column.name for column in view.find_all(exp.Column)} <= names
        for rule in tr.rules(tree):
            query = parsed(f"SELECT 1 FROM t WHERE {tr.to_where(rule, dialect)}", dialect)
            assert {each.name for each in query.find_all(exp.Column)} == {each.name for each in rule.features}


@documented
def test_names_and_labels_are_read_back_whole(dialect):
    for word in filter(str.isprintable, BIGQUERY_NAMES if dialect == "bigquery" else HOSTILE):
        case = parsed("SELECT " + tr.to_sql(spelling_tree(word, [word]), dialect), dialect).find(exp.Case)
        assert {column.name for column in case.find_all(exp.Column)} == {word}
        assert case.args["ifs"][0].args["true"].name == word


@documented
def test_a_chain_of_depth_500_does_not_nest(dialect):
    assert nesting(parsed("SELECT " + tr.to_sql(chain("x", range(500)), dialect), dialect)) == 1


@pytest.mark.slow
def test_sqlserver_stays_within_ten_levels_of_case():
    assert nesting(parsed("SELECT " + tr.to_sql(balanced(11), "sqlserver"), "sqlserver")) == 10


@documented
@pytest.mark.parametrize("cut", [0.1 + 0.2, 1 / 3, -1e22 / 7, 2.0**-1022, math.nextafter(1, 0), 2.0**53 + 2])
def test_thresholds_keep_every_digit(dialect, cut):
    statement = parsed("SELECT " + tr.to_sql(stump(tr.Threshold("x", cut, 1)), dialect), dialect)
    bound = statement.find(exp.LTE).expression
    assert float(bound.find(exp.Literal).name) * (-1 if bound.find(exp.Neg) else 1) == cut


@documented
@pytest.mark.parametrize("cut", [dt.date(2024, 2, 29), dt.datetime(2024, 2, 29, 1, 2, 3, 4)])
def test_moments_keep_every_digit(dialect, cut):
    statement = parsed("SELECT " + tr.to_sql(stump(tr.Threshold("x", cut, 1)), dialect), dialect)
    assert type(cut).fromisoformat(statement.find(exp.LTE).expression.find(exp.Literal).name) == cut


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_split_on_missingness_prints_no_infinity(dialect):
    sql = tr.to_sql(stump(tr.Threshold("x", math.inf, 1)), dialect)
    assert "NULL" in sql
    assert "inf" not in sql.lower()
