import csv
import json
from pathlib import Path

import pytest

import treerules as tr
from tests.files.helpers import every
from tests.support.engines import on
from tests.support.shared import table


def cells_of(out):
    return [line.split() for line in out.splitlines()]


def test_rules_with_the_figures_of_training_or_of_new_rows(run):
    tr.save(tr.fit({"x": [1, 2, 8, 9], "y": ["01", "01", "2", "2"]}, "y", tr.Cart()), "t.json")
    assert cells_of(run("rules t.json").out)[2][:9] == ["2", "2", "50%", "100%", "2.00", "if", "x", ">", "5"]
    Path("new.csv").write_text("x,answer\n1,2\n7,2\n8,2\n9,2\n")
    header, first, second = cells_of(run("rules t.json --data new.csv --target answer --exact").out)
    assert header[5:7] == ["share_shift", "confidence_shift"]
    assert first[:7] == ["1", "1", "25%", "0%", "-", "-25%", "-100%"]
    assert second[:7] == ["2", "3", "75%", "100%", "1.00", "+25%", "0%"]
    assert cells_of(run("rules t.json --data new.csv").out)[0] == [
        "rule_id",
        "support",
        "share",
        "share_shift",
        "psi",
        "rule",
    ]


def test_rules_for_a_class_of_interest_in_plain_words(run):
    header, first, *_ = run("rules model.json --label Gentoo --plain").out.splitlines()
    assert {"rate", "rate_low", "rate_high", "capture"} <= set(header.split())
    assert first.split()[header.split().index("rate")] == "0%"
    assert "Unseen categories" in run("rules model.json --plain").out


def test_text_is_not_written_under_a_workbooks_name(mistake):
    assert "Use .xlsx" in mistake("rules model.json -o rules.xls")
    assert not Path("rules.xls").exists()


def test_rules_as_csv(run, model):
    run("rules model.json --data penguins.csv --label Gentoo -o rules.csv")
    with Path("rules.csv").open(newline="", encoding="utf-8") as file:
        written = {name: list(cells) for name, *cells in zip(*csv.reader(file))}
    expected = tr.rule_table(model, "penguins.csv", label="Gentoo")
    assert written == {name: list(map(str, values)) for name, values in expected.items()}
    tr.save(tr.fit({"x": [1, 2]}, ["=1+1", "b"], tr.Cart()), "t.json")
    _, out, err = run("rules t.json --to csv")
    assert ",'=1+1," in out
    assert "1 cell" in err
    assert ",=1+1," in run("rules t.json --to csv --raw").out


def test_recount(run, model):
    penguins = table("penguins")[0]
    penguins[::3].to_csv("new.csv", index=False)
    assert "Task" in run("recount model.json new.csv --relabel -o new.json").out
    assert tr.load("new.json") == tr.recount(model, penguins[::3], relabel=True)


def test_diff_for_a_pull_request(run, model):
    stump = tr.fit(table("penguins")[0], "species", tr.Cart(max_depth=1))
    tr.save(stump, "stump.json")
    run("diff model.json stump.json -o change.md", code=1)
    assert Path("change.md").read_text("utf-8") == tr.diff(model, stump).to_markdown()
    assert json.loads(run("diff model.json model.json --to json").out)["regions"] == []


def test_verify_checks_a_committed_file(run):
    run("verify model.json --language python")
    for name, flags in (("model.py", ""), ("view.sql", "--dialect sqlite")):
        run(f"export model.json -o {name} {flags and flags + ' --table t'}")
        run(f"verify model.json --file {name} {flags}")
        Path(name).write_text(Path(name).read_text("utf-8").replace("206.5", "206.6"), "utf-8")
        run(f"verify model.json --file {name} {flags}", code=1)


def test_diff(run, model):
    penguins, _ = table("penguins")
    stump = tr.fit(penguins, "species", tr.Cart(max_depth=1))
    tr.save(stump, "stump.json")
    assert "agree" in run("diff model.json model.json").out
    changed = (tr.predict(model, penguins) != tr.predict(stump, penguins)).sum()
    assert f"{changed} of 344 rows" in run("diff model.json stump.json --data penguins.csv", code=1).out
    run("diff model.json stump.json --on probability --tolerance 0.01", code=1)
    run("diff model.json stump.json --on probability --tolerance 1")


@pytest.mark.parametrize("flags", every(4, ["", "--data penguins.csv", "--url sqlite://", "--label Gentoo"]))
def test_verify_passes_a_fresh_export(run, flags):
    assert run(f"verify model.json {flags}").out


def test_verify_fails_an_edited_export(run):
    run("export model.json --dialect duckdb -o model.sql")
    run("verify model.json --sql model.sql --dialect duckdb")
    Path("model.sql").write_text(Path("model.sql").read_text().replace("206.5", "206.6"), "utf-8-sig")
    assert "flipper_length_mm" in run("verify model.json --sql model.sql --dialect duckdb", code=1).out


@on("postgres", "mysql")
def test_verify_on_a_server(run, engine):
    assert engine.name in run(f"verify model.json --url '{engine.url}' --data penguins.csv").out
    name = engine.load(table("penguins")[0].rename(columns={"island": "home"}))
    run(f"verify model.json --url '{engine.url}' --table {name} --column island=home --alias p")
