"""What a CASE becomes, what is reported, and what is refused."""

import contextlib
import datetime as dt
import sqlite3
import sys
import warnings

import duckdb
import pytest

import treerules as tr
from treerules.importers.sql import sql_arms

pytest.importorskip("sqlglot")

GRADES = """CASE
  WHEN age < 25 AND income < 1000 THEN 'refuse'
  WHEN age < 20 AND income < 500 THEN 'never'
  WHEN age IS NULL THEN CASE WHEN age > 1 THEN 'nor this' ELSE 'ask' END
  ELSE 'accept'
END"""


def when(predicate):
    return f"CASE\n  WHEN {predicate} THEN 1 ELSE 0 END"


def test_unreachable_arms_are_reported_and_each_leaf_has_its_arm():
    with pytest.warns(
        tr.TreeRulesWarning, match=r"2 arms: line 3, column 3 \(WHEN age < 20.*line 4, column 30"
    ):
        tree = tr.from_sql(GRADES, "postgres")
    arms = sql_arms(GRADES, "postgres")
    assert arms["line"] == [2, 3, 4, 4, 5]
    assert [bool(ids) for ids in arms["rule_ids"]] == [True, False, False, True, True]
    answers = {rule: answer for ids, answer in zip(arms["rule_ids"], arms["answer"]) for rule in ids}
    assert answers == dict(enumerate((rule.prediction for rule in tr.rules(tree)), 1))
    assert "arm 1 (line 2) is rule 1; arm 2 (line 3) is unreachable" in tree.origin.notes


def test_a_missing_else_is_refused_only_if_a_row_needs_it():
    sql = "CASE WHEN x <= 1 THEN 'low' WHEN x > 1 THEN 'high' {} END"
    with pytest.raises(tr.TreeRulesError, match=r"line 1, column 1 .* no ELSE.* where x is missing"):
        tr.from_sql(sql.format(""), "sqlite")
    for whole in (sql.format("WHEN x IS NULL THEN 'none'"), f"COALESCE({sql.format('')}, 'none')"):
        assert tr.predict(tr.from_sql(whole, "sqlite"), {"x": [1, 2, None]}).tolist() == [
            "low",
            "high",
            "none",
        ]


@pytest.mark.parametrize(
    ("predicate", "kind", "levels"),
    [
        ("c IN (2, 1)", "categorical", (1, 2)),
        ("c = 1 OR c > 5", "numeric", ()),
        ("c", "categorical", (False, True)),
        ("c = '2024-01-01' OR c = 'never'", "categorical", ("2024-01-01", "never")),
        ("c >= '2024-01-01' AND c < DATE '2025-01-01'", "date", ()),
        ("c::date <= '2024-01-01'", "date", ()),
        ("c <= DATE '2024-01-01'", "timestamp", ()),
        ("c IS NULL", "categorical", ()),
    ],
)
def test_a_columns_type_follows_from_its_comparisons(predicate, kind, levels):
    [feature] = tr.from_sql(when(predicate), "postgres").features
    assert (feature.name, feature.kind, feature.levels) == ("c", kind, levels)


def test_like_gives_names_and_types():
    like = [tr.Feature("Day", "date"), tr.Feature("n", "categorical", (1, 2))]
    tree = tr.from_sql(when("DAY <= '2024-01-01' AND n IN (2, 2.5)"), "duckdb", like=like)
    assert tree.features == (like[0], tr.Feature("n", "categorical", (1.0, 2.0, 2.5)))
    assert tr.predict(tree, {"Day": [dt.date(2024, 1, 1)] * 2, "n": [2.5, 1]}).tolist() == [1, 0]
    with pytest.raises(tr.TreeRulesError, match="compared as text, but it holds numbers, as like says"):
        tr.from_sql(when("n = 'one'"), "duckdb", like=like)


def test_a_list_of_categories_is_one_split():
    arms = " ".join(f"WHEN 'v{number}' THEN {number / 2}" for number in range(50))
    tree = tr.from_sql(f"CASE code {arms} ELSE -1 END", "mysql")
    assert (tree.task, tree.depth, tree.n_leaves) == ("regression", 1, 51)


def test_the_column_that_the_arms_share_is_tested_first():
    arms = " ".join(f"WHEN score{number} > 5 AND product = 'p{number}' THEN 1" for number in range(30))
    assert tr.from_sql(f"CASE {arms} ELSE 0 END", "duckdb").n_leaves == 61


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        (when("a > 1 AND s LIKE 'a%'"), "line 2, column 18 .* s LIKE 'a%' cannot be read"),
        (when("upper(s) = 'A'"), "line 2, column 8 .* cannot be read"),
        (when("a + 1 > 2"), r"line 2, column 8 .* a \+ 1 cannot be read"),
        (when("a > 0.1 * 3"), "line 2, column 12 .* cannot be read"),
        (when("CAST(a AS INT) > 2"), "line 2.* cannot be read"),
        (when("s COLLATE NOCASE = 'a'"), "line 2, column 8 .* cannot be read"),
        (when("a IN (SELECT 1)"), "line 2, column 8 .* cannot be read"),
        (when("d > CURRENT_DATE"), "line 2.* cannot be read"),
        (when("a > b"), "line 2, column 8 .* compares two columns"),
        (when("s < 'm'"), "line 2, column 8 .* collation"),
        (when("d < '2024-02-30'"), "line 2, column 8 .* write a date as"),
        (when("a = 1 OR a = 'x'"), "line 2, column 17 .* compared as text"),
        (when("a > 1 IN (0)"), "line 2.* Add brackets"),
        (when("t.a > 1 AND u.a > 2"), "line 2, column 20 .* another table"),
        (when("a = 9007199254740993"), r"line 2, column 8 .* 2\*\*53"),
        (when("a >"), "line 2, column 12 .* not valid duckdb"),
        (when("a = 'open"), "line 2, column 12 .* not closed"),
        ("CASE WHEN a > 1 THEN a ELSE 0 END", "line 1, column 22 .* neither a constant nor a CASE"),
        ("CASE WHEN a > 1 THEN 'a' ELSE 0 END", "line 1, column 26 .* one type"),
        ("CASE WHEN a > 1 THEN NULL ELSE 0 END", "line 1, column 6 .* NULL where a > 1"),
        (f"SELECT {when('a > 1')} FROM t WHERE a > 0", "line 2.* could change the rows"),
        (f"SELECT {when('a > 1')} FROM (SELECT -a AS a FROM t)", "could change the rows or columns"),
        (f"SELECT b AS a, {when('a > 1')} FROM t", "also a name that the SELECT gives"),
        (f"SELECT {when('a')} AS p, {when('b')} AS q FROM t", "column=: 'p', 'q'"),
        ("CASE WHEN a THEN " * 300 + "1" + " END" * 300, "too deep"),
        ("DROP TABLE t", "neither a constant nor a CASE"),
        ("1; 2", "2 statements"),
        ("-- nothing", "0 statements"),
        (None, "must be text"),
    ],
    ids=lambda text: str(text)[:40],
)
def test_anything_else_is_refused(sql, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.from_sql(sql, "duckdb")


def test_arms_that_would_need_a_vast_tree_are_refused():
    arms = " ".join(f"WHEN a{number} > 0 AND b{number} > 0 THEN {number}" for number in range(40))
    with pytest.raises(tr.TreeRulesError, match="more than 10,080 leaves"):
        tr.from_sql(f"CASE {arms} ELSE -1 END", "sqlite")


def test_without_sqlglot_the_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "sqlglot", None)
    with pytest.raises(tr.TreeRulesError, match=r"treerules\[sqlglot\]"):
        tr.from_sql("1", "sqlite")


@pytest.mark.parametrize("operator", ["=", "<", "<=", ">", ">=", "<>"])
@pytest.mark.parametrize(
    "constant", ["'2024-05-31'", "date('2024-05-31')", "'2024-05-31 00:00:00'", "'2024-05-31 12:00:00'"]
)
@pytest.mark.parametrize("kind", ["date", "timestamp"])
def test_sqlite_compares_dates_as_text(operator, constant, kind):
    moments = [dt.datetime(2024, 5, day, hour) for day in (30, 31) for hour in (0, 12, 18)]
    values = [*moments, dt.datetime(2024, 6, 1)]
    values = [each.date() for each in values] if kind == "date" else values
    sql = f"CASE WHEN seen {operator} {constant} THEN 'yes' ELSE 'no' END"
    with contextlib.closing(sqlite3.connect(":memory:")) as database:
        query = f"SELECT {sql} FROM (SELECT ? AS seen)"
        expected = [database.execute(query, [str(each)]).fetchone()[0] for each in values]
    with warnings.catch_warnings(action="ignore"):  # of an arm that is never true
        tree = tr.from_sql(sql, "sqlite", like=[tr.Feature("seen", kind)])
    assert tr.predict(tree, {"seen": values}).tolist() == expected


def test_na_in_a_file_is_the_text_that_the_engine_reads(tmp_path):
    (path := tmp_path / "regions.csv").write_text("id,region\n1,NA\n2,EU\n3,\n")
    sql = "CASE WHEN region <> 'EU' THEN 'export' ELSE 'home' END"
    expected = [answer for (answer,) in duckdb.sql(f"SELECT {sql} FROM '{path}'").fetchall()]
    assert tr.predict(tr.from_sql(sql, "duckdb"), path).tolist() == expected == ["export", "home", "home"]


def test_a_category_that_looks_like_a_known_one_earns_a_warning():
    like = [tr.Feature("job", "categorical", ["fixed", "partime"])]
    with pytest.warns(tr.TreeRulesWarning, match="'Partime' is a different category from 'partime'"):
        tr.from_sql("CASE WHEN job = 'Partime' THEN 'refer' ELSE 'accept' END", "duckdb", like=like)
