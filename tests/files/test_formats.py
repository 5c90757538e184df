"""Parquet, workbooks and ARFF."""

import datetime as dt
import re
import sys
import zipfile
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treerules as tr
from tests.files.helpers import every, feature_names, refusal, typed, warning


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.parquet"


def test_a_frames_index_is_no_column(path):
    frame = pd.DataFrame({"id": [5, 6, 7, 9], "x": [1, None, 2, 3], "y": list("aabb")}).dropna()
    frame.to_parquet(path)
    assert tr.read(path) == frame.to_dict("list")
    assert tr.fit(path, "y", tr.Cart(), ignore=["__index_level_0__"]) == tr.fit(frame, "y", tr.Cart())
    frame.set_index("id").to_parquet(path)
    assert feature_names(tr.fit(path, "y", tr.Cart())) == ["x"]


@pytest.mark.parametrize(
    "write", [pd.DataFrame.to_parquet, lambda frame, to: pl.from_pandas(frame).write_parquet(to)]
)
@pytest.mark.parametrize("unit", every(2, ["ns", "us"]))
def test_durations_get_what_they_get_in_memory(path, write, unit):
    frame = pd.DataFrame({"n": [1, 2], "wait": pd.to_timedelta([1, 2], "s").as_unit(unit), "y": ["a", "b"]})
    write(frame, path)
    with pytest.raises(tr.TreeRulesError) as in_memory:
        tr.fit(frame, "y", tr.Cart())
    with refusal(str(in_memory.value)):
        tr.fit(path, "y", tr.Cart())
    assert feature_names(tr.fit(path, "y", tr.Cart(), ignore=["wait"])) == ["n"]


def test_nanoseconds_never_round_up(path):
    moments = pd.to_datetime(["2024-03-31 23:59:59.999999999", "1969-12-31 23:59:59.999999999", None])
    pd.DataFrame({"plain": moments, "zoned": moments.tz_localize("UTC")}).to_parquet(path)
    expected = moments.to_numpy().astype("datetime64[us]").tolist()
    assert tr.read(path) == {"plain": expected, "zoned": expected}


def test_a_date_outside_the_calendar_is_named(path):
    pq.write_table(pa.table({"day": pa.array([0, 3_000_000], pa.date32())}), path)
    with refusal("'day'", "row 2", "years 1 to 9999"):
        tr.read(path)


def test_names_and_long_ids_are_kept(path):
    columns = {
        "id": pa.array([2**63 + 1], pa.uint64()),
        "ID": [Decimal(10**18 + 1)],
        "z": pa.array([3], pa.uint64()),
    }
    pq.write_table(pa.table(columns), path)
    assert tr.read(path) == {"id": [str(2**63 + 1)], "ID": [10**18 + 1], "z": [3]}
    pq.write_table(pa.table({"nested": [{"a": [1], "b": 2}], "x": [1], "X": [2], "y": ["a"]}), path)
    assert feature_names(tr.fit(path, "y", tr.Cart(), ignore=["nested"])) == ["x", "X"]


def test_a_partitioned_folder(tmp_path):
    folder = tmp_path / "run=7" / "sales"
    columns = {"x": [1.5, 2.5, 3.5], "year": [2023, 2024, 2024], "town": ["New York", "Rome", None]}
    pq.write_to_dataset(pa.table(columns), folder, ["year", "town"])
    (folder / "_SUCCESS").touch()
    found = tr.read(folder)
    assert found == {name: columns[name] for name in found}
    assert sorted(found) == sorted(columns)
    (folder / "notes.txt").write_text("May")
    with refusal("notes.txt", "not a Parquet file"):
        tr.read(folder)


@pytest.fixture
def book(tmp_path):
    def save(**sheets):
        workbook = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = workbook.create_sheet(title)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


def test_a_workbook(book):
    columns = {
        "code": ["007", "two\nlines"],
        "n": [1, None],
        "size": [1.234, 2.345],
        "ok": [True, False],
        "day": [dt.date(2024, 2, 1), dt.date(2024, 1, 2)],
        "at": [dt.datetime(2024, 2, 1), dt.datetime(2024, 2, 1, 9, 30)],
    }
    rows = [[None, *row] for row in [columns, *zip(*columns.values())]]
    found = tr.read(book(Shops=[["Shops, May"], [], *rows, [None]]))
    assert {name: typed(values) for name, values in found.items()} == {
        name: typed(values) for name, values in columns.items()
    }


def test_numbers_that_a_sheet_holds_as_text(book):
    path = book(Shops=[["grams", "size"], ["3.200", 1.234], ["4.100", 40.9]])
    with refusal("'3.200' in row 2", "decimal=','"):
        tr.read(path)
    assert tr.read(path, decimal=",") == {"grams": [3200, 4100], "size": [1.234, 40.9]}


def test_a_formula_gives_its_saved_result(book, tmp_path):
    path = book(Shops=[["x", "twice"], [2, "=A2*2"]])
    with warning("No formula", "save it again"):
        assert tr.read(path) == {"x": [2], "twice": [None]}
    with zipfile.ZipFile(path) as fresh, zipfile.ZipFile(tmp_path / "saved.xlsx", "w") as worked_out:
        for name in fresh.namelist():
            worked_out.writestr(name, re.sub(rb"<v ?/>|<v></v>", b"<v>4</v>", fresh.read(name)))
    assert tr.read(tmp_path / "saved.xlsx") == {"x": [2], "twice": [4]}


def test_sheets_and_their_rows(book, saved):
    path = book(May=[["x", "y"], [1, "a"]], June=[["x", "y"], [1, "a\nb"], [], [2, "b"], ["#DIV/0!", "b"]])
    with warning("sheet 'May'", "not 'June'", "sheet='May'"):
        assert tr.read(path) == tr.read(path, sheet=1) == {"x": [1], "y": ["a"]}
    with refusal("'#DIV/0!' in row 5"):
        tr.read(path, sheet="June")
    with refusal("Did you mean 'June'?"):
        tr.read(path, sheet="Jun")
    with refusal("without sheet='May'"):
        tr.read(saved("x\n1\n"), sheet="May")
    with refusal("not a readable workbook"):
        tr.read(saved("x\n1\n", "t.xlsx"))


ARFF = """% A comment
@relation shops
@attribute 'home town' {Köln, 'New York', NA}
@attribute grade {1, 2}
@ATTRIBUTE size INTEGER
@attribute note string
@attribute opened date "yyyy-MM-dd"
@data
Köln, 1, 2.5, '12', 2024-03-09
% Another
'New York', 2, ?, ?, ?
NA, 2, 3, 13, 2024-03-10
"""


def test_arff(saved):
    assert tr.read(saved(ARFF.replace("\n", "\r\n"), "t.arff")) == {
        "home town": ["Köln", "New York", "NA"],
        "grade": ["1", "2", "2"],
        "size": [2.5, None, 3],
        "note": ["12", None, "13"],
        "opened": [dt.date(2024, 3, 9), None, dt.date(2024, 3, 10)],
    }
    sparse = "@relation r\n@attribute x real\n@attribute y {a, b}\n@data\n{1 b}\n{0 4}\n"
    assert tr.read(saved(sparse, "t.arff")) == {"x": [0, 4], "y": ["b", "a"]}
    with refusal("not valid ARFF", "line 12"):
        tr.read(saved(ARFF.replace("NA, 2", "Bonn, 2"), "t.arff"))


@pytest.mark.parametrize(("module", "extra"), [("openpyxl", "xlsx"), ("arff", "arff")])
def test_a_missing_extra_is_named(saved, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with refusal(f"pip install 'treerules[{extra}]'"):
        tr.read(saved("", f"t.{extra}"))
