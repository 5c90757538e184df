import csv
import datetime as dt
import gzip
import io
import json
import os
import re
import signal
import tempfile
import threading
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import treerules as tr
from tests.files.helpers import every, refusal, typed
from tests.support.shared import ROOT, shared_path, table
from treerules.files.workspace import Workspace

CLEAN = "town,size,count,kind\nKöln,1.5,3750,a\nRome,,20,b\nOslo,0.25,-7,a\n"
COLUMNS = {
    "town": ["Köln", "Rome", "Oslo"],
    "size": [1.5, None, 0.25],
    "count": [3750, 20, -7],
    "kind": ["a", "b", "a"],
}
GERMAN = CLEAN.replace(",", ";").replace(".", ",")


SAME_TABLE = {
    "clean": CLEAN,
    "byte order mark": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "blank lines": "\n" + CLEAN.replace("\n", "\n\n   \n"),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "decimal commas": GERMAN,
    "thousands points": GERMAN.replace("3750", "3.750"),
    "thousands commas": CLEAN.replace("3750", '"3,750"'),
    "thousands spaces": GERMAN.replace("3750", "3\xa0750"),
    "minus sign": CLEAN.replace("-", "\u2212"),
    "exponent": CLEAN.replace("0.25", "2.5E-01"),
    "all quoted": re.sub("[^,\n]+", r'"\g<0>"', CLEAN),
    "space after separator": CLEAN.replace(",", ", "),
    "padded header": CLEAN.replace("town,size", " town , size\xa0"),
    "last column empty": CLEAN.replace("\n", ",\n"),
    "separator after rows only": CLEAN.replace("a\n", "a,\n").replace("b\n", "b,\n"),
    "first column empty": re.sub("(?m)^(?=.)", ",", CLEAN),
    "title": "Towns of 2024\n\n" + CLEAN,
    "title from a spreadsheet": '"Towns, 2024",,,\n,,,\n' + CLEAN,
    "comments": "# Exported 1 May, 2024\n# Source: survey\n" + CLEAN,
    "separator line": "sep=;\n" + GERMAN,
}


@pytest.mark.parametrize("content", every(4, SAME_TABLE))
def test_ways_to_save_a_table(saved, content):
    found = tr.read(saved(content))
    assert found == COLUMNS
    assert typed(found["count"]) == typed(COLUMNS["count"])


UNCLEAR = {
    "empty": ("", "has no table"),
    "no header": ("Köln,1.5,3750,a\nRome,2,20,a\n", "Line 1", "looks like data", "header=False", "skip=0"),
    "two headers": ("Place,Measures,,\n" + CLEAN, "not a complete header", "skip=1"),
    "details above": ("Exported,today\nBy,me\n" + CLEAN, "not a complete header", "skip=2"),
    "repeated name": (CLEAN.replace("size", "town "), "'town' more than once"),
    "short row": (CLEAN + "\nBern,1\n", "4 columns", "line 6", "has 2"),
    "long row": (CLEAN + "Paris, Texas,1,2,a\n", "4 columns", "line 5", "has 5"),
    "open quote": (CLEAN.replace("Rome", '"Rome'), "quoted value in line 3"),
    "text after quote": (CLEAN.replace("Rome", '"Ro"me'), "quoted value in line 3"),
    "row of units": (CLEAN.replace("\n", "\n,km,,\n", 1), "'size' has 'km' in line 2"),
    "row of totals": (CLEAN + "Total,1.75,3763,\n", "Line 5", "totals"),
    "joined files": ("x,y\nu,a\nx,y\nv,b\n", "Line 3", "repeats the header"),
    "huge row": (CLEAN + "x" * 2_100_000 + ",1,2,a\n", "Line 5", "limit of 2,000,000 bytes"),
    "one without its unit": ("x,y\n5%,a\n7%,b\n0.08,b\n", "'0.08' in line 4", "unit '%'"),
    "spaces": ("x y z\nA1 6 b\nA2 48 c\n", "3 columns", "separator=' '"),
    "aligned": (" x   y\n 1  20\n10   2\n", "2 columns", "separator=' '"),
    "two separators": ("a;b,c\nd;e,f\n", "separator=','", "separator=';'"),
    "point or thousands": ("x;y\n1.234;a\n", "'1.234' in line 2", "decimal='.'"),
    "comma or thousands": ('x,y\n"1,234",a\n', "'1,234' in line 2", "decimal=','"),
    "both marks": ("x;y\n1,5;a\n2.5;a\n3,5;a\n", "'2.5' in line 3", "one way"),
    "not utf-8": (CLEAN.encode("cp1252"), "not UTF-8", "encoding="),
    "utf-16": (CLEAN.encode("utf-16"), "not UTF-8", "encoding='utf-16'"),
    "utf-16 without a mark": ("x,y\n1,2\n".encode("utf-16-le"), "not UTF-8"),
}


@pytest.mark.parametrize("case", every(4, UNCLEAR))
def test_an_unclear_file_names_its_cause(saved, case):
    with refusal(*case[1:]):
        tr.read(saved(case[0]))


@pytest.mark.slow
def test_options_settle_what_is_unclear(saved):
    assert tr.read(saved("Place,Measures,,\n" + CLEAN), skip=1) == COLUMNS
    assert tr.read(saved("400.5,401.5\n1,2\n"), skip=0) == {"400.5": [1], "401.5": [2]}
    assert tr.read(saved("a;b,c\nd;e,f\n"), separator=";") == {"a": ["d"], "b,c": ["e,f"]}
    assert tr.read(saved("x y\n1 2\n"), separator=" ") == {"x": [1], "y": [2]}
    assert tr.read(saved("x;y\n1.234;a\n"), decimal=".")["x"] == [1.234]
    assert tr.read(saved("x;y\n1.234;a\n"), decimal=",")["x"] == [1234]
    assert tr.read(saved("x,y\na,1\nTotal,2\n"), text="x")["x"] == ["a", "Total"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"encoding": "klingon"}, "no encoding 'klingon'"),
        ({"encoding": "hex"}, "no encoding 'hex'"),
        ({"separator": ";;"}, "one character"),
        ({"decimal": "'"}, "decimal cannot be"),
        ({"skip": -1}, "skip must be"),
        ({"skip": 9}, "no table below line 9"),
        ({"date_format": "dd/mm/yyyy"}, "such as '%d/%m/%Y'"),
        ({"date_format": "%Q"}, "codes of strptime"),
        ({"text": ["twon"]}, "Did you mean 'town'?"),
        ({"like": "model.json"}, "Expected a"),
    ],
)
def test_bad_options(saved, options, message):
    with refusal(message):
        tr.read(saved(CLEAN), **options)


@pytest.mark.slow
def test_unusual_headers(saved):
    assert tr.read(saved(",x\n0,a\n")) == {"x": ["a"]}
    assert tr.read(saved("0,1,y\n1,0,a\n")) == {"0": [1], "1": [0], "y": ["a"]}
    assert tr.read(saved('a,A,rowid,"b\n""c"\n1,2,3,4\n')) == {"a": [1], "A": [2], "rowid": [3], 'b\n"c': [4]}
    assert tr.read(saved("r,g,b\ty\nu,v,w\ta\n")) == {"r,g,b": ["u,v,w"], "y": ["a"]}
    assert tr.read(saved("x,y\n")) == {"x": [], "y": []}


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["gbk", "utf-16"])
def test_other_encodings(saved, encoding):
    original = ROOT / "examples/data/watermelon_3.csv"
    assert tr.read(saved(original.read_text("utf-8").encode(encoding)), encoding=encoding) == tr.read(
        original
    )


@pytest.mark.slow
def test_paths(saved, tmp_path):
    saved("x,y\nwrong,file\n", "t1.csv")
    assert tr.read(str(saved(CLEAN, "t[1].csv"))) == COLUMNS
    assert tr.read(saved(gzip.compress(CLEAN.encode()), "T.CSV.GZ")) == COLUMNS
    with refusal("Cannot read", "No such file"):
        tr.read(tmp_path / "absent.csv")
    with refusal("Cannot read", "directory"):
        tr.read(tmp_path)
    with refusal("Cannot read", "ended before"):
        tr.read(saved(gzip.compress(CLEAN.encode())[:-12], "cut.csv.gz"))
    with refusal(".xls file", "Use CSV"):
        tr.read(saved("", "book.xls"))


def test_no_temporary_file_stays(saved, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    tr.predict(tr.fit(saved(CLEAN), "kind", tr.Cart()), saved(CLEAN))
    with refusal("line 5"):
        tr.read(saved(CLEAN + "x\n"))
    assert list(scratch.iterdir()) == []


def test_ctrl_c_stops_a_query():
    workspace = Workspace("t.csv")
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    interrupt = threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT))
    interrupt.start()
    with pytest.raises(KeyboardInterrupt):
        workspace.run("SELECT sum(hash(i)) FROM range(10000000000000) AS numbers(i)")


@pytest.mark.parametrize(
    ("cells", "expected"),
    every(
        4,
        [
            (["NA", "None", "", "EU"], ["NA", "None", None, "EU"]),
            (["1", "NA", "n/a", "NULL", "?", "NaN", " "], [1, *[None] * 6]),
            (["007", "120", "NA"], ["007", "120", "NA"]),
            (["05", "1.5"], [5.0, 1.5]),
            (["yes", "no"], ["yes", "no"]),
            (["T", "F"], ["T", "F"]),
            (["true", "FALSE", "NA"], [True, False, None]),
            (["1", "-inf", "1e3", ".5", "+2"], [1.0, float("-inf"), 1000.0, 0.5, 2.0]),
            (["9007199254740993"], [2**53 + 1]),
            (["1" + "0" * 30], [1e30]),
            (["1,234.5", "1,000"], [1234.5, 1000.0]),
            (["1.234"], [1.234]),
            (["A", "B", "C", "1"], ["A", "B", "C", "1"]),
            (["36 months", "60 months"], ["36 months", "60 months"]),
            (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
            (["WD ", "New", " "], ["WD ", "New", None]),
        ],
    ),
    ids=repr,
)
def test_types(column, cells, expected):
    assert typed(column(*cells)) == typed(expected)


def test_a_stray_word_is_named_with_its_line(saved, column):
    with refusal("'x' has 'oops' in line 7", "na=['oops']", "text=['x']"):
        tr.read(saved('Title\nx,y\n1,"two\nlines"\n\n2,b\noops,c\n'))
    with refusal("'unknown' in line 2"):
        column(*["unknown"] * 9, "1", "2")
    with refusal("'1_000'"):
        column("1_000", "2")
    assert column("1", "2", "oops", "-999", na=["oops", -999]) == [1, 2, None, None]
    assert column("1", " 2", "3+", "", text=["x"]) == ["1", " 2", "3+", None]
    assert column("NA", "EU", na="NA") == [None, "EU"]


@pytest.mark.slow
def test_types_come_from_all_rows(saved):
    assert tr.read(saved("x,y\n" + "1,a\n" * 30_000 + "1.5,a\n"))["x"][-1] == 1.5
    with refusal("'oops' in line 30002"):
        tr.read(saved("x,y\n" + "1,a\n" * 30_000 + "oops,a\n"))


@pytest.mark.slow
def test_a_change_of_spelling_is_reported(column):
    with pytest.warns(tr.TreeRulesWarning, match="'Rome ' in line 3.*without padding"):
        assert column("Rome", "Rome ") == ["Rome", "Rome"]
    with pytest.warns(tr.TreeRulesWarning, match="accents joined"):
        assert column("Köln", "Ko\u0308ln") == ["Köln", "Köln"]
    with pytest.warns(tr.TreeRulesWarning, match="'ROME' in line 2.*different category from 'Rome'"):
        assert column("ROME", "Rome", "Rome") == ["ROME", "Rome", "Rome"]
    with pytest.warns(tr.TreeRulesWarning, match="different category from 'Köln'"):
        assert column("Köln", "Köln", "Köln\0") == ["Köln", "Köln", "Köln\0"]


@pytest.mark.parametrize(
    "spelling",
    every(
        10,
        [
            *("%Y-%m-%d", "%Y/%m/%d", "%Y年%m月%d日", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y"),
            *("%d %b %Y", "%d%b%Y", "%B %d, %Y", "%A, %B %d, %Y"),
        ],
    ),
)
def test_dates(column, spelling):
    moments = [dt.datetime(2024, 3, 9, 18, 15), dt.datetime(2023, 12, 25, 0, 0, 1)]
    days = [moment.date() for moment in moments]
    assert column(*(day.strftime(spelling) for day in days), "NA") == [*days, None]
    assert column(*(moment.strftime(spelling + " %H:%M:%S") for moment in moments)) == moments


@pytest.mark.slow
def test_unclear_dates(column):
    with refusal("'01/02/2024' in line 3", "date_format='%d/%m/%Y' or date_format='%m/%d/%Y'"):
        column("01/01/2024", "01/02/2024")
    for short in ("25/02/24", "25-02-24", "25FEB24"):
        with refusal("which part is the year"):
            column(short)
    for unknown in ("4. März 2024", "4 de marzo de 2024", "March 4th, 2024"):
        with refusal(unknown, "known spelling", "text=['x']"):
            column(unknown)
    with refusal("'2024-02-30' in line 3"):
        column("2024-02-28", "2024-02-30")
    with refusal("'soon' in line 4"):
        column("2024-02-27", "2024-02-28", "soon")
    with refusal("'02/25/2024' in line 3"):
        column("25/02/2024", "02/25/2024")
    assert column("01/02/24", date_format="%d/%m/%y") == [dt.date(2024, 2, 1)]
    assert column("1/2/2024 3:04 PM", date_format="%m/%d/%Y") == [dt.datetime(2024, 1, 2, 15, 4)]
    assert column("20240201", date_format="%Y%m%d") == [dt.date(2024, 2, 1)]
    assert column("2024-02-01", date_format="%d/%m/%Y") == [dt.date(2024, 2, 1)]


def test_time_zones_become_utc(column):
    assert column("2024-01-01T01:30:00+02:00", "2024-01-01T00:00:00.25Z") == [
        dt.datetime(2023, 12, 31, 23, 30),
        dt.datetime(2024, 1, 1, 0, 0, 0, 250_000),
    ]


@pytest.mark.slow
@settings(max_examples=30)
@given(
    st.lists(st.tuples(st.text("ab,;\"' \t\n\\#é", min_size=1), st.floats(allow_nan=False)), min_size=1),
    st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC).writerows([("t", "x"), *rows])
    path = tmp_path_factory.mktemp("files") / "table.csv"
    path.write_bytes(text.getvalue().encode())
    found = tr.read(path, separator=separator, decimal=".", skip=0, text=["t"])
    assert list(zip(found["t"], found["x"])) == rows


def test_every_format_gives_the_same_table(saved, tmp_path):
    columns = {
        "region": ["NA", "None", None, "EU"],
        "a/b~'c": [1, None, 3, 4],
        "code": ["007", "8", "9", "10"],
        "ok": [True, None, False, True],
        "day": [dt.date(2024, 1, day) for day in (1, 2, 3)] + [None],
        "y": [0.1, 0.2, 0.3, 0.4],
    }
    rows = pa.table(columns).to_pylist()
    text = io.StringIO()
    csv.writer(text).writerows([columns, *(row.values() for row in rows)])
    pq.write_table(pa.table(columns), tmp_path / "it's [1].parquet")
    lines = "".join(json.dumps(row, default=str) + "\n" for row in rows)
    for path in (saved(text.getvalue()), saved(lines, "t.jsonl"), tmp_path / "it's [1].parquet"):
        assert tr.read(path) == columns
        assert tr.fit(path, "y", tr.Cart()) == tr.fit(columns, "y", tr.Cart())


def test_parquet_types(saved, tmp_path):
    path = tmp_path / "t.parquet"
    noon = dt.datetime(2024, 1, 1, 12, tzinfo=dt.timezone(dt.timedelta(hours=2)))
    stored = {"money": [Decimal("0.1")], "at": [noon], "file_row_number": [5], "none": [None], "y": ["a"]}
    pq.write_table(pa.table(stored), path)
    assert tr.read(path) == stored | {"money": [0.1], "at": [dt.datetime(2024, 1, 1, 10)]}
    with refusal("without options"):
        tr.read(path, skip=1)
    pq.write_table(pa.table(stored | {"tags": [[1]]}), path)
    with refusal("'tags'", "ignore=['tags']"):
        tr.fit(path, "y")
    assert tr.fit(path, "y", ignore=["tags"]).n_leaves == 1
    with refusal("not a Parquet file"):
        tr.read(saved(CLEAN, "t.parquet"))


@pytest.mark.parametrize(
    ("content", "message"),
    every(
        3,
        [
            ('{"x": 1}\n\n{"x": \n{"x": 3}\n', "Line 3"),
            ('[{"x": 1}]\n', "not a complete JSON object"),
            ('{"x": 1, "y": 2}\n{"y": 2}\n', "has no key 'x'"),
            ('{"x": 1}\n{"x": "oops"}\n', "'oops' in line 2"),
            ('{"x": {"y": 1}}\n', "nested"),
            ("", "has no table"),
        ],
    ),
)
def test_bad_json_lines(saved, content, message):
    with refusal(message):
        tr.read(saved(content, "t.jsonl"))


def test_json_numbers_always_have_a_decimal_point(saved):
    assert tr.read(saved('{"x": 1.234}\n', "t.jsonl"), decimal=",") == {"x": [1.234]}


def test_json_text_stays_text(saved):
    for twin in ("Rome ", "ROME"):
        with pytest.warns(tr.TreeRulesWarning, match=f"'{twin}' in line 2.*different category from 'Rome'"):
            assert tr.read(saved(f'{{"x": "Rome"}}\n{{"x": "{twin}"}}\n', "t.jsonl")) == {"x": ["Rome", twin]}
    assert tr.read(saved('{"x": "1"}\n{"x": ""}\n{"x": " a"}\n', "t.jsonl")) == {"x": ["1", "", " a"]}
    with pytest.warns(tr.TreeRulesWarning, match="'1.5' in line 1.*number in quotes"):
        assert tr.read(saved('{"x": "1.5"}\n', "t.jsonl")) == {"x": ["1.5"]}


@pytest.mark.filterwarnings("ignore:.*row id")
@pytest.mark.parametrize("name", every(4, ["penguins", "watermelon_3", "credit_data", "ames"]))
def test_a_path_gives_the_tree_of_the_data_frame(name):
    frame, target = table(name)
    path = ROOT / f"examples/data/{name}.csv"
    path = path if path.exists() else shared_path(f"data/tables/{name}.csv")
    tree = tr.fit(path, target, tr.Cart(max_depth=4))
    assert tree == tr.fit(frame, target, tr.Cart(max_depth=4))
    assert tr.predict(tree, str(path)).tolist() == tr.predict(tree, frame).tolist()
    assert tr.score(tree, path) == tr.score(tree, frame)


def test_an_ignored_column_may_hold_anything(saved):
    path = saved("note,x,y\n1,1,a\n2,1,a\noops,2,b\n")
    assert tr.fit(path, "y", tr.Cart(), ignore=["note"]).n_leaves == 2


def test_the_tree_decides_how_columns_are_read(saved):
    codes = tr.fit({"x": ["007", "12", "true"], "y": ["1", "2", "x"]}, "y", tr.Cart())
    path = saved("x,y\n12,2\n")
    assert tr.predict(codes, path).tolist() == ["2"]
    assert tr.score(codes, path) == 1
    assert tr.read(path, like=codes) == {"x": ["12"], "y": ["2"]}

    numbers = tr.fit({"x": [1, 9], "y": ["a", "b"]}, "y", tr.Cart())
    assert tr.predict(numbers, saved("x,z\n007,1\n002,oops\nNA,2\n")).tolist() == ["b", "a", "a"]
    with refusal("'many' in line 2", "needs a number"):
        tr.predict(numbers, saved("x\nmany\n"))

    flags = tr.fit({"x": [True, False], "y": ["a", "b"]}, "y", tr.Cart())
    assert tr.predict(flags, saved("x\n0\n1\n")).tolist() == ["b", "a"]
    assert tr.predict(flags, saved("x\nFalse\nTRUE\n")).tolist() == ["b", "a"]

    days = tr.fit({"x": [dt.date(2024, 1, 1), dt.date(2024, 3, 1)], "y": ["a", "b"]}, "y", tr.Cart())
    assert tr.predict(days, saved("x\n25/01/2024\n01/03/2024\n")).tolist() == ["a", "b"]
    with refusal("'45360' in line 2", "not a date"):
        tr.predict(days, saved("x\n45360\n"))


def test_padding_that_the_tree_knows_is_kept(saved):
    tree = tr.fit({" x": ["a", "a ", "b "], "y": ["1", "2", "3"]}, "y", tr.Cart())
    with pytest.warns(tr.TreeRulesWarning, match="'b' in line 4.*read tidied"):
        assert tr.predict(tree, saved("x\na\na \nb\nb \n a\n")).tolist() == ["1", "2", "3", "3", "1"]


@pytest.mark.slow
def test_empty_rows_are_predicted_but_not_learned_from(saved):
    path = saved("x,y\n1,a\n,\n2,b\n , \n")
    with pytest.warns(tr.TreeRulesWarning, match="2 empty rows, the first in line 3"):
        tree = tr.fit(path, "y", tr.Cart())
    assert tree == tr.fit({"x": [1, 2], "y": ["a", "b"]}, "y", tr.Cart())
    with pytest.warns(tr.TreeRulesWarning, match="empty rows"):
        assert tr.score(tree, path) == 1
    with pytest.warns(tr.TreeRulesWarning, match="Kept 2 empty rows"):
        assert len(tr.predict(tree, path)) == 4
    with pytest.warns(tr.TreeRulesWarning, match="Line 3.*totals"):
        assert len(tr.predict(tree, saved("id,x\nk,1\nTotal,1\n"))) == 2
    pd.DataFrame({"x": [1, None, 2]}).to_csv(path, index=False)
    assert tr.predict(tree, path).tolist() == ["a", "a", "b"]
    assert tr.predict(tree, saved("x\n1\n\n2\n")).tolist() == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("cell", "answer", "message"), [("a ", "p", "read tidied"), ('""', "q", "read as missing")]
)
def test_a_cell_that_an_export_would_read_otherwise_earns_a_warning(saved, cell, answer, message):
    tree = tr.fit({"c": ["a", "", "b", "b", "b"]}, list("prqqq"), tr.Cart())
    with pytest.warns(tr.TreeRulesWarning, match=f"'c'.*line 2.*{message}"):
        assert tr.predict(tree, saved(f"c,i\n{cell},1\n")).tolist() == [answer]
