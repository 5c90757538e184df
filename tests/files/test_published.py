"""Delimited files as people publish them."""

import csv
import io
import random

import pytest

import treerules as tr
from tests.files.helpers import every, feature_names, refusal, typed, warning
from treerules.files import opened
from treerules.files.formats import text
from treerules.files.types import converter


def test_several_different_words_are_no_stray(column):
    tickets = ["40112", "QX 771", "40388", "51220", "R/2 9034", "66001"]
    assert column(*tickets) == tickets
    with warning("'few' in line 5", "read as text", "na=['few']"):
        assert column("1", "2", "3", "few", "many") == ["1", "2", "3", "few", "many"]
    for strays in (["oops", "OOPS"], ["5 kg", "7 kg"], ["(5)", "(7)"], ["0.5", "few", "many"]):
        with refusal("among numbers"):
            column("1", "2", "3", *strays)


def test_categorical_tells_the_reader_that_a_column_is_text(saved):
    path = saved("rooms,code,y\n1,7,a\n2,7,a\n3+,8,b\n")
    tree = tr.fit(path, "y", tr.Cart(), categorical=["rooms", "code"])
    assert [feature.levels for feature in tree.features] == [("1", "2", "3+"), (7, 8)]
    assert tr.fit(path, "y", tr.Cart(), ordered={"rooms": ["1", "2", "3+"]}).features[0].kind == "ordered"


@pytest.mark.parametrize(
    ("cells", "numbers", "unit"),
    every(
        4,
        [
            (["7.25%", "13.5%", "NA", "9.1 %"], [7.25, 13.5, None, 9.1], "%"),
            (["$1216.68", "-$1,000.50", "$-3", ""], [1216.68, -1000.5, -3.0, None], "$"),
            (["1.234,5\xa0€", "7\xa0€"], [1234.5, 7.0], "€"),
            ([f"{number} kg" for number in range(11)], list(range(11)), "kg"),
        ],
    ),
)
def test_a_column_with_one_unit_gives_its_numbers(column, cells, numbers, unit):
    with warning("in line 2", f"unit {unit!r}", "text=['x']"):
        assert typed(column(*cells)) == typed(numbers)


@pytest.mark.slow
def test_units_that_are_categories_or_unclear(saved, column):
    for categories in (["$5", "€7"], ["flat", "5%", "7%"]):
        assert column(*categories) == categories
    with refusal("'1.2.3%' in line 3"):
        column("5%", "1.2.3%")
    with refusal("decimal='.'"):
        column("$1,216", "$2,000")
    tree = tr.fit({"x": [12, 60]}, ["short", "long"], tr.Cart())
    with warning("unit 'months'"):
        assert tr.predict(tree, saved("x\n60 months\n")).tolist() == ["long"]


def test_long_ids_keep_every_digit(saved, column):
    ids = [10**18 + 1, 10**18 + 2]
    assert typed(column(*ids, "NA")) == typed([*ids, None])
    assert column(2**63 + 1, 7) == [str(2**63 + 1), "7"]
    assert column(ids[0], 0.5) == [1e18, 0.5]
    assert tr.fit(saved(f"x,y\n1,{ids[0]}\n2,{ids[1]}\n"), "y", tr.Cart()).classes == tuple(ids)
    assert tr.read(saved(f'{{"x": {ids[0]}, "y": {10**22 + 1}}}\n', "t.jsonl")) == {
        "x": ids[:1],
        "y": [str(10**22 + 1)],
    }


@pytest.mark.parametrize(
    "cell", every(3, ["0001-01-01T00:00:00+01:00", "9999-12-31T23:30:00-01:00", "0000-01-01"])
)
def test_a_moment_outside_the_calendar_is_named(column, cell):
    with refusal(cell, "line 3", "years 1 to 9999"):
        column("2024-01-01", cell)


def test_a_file_with_no_header(saved):
    with warning("Line 1", "'34'", "header=False"):
        tr.read(saved("Ann,34,Paris\nBo,51,Rome\n"))
    path = saved("Title\n1,a,\n,b,\n")
    assert tr.read(path, header=False, skip=1) == {
        "column_1": [1, None],
        "column_2": ["a", "b"],
        "column_3": [None] * 2,
    }
    with refusal("line 1"):
        tr.read(path, header=False)
    tree = tr.fit({"n": [1, 2], "code": ["07", "08"]}, ["p", "q"], tr.Cart())
    assert tr.read(saved("1,08\n"), header=False, like=tree) == {"n": [1], "code": ["08"]}


@pytest.mark.parametrize(
    "content",
    every(
        2,
        [
            'town size n\n"New York" 1.5 3\nRome NA 20\n',
            'town size n\n"New York" 1.5 3\nRome  20\n',
            '      town  size   n \r\n"New York"   1.5   3\r\n\r\n      Rome\t  NA  20',
            "town      size   n\nNew York   1.5   3\nRome        NA  20\n",
        ],
    ),
)
def test_spaces_as_separator(saved, content):
    assert tr.read(saved(content), separator=" ") == {
        "town": ["New York", "Rome"],
        "size": [1.5, None],
        "n": [3, 20],
    }


def test_one_column_with_spaces(saved):
    path, names = saved("full name\nAnn Lee\nBo Li\n"), {"full name": ["Ann Lee", "Bo Li"]}
    with warning("separator=' '", "separator=','"):
        assert tr.read(path) == names
    assert tr.predict(tr.fit(names, ["a", "b"], tr.Cart()), path).tolist() == ["a", "b"]


def test_a_header_that_may_have_been_taken_for_a_title(saved):
    path = saved("city\nParis, France\nRome, Italy\n")
    with warning("Line 1", "'city'", "passed over", "skip=1"):
        assert tr.read(path) == tr.read(path, skip=1)


def test_what_r_writes(saved):
    path = saved('"","n","region","y"\n"1",NA,"NA","a"\n"2",1e-04,NA,"b"\n"3",2,"","b"\n"4",3,"EU","b"\n')
    assert tr.read(path) == {"n": [None, 1e-4, 2, 3], "region": ["NA", None, None, "EU"], "y": list("abbb")}
    assert tr.read(path, text="region")["region"] == ["NA", "NA", None, "EU"]
    assert tr.read(saved('"x"\n"a"\n\nNA\n"b"\n')) == {"x": ["a", None, None, "b"]}
    assert tr.read(saved('"region","y"\nNA,"a"\nEU,"b"\n'))["region"] == ["NA", "EU"]


@pytest.mark.parametrize(("spelled", "name"), every(2, [("", "column_1"), ("Unnamed: 0", "Unnamed: 0")]))
def test_a_saved_index_is_no_feature_but_keeps_its_name(saved, spelled, name):
    path = saved(f"{spelled},x,y\n0,1,a\n1,1,a\n2,2,b\n")
    older = tr.fit({name: [0, 1, 2]}, list("aab"), tr.Cart())
    for data in (path, tr.read(path)):
        assert feature_names(tr.fit(data, "y", tr.Cart())) == ["x"]
        assert feature_names(tr.fit(data, "y", tr.Cart(), ignore=[name])) == ["x"]
        assert tr.predict(older, data).tolist() == list("aab")
    assert tr.read(path)[name] == [0, 1, 2]


def test_line_breaks_in_quotes_are_kept_wherever_a_block_ends(saved, monkeypatch):
    monkeypatch.setattr(text, "HEAD_LINES", 3)
    monkeypatch.setattr(text, "_BLOCK", 7)
    draw = random.Random(0)
    rows = [
        ["a" + "".join(draw.choices(["\r\n", "\r", "\n", '"', " ", ",", "b"], k=6)) for _ in "xy"]
        for _ in range(200)
    ]
    content = io.StringIO()
    csv.writer(content).writerows([["x", "y"], *rows])
    found = tr.read(
        saved(content.getvalue() + '5" disk,z\r\n  \nlast,z\n'), text=["x", "y"], skip=0, separator=","
    )
    assert list(map(list, zip(*found.values()))) == [*rows, ['5" disk', "z"], ["last", "z"]]


def test_long_tables_and_short_ones_are_read_alike(saved, monkeypatch):
    columns = {
        "text": ["é", None, "Z", "a\0b", "é"],
        "none": [None] * 5,
        "flag": [True, None, False, True, True],
        "long": [123456, -7654321, None, 5, 5],
        "fine": [0.123456, 1234.5, 1.234, None, 1e-9],
    }
    columns = {name: [value for value in values for _ in range(7)] for name, values in columns.items()}
    lines = (",".join("" if cell is None else str(cell) for cell in row) for row in zip(*columns.values()))
    path, answers = saved("\n".join([",".join(columns), *lines])), [row / 2 for row in range(35)]
    expected = tr.fit(columns, answers, tr.Cart())
    assert (tr.read(path), tr.fit(path, answers, tr.Cart())) == (columns, expected)
    monkeypatch.setattr(opened, "_ROWS_WORTH_CODING", 7)
    monkeypatch.setattr(converter, "_BLOCK_CELLS", 0)
    assert (tr.read(path), tr.fit(path, answers, tr.Cart())) == (columns, expected)


def test_a_long_number_can_mean_missing(column):
    assert typed(column("1", "-9999.9", na="-9999.9")) == typed([1, None])


def test_progress(saved, capsys):
    assert tr.read(saved("x,y\n1,a\n"), progress=True) == {"x": [1], "y": ["a"]}
    out, err = capsys.readouterr()
    assert out == ""
    assert all(stage in err for stage in ("Reading", "Parsing", "Converting"))


def test_a_rule_table_reads_its_file_once(saved):
    tree = tr.fit({"x": [1, 2]}, ["a", "b"], tr.Cart())
    with warning("Left out an empty row") as warned:
        assert tr.rule_table(tree, saved("x,target\n1,a\n,\n2,b\n"))["support"] == [1, 1]
    assert len(warned) == 1
