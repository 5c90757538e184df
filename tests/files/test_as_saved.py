"""Files as people save them give the right model, the same answers in SQL, or a message with the cure."""

import gzip
import io
import sqlite3

import duckdb
import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treerules as tr
from tests.files.helpers import refusal
from tests.support.shared import shared_path

SMALL = tr.Tree(tr.Split(tr.Threshold("x", 5, 0), [tr.Leaf("left"), tr.Leaf("right")]))


def in_duckdb(tree, path):
    return [answer for [answer] in duckdb.sql(f"SELECT {tr.to_sql(tree, 'duckdb')} FROM '{path}'").fetchall()]


@pytest.mark.parametrize("marker", ["NA", "N/A"])
def test_a_marker_is_missing_unless_the_model_knows_it(marker, tmp_path):
    def answers(*levels):
        test = tr.Groups("x", [[None], levels], 1)
        return tr.predict(tr.Tree(tr.Split(test, [tr.Leaf("gap"), tr.Leaf("other")])), path).tolist()

    (path := tmp_path / "rows.csv").write_text(f"x,z\n{marker},1\nb,1\nc,1\n")
    assert answers("a", "b") == ["gap", "other", "other"]
    assert answers("a", marker) == ["other"] * 3


@pytest.mark.filterwarnings("ignore:.*(without padding|may leak)")
def test_sql_knows_each_spelling_of_the_training_file(tmp_path):
    (path := tmp_path / "rows.csv").write_text("x,y\n" + "a,1\na ,1\nb,0\nb,0\nb,0\n" * 20)
    tree = tr.fit(path, "y")
    assert in_duckdb(tree, path) == tr.predict(tree, path).tolist() == [1, 1, 0, 0, 0] * 20


@pytest.mark.parametrize(("missing", "answer"), [(0, "left"), (1, "right")])
def test_sqlite_reads_an_empty_cell_as_missing(missing, answer):
    tree = tr.Tree(tr.Split(tr.Threshold("x", 5, missing), SMALL.root.children))
    connection = sqlite3.connect(":memory:")
    connection.executescript("CREATE TABLE t (x REAL); INSERT INTO t VALUES (''), (0), (7)")
    rows = connection.execute(f"SELECT {tr.to_sql(tree, 'sqlite')} FROM t").fetchall()
    assert rows == [(answer,), ("left",), ("right",)]
    assert tr.verify(tree, data=tr.SqlTable(connection, "t"))


def test_the_statistics_of_a_parquet_file_do_not_hide_nan(tmp_path):
    pq.write_table(pa.table({"x": [7.0, 8.0, np.nan]}), tmp_path / "t.parquet")
    assert in_duckdb(SMALL, tmp_path / "t.parquet") == ["right", "right", "left"]


def test_a_second_header_line_is_named_and_can_be_read():
    path = shared_path("data/raw/steak-risk-survey.csv")
    with refusal("ine 2", "header_lines=2"):
        tr.read(path)
    assert len(tr.read(path, header_lines=2)["Do you eat steak?"]) == 550


def test_lines_may_stop_giving_a_column_that_is_empty_throughout():
    assert len(tr.read(shared_path("data/raw/bikes.csv"), encoding="cp1252")["Berri 1"]) == 310


def test_a_column_that_stands_twice_is_read_once_if_it_agrees(tmp_path):
    (path := tmp_path / "rows.csv").write_text("a,b,a\n1,2,1\n3,4,3\n")
    assert {name: list(cells) for name, cells in tr.read(path).items()} == {"a": [1, 3], "b": [2, 4]}
    path.write_text("a,b,a\n1,2,1\n3,4,5\n")
    with refusal("'a'"):
        tr.read(path)


def test_a_key_twice_in_a_json_line_is_refused(tmp_path):
    (path := tmp_path / "rows.jsonl").write_text('{"a": 1}\n{"a": 1, "a": 2}\n')
    with refusal("'a'", "twice"):
        tr.read(path)


def test_one_huge_line_is_refused(tmp_path):
    with gzip.open(path := tmp_path / "rows.csv.gz", "wb", compresslevel=1) as file:
        file.writelines([b"a" * 2**20] * 64)
    with refusal("4,000,000"):
        tr.read(path)


def test_a_stray_cell_far_to_the_right_is_named(tmp_path):
    book = openpyxl.Workbook()
    for row in [["a", "b"], *[[1, 2]] * 500]:
        book.active.append(row)
    book.active["XFD5"] = "note"
    book.save(tmp_path / "rows.xlsx")
    with refusal("XFD5"):
        tr.read(tmp_path / "rows.xlsx")


@pytest.mark.parametrize(
    "call",
    [
        lambda: tr.fit({"day": np.array(["12000-01-01", "2000-01-01"], "M8[D]"), "y": ["a", "b"]}, "y"),
        lambda: tr.load("~nobody-at-all/m.json"),
        lambda: tr.load(io.StringIO()),
        lambda: tr.save(SMALL, "~nobody-at-all/m.json"),
    ],
)
def test_odd_arguments_get_our_own_error(call):
    with pytest.raises(tr.TreeRulesError):
        call()


@pytest.mark.filterwarnings("ignore:.*row id")
@pytest.mark.parametrize("learner", [None, tr.Cart(max_depth=3)], ids=repr)
@pytest.mark.parametrize(("name", "target"), [("auto", "mpg"), ("heart", "AHD"), ("telco", "Churn")])
def test_the_sql_of_a_published_file_runs_on_that_file(name, target, learner):
    path = shared_path(f"data/raw/{name}.csv")
    tree = tr.fit(path, target, learner)
    assert in_duckdb(tree, path) == tr.predict(tree, path).tolist()
