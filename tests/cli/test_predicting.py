import csv
import gzip
import io
import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import treerules as tr
from tests.files.helpers import every
from tests.support.shared import table
from treerules.files import opened


def rows_of(text, separator=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=separator))


def save_stump(low, high):
    tr.save(tr.Tree(tr.Split(tr.Threshold("x", 5, 0), (tr.Leaf(low), tr.Leaf(high)))), "stump.json")


@pytest.mark.parametrize("name", ["penguins.csv", "penguins.parquet"])
def test_answers_are_the_librarys_in_every_batch(run, model, monkeypatch, name):
    monkeypatch.setattr(opened, "BATCH_ROWS", 100)
    penguins, _ = table("penguins")
    penguins.to_parquet("penguins.parquet")
    _, out, err = run(f"predict model.json {name} --probabilities --rule-id")
    scored = pd.read_csv(
        io.StringIO(out), converters={f"probability_{each}": float for each in model.classes}
    )
    assert scored[penguins.columns].equals(penguins)
    assert scored["prediction"].tolist() == tr.predict(model, penguins).tolist()
    assert scored["rule_id"].tolist() == tr.rule_id(model, penguins).tolist()
    assert (
        scored.filter(like="probability_").to_numpy().tolist() == tr.predict_proba(model, penguins).tolist()
    )
    assert err == ""


@pytest.mark.slow
def test_rows_keep_their_order_across_row_groups(run):
    save_stump("a", "b")
    values = [number * 7 % 11 for number in range(2 * opened.BATCH_ROWS + 5)]
    Path("t.csv").write_text("id,x\n" + "".join(f"{at},{x}\n" for at, x in enumerate(values)))
    run("predict stump.json t.csv -o out.csv")
    expected = [f"{at},{x},{'ab'[x > 5]}" for at, x in enumerate(values)]
    assert Path("out.csv").read_text().splitlines()[1:] == expected


def test_cells_keep_their_spelling(run):
    save_stump("a", "b")
    text = ' id ,x,,note\n007,1.50,,"two\n \nlines"\n,,,\n1E3, 9 ,,"say ""hi"", #1"\nNA,NA,,01/02/03\n'
    Path("t.csv").write_text(text)
    _, out, err = run("predict stump.json t.csv")
    assert [row[:-1] for row in rows_of(out)] == rows_of(text)
    assert [row[-1] for row in rows_of(out)] == ["prediction", "a", "a", "b", "a"]
    assert "Kept an empty row, in line 5" in err


@pytest.mark.slow
def test_a_file_without_rows(run):
    save_stump(True, False)
    Path("t.csv").write_text("x\n")
    assert run("predict stump.json t.csv").out == "x,prediction\n"


@pytest.mark.parametrize("encoding", every(3, ["utf-8-sig", "utf-16", "cp1252"]))
def test_the_output_is_saved_as_the_input_was(run, encoding):
    save_stump(-0.5, 2.25)
    Path("t.csv").write_bytes("x;Ort\r\n1,5;Köln\r\n7;Bonn\r\n".encode(encoding))
    flag = "" if encoding == "utf-8-sig" else f"--encoding {encoding}"
    assert run(f"predict stump.json t.csv -o out.csv {flag}").err == ""
    assert Path("out.csv").read_bytes() == "x;Ort;prediction\n1,5;Köln;-0,5\n7;Bonn;2,25\n".encode(encoding)


def test_a_failure_leaves_the_old_output(mistake):
    save_stump("是", "否")
    Path("out.csv").write_text("old")
    Path("t.csv").write_text("x\n1\nlots\n")
    assert "'lots' in line 3" in mistake("predict stump.json t.csv -o out.csv")
    assert "'lots' in line 3" in mistake("predict stump.json t.csv")
    assert "has no '是'" in mistake("predict stump.json t.csv -o out.csv --na lots --encoding cp1252")
    assert Path("out.csv").read_text() == "old"


def test_an_error_in_a_later_batch_names_the_files_row(mistake, monkeypatch):
    monkeypatch.setattr(opened, "BATCH_ROWS", 2)
    save_stump("a", "b")
    pq.write_table(pa.table({"x": [None, None, None, "lots"]}), "t.parquet")
    assert "'lots' in row 4" in mistake("predict stump.json t.parquet")


def test_text_cannot_become_a_formula(run):
    save_stump("=1+1", "-3")
    formulas = ["=SUM(A1)", "+cmd|x", "-2+3", "@A1", " =A1", "\t1"]
    harmless = ["-1", "+1.5e-3", "-1,234.5", "-5%", "-inf", "-", "a=b"]
    with Path("t.csv").open("w", newline="") as file:
        rows = [(1, text) for text in formulas] + [(9, text) for text in harmless]
        csv.writer(file).writerows([("x", "=name"), *rows])
    _, out, err = run("predict stump.json t.csv")
    assert rows_of(out) == [
        ["x", "'=name", "prediction"],
        *(["1", f"'{text}", "'=1+1"] for text in formulas),
        *(["9", text, "-3"] for text in harmless),
    ]
    assert "13 cells" in err
    assert "--raw" in err
    _, out, err = run("predict stump.json t.csv --raw")
    assert [row[1] for row in rows_of(out)] == ["=name", *formulas, *harmless]
    assert rows_of(out)[1][2] == "=1+1"
    assert err == ""


@pytest.mark.slow
def test_other_formats(run):
    save_stump(10, 20)
    rows = [{"x": 1, "it's": "=a", "ok": True}, {"x": 9, "it's": None, "ok": False}]
    expected = [rows[0] | {"prediction": 10}, rows[1] | {"prediction": 20}]
    pq.write_table(pa.Table.from_pylist(rows), "t.parquet")
    Path("t.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    for name in ("t.parquet", "t.jsonl"):
        for output in ("out.parquet", "out.jsonl", "out.tsv.gz"):
            run(f"predict stump.json {name} -o {output}")
        assert pq.read_table("out.parquet").to_pylist() == expected
        assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == expected
        assert gzip.decompress(Path("out.tsv.gz").read_bytes()) == (
            b"x\tit's\tok\tprediction\n1\t'=a\ttrue\t10\n9\t\tfalse\t20\n"
        )


def test_typed_formats_get_the_types_of_the_trees_features(run):
    save_stump("a", "b")
    Path("t.csv").write_text("id;x\n12345678901234567891;1,5\n2;NA\n")
    expected = [
        {"id": "12345678901234567891", "x": 1.5, "prediction": "a"},
        {"id": "2", "x": None, "prediction": "a"},
    ]
    run("predict stump.json t.csv -o out.parquet")
    run("predict stump.json t.csv -o out.jsonl")
    assert pq.read_table("out.parquet").to_pylist() == expected
    assert list(map(json.loads, Path("out.jsonl").read_text().splitlines())) == expected


@pytest.mark.slow
def test_new_columns_never_hide_old_ones(run, mistake):
    run("predict model.json penguins.csv -o once.csv")
    assert "--prefix" in mistake("predict model.json once.csv")
    assert rows_of(run("predict model.json once.csv --prefix new_").out)[0][-2:] == [
        "prediction",
        "new_prediction",
    ]


def test_regression_has_no_probabilities(mistake):
    save_stump(0.5, 1.5)
    assert "regression" in mistake("predict stump.json penguins.csv --probabilities")


@pytest.mark.slow
def test_a_header_in_another_case_is_matched_unless_two_could_be_meant(run):
    save_stump("a", "b")
    Path("one.csv").write_text("id,X\n1,9\n")
    Path("both.csv").write_text("X,x\n9,1\n")
    assert run("predict stump.json one.csv")[1] == "id,X,prediction\n1,9,b\n"
    assert run("predict stump.json both.csv")[1] == "X,x,prediction\n9,1,a\n"


def test_a_line_break_in_a_class_cannot_split_the_header(run):
    tr.save(tr.fit({"x": [1, 9]}, ["a\r=1+1", "b\n=2"], tr.Cart()), "t.json")
    Path("t.csv").write_bytes(b'x,note\r\n1,"c\r\nd"\r\n')
    run("predict t.json t.csv --probabilities -o out.csv")
    assert rows_of(Path("out.csv").read_bytes().decode()) == [
        ["x", "note", "prediction", "probability_a\r=1+1", "probability_b\n=2"],
        ["1", "c\r\nd", "a\r=1+1", "1.0", "0.0"],
    ]


def test_json_lines_hold_only_json(run):
    save_stump("a", "b")
    nan, inf = float("nan"), float("inf")
    pq.write_table(pa.table({"x": [nan, -inf], "list": [[nan], [inf]], "t": ['"NaN', "NaN"]}), "t.parquet")
    run("predict stump.json t.parquet -o out.jsonl")
    lines = Path("out.jsonl").read_text().splitlines()
    assert [json.loads(line, parse_constant=pytest.fail) for line in lines] == [
        {"x": None, "list": [None], "t": '"NaN', "prediction": "a"},
        {"x": -inf, "list": [inf], "t": "NaN", "prediction": "a"},
    ]


@pytest.mark.parametrize("start", every(2, [10**18, 10**21]))
def test_long_ids_keep_every_digit_in_and_out(run, start):
    ids = [str(start + 1), str(start + 2)]
    Path("t.csv").write_text(f"x,y\n{ids[0]},{ids[0]}\n{start * 2 + 1},{ids[1]}\n")
    tr.save(tr.fit({"x": [start, 2 * start]}, tr.read("t.csv")["y"], tr.Cart()), "t.json")
    assert [row[-1] for row in rows_of(run("predict t.json t.csv").out)[1:]] == ids
    run("predict t.json t.csv -o out.parquet")
    assert list(map(str, pq.read_table("out.parquet").to_pylist()[0].values())) == [ids[0]] * 3


def test_what_r_wrote_is_written_back(run):
    save_stump("a", "b")
    Path("t.csv").write_text('"","x","t"\n"1",9,NA\n"2",NA,""\n')
    assert run("predict stump.json t.csv").out == ",x,t,prediction\n1,9,NA,b\n2,NA,,a\n"
