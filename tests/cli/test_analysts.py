"""What an analyst with a spreadsheet and no Python does."""

import csv
import io
import re
from pathlib import Path

import duckdb
import openpyxl
import pandas as pd
import pytest

import treerules as tr

SEXES = "fit penguins.csv --target sex --drop-missing-target --max-depth 2"


def sheet(path):
    return list(openpyxl.load_workbook(path).active.iter_rows())


def test_listings_are_plain_unless_asked_to_be_exact(run):
    fit = "fit iris.csv --target Species --max-depth 2 --folds 0"
    assert ("or missing" in run(fit).out, "or missing" in run(f"{fit} --exact").out) == (False, True)


def test_a_cut_off_reaches_the_model_and_its_score(run, mistake):
    out = run(f"{SEXES} --label male --cutoff 0.01 --metric recall -o m.json").out
    assert tr.load("m.json").cutoff == tr.Cutoff("male", 0.01, inclusive=True)
    assert float(re.search(r"Score: recall ([\d.]+)", out)[1]) > 0.98
    assert "--label" in mistake(f"{SEXES} --cutoff 0.2")


def test_a_share_is_held_out_and_its_figures_reach_the_page(run, mistake):
    out = run(f"{SEXES} --holdout 0.25 -o m.json --page review.html").out
    [line] = re.findall("Holdout: accuracy .*", out)
    assert "on 83 rows" in line
    assert tr.load("m.json").origin.rows == 333 - 83
    assert line in Path("review.html").read_text(encoding="utf-8")
    assert "share such as" in mistake(f"{SEXES} --holdout 25")


def test_a_holdout_file_gets_the_figures_that_score_gives(run):
    frame = pd.read_csv("penguins.csv")
    frame[::2].to_csv("train.csv", index=False)
    frame[1::2].to_csv("test.csv", index=False)
    out = run("fit train.csv --target species --holdout test.csv -o m.json").out
    accuracy = (tr.predict(tr.load("m.json"), frame[1::2]) == frame.species[1::2]).mean()
    assert f"Holdout: accuracy {accuracy:.4g}" in out
    scored = run("score m.json test.csv").out
    assert f"accuracy: {accuracy:.4g}" in scored
    assert "predicted Adelie" in scored


def test_a_derived_column(run):
    out = run(
        "fit penguins.csv --target species --max-depth 2 --derived 'shape=bill_length_mm / bill_depth_mm' "
        "-o m.json"
    ).out
    assert "shape = bill_length_mm / bill_depth_mm" in out
    assert "shape" not in run("predict m.json penguins.csv").out
    run("verify m.json --data penguins.csv")


def test_text_stays_text_in_a_workbook(run):
    Path("rows.csv").write_text("id,n,note,x\n007,3,=1+1,1\n12345678901234567890,4.5,#N/A,9\n")
    tr.save(tr.fit({"x": [1, 9]}, ["=A1", "@b"], tr.Cart()), "m.json")
    run("predict m.json rows.csv -o out.xlsx")
    _, first, second = sheet("out.xlsx")
    assert [cell.value for cell in first] == ["007", 3, "=1+1", 1, "=A1"]
    assert second[0].value == "12345678901234567890"
    assert "".join(cell.data_type for cell in (*first, *second)) == "snsns" * 2
    run("rules m.json -o rules.xlsx")
    header, rule, *_ = sheet("rules.xlsx")
    answer = dict(zip((cell.value for cell in header), rule))["prediction"]
    assert (answer.value, answer.data_type) == ("=A1", "s")


def test_what_no_sheet_can_hold_leaves_no_file(mistake):
    Path("rows.csv").write_text("note,x\na\x01b,1\n")
    tr.save(tr.fit({"x": [1, 9]}, ["a", "b"], tr.Cart()), "m.json")
    assert "control character" in mistake("predict m.json rows.csv -o out.xlsx")
    assert not Path("out.xlsx").exists()


def test_points_and_reasons_beside_each_row(run, mistake):
    run(f"{SEXES} -o m.json")
    model, out = tr.load("m.json"), run("predict m.json penguins.csv --points --reasons 2 --label male").out
    written = {name: list(cells) for name, *cells in zip(*csv.reader(io.StringIO(out)))}
    assert list(map(float, written["points"])) == pytest.approx(
        tr.points(tr.with_points(model, "male"), "penguins.csv")
    )
    assert written["reason_2"] == [
        each or "" for each in tr.reasons(model, "penguins.csv", label="male")["reason_2"]
    ]
    assert f"Reasons: {written['reason_1'][0]}" in run("explain m.json penguins.csv --row 1 --label male").out
    assert "--row" in mistake("explain m.json penguins.csv")


def test_a_scorecard(run):
    out = run(
        "fit penguins.csv --target sex --drop-missing-target --algorithm scorecard --n-rules 3 --folds 0 "
        "-o m.json"
    ).out
    assert str(tr.load("m.json")) in out
    assert "points" in run("rules m.json").out
    assert ",points" in run("predict m.json penguins.csv --points").out


def test_a_small_change_can_be_accepted(run, mistake):
    run("fit penguins.csv --target species --algorithm forest --n-trees 5 --folds 0 -o forest.json")
    share = (
        tr.predict(tr.load("forest.json"), "penguins.csv")
        != tr.predict(tr.load("model.json"), "penguins.csv")
    ).mean()
    run(f"diff model.json forest.json --data penguins.csv --max-share {share}")
    run(f"diff model.json forest.json --data penguins.csv --max-share {share - 1e-4}", code=1)
    assert "--data" in mistake("diff model.json forest.json")


def test_sql_files_are_imported_and_compared(run, mistake):
    run("export model.json --dialect duckdb -o model.sql")
    run("diff model.json model.sql --dialect duckdb")
    Path("rules.sql").write_text("CASE WHEN flipper_length_mm > 206 THEN 'Gentoo' ELSE 'Adelie' END")
    run("diff model.json rules.sql --dialect duckdb --data penguins.csv", code=1)
    assert "Gentoo" in run("import rules.sql --dialect duckdb --data penguins.csv --target-name species").out
    assert "--dialect" in mistake("import rules.sql")


def test_reasons_are_exported_and_verified(run):
    run(f"{SEXES} -o m.json")
    reasons = "--label male --top 2 --group 'Large=body_mass_g,bill_depth_mm'"
    run(f"export m.json --reasons {reasons} -o scorer.py")
    assert "Large" in Path("scorer.py").read_text(encoding="utf-8")
    assert run(f"verify m.json --file scorer.py {reasons}").out.startswith("ok")

    select = "--dialect duckdb --returns reasons --keep '*' --query \"FROM 'penguins.csv' WHERE sex <> 'NA'\""
    found = duckdb.sql(run(f"export m.json {select} {reasons}").out).df()
    assert list(found.columns[-3:]) == ["species", "reason_1", "reason_2"]
    assert "Large" in set(found["reason_1"])


@pytest.fixture
def loans(run):
    rows = [f"{at % 9},{at % 4},{'bad' if at % 9 > 5 or at % 7 == 0 else 'good'}" for at in range(90)]
    Path("loans.csv").write_text("\n".join(["debt,term,status", *rows]))
    run("fit loans.csv --target status --algorithm scorecard --label bad --cutoff 0.3 --folds 0 -o card.json")


@pytest.mark.usefixtures("loans")
def test_a_card_can_be_worked_out_from_each_listing(run, mistake):
    for line in ("export card.json --to text", "rules card.json", "rules card.json --data loans.csv"):
        out = run(line).out
        assert "The answer is bad from a total of" in out
        assert "a probability of 30%" in out
        assert not re.search(r" 0\.\d{4}", out)
    assert "push towards 'bad'" in run("predict card.json loans.csv --reasons 1").err
    assert "speak for 'bad'" in mistake("predict card.json loans.csv --points --label good")
    assert "is a scorecard" in mistake("export card.json --to dot")


@pytest.mark.usefixtures("loans")
def test_distill_makes_a_card(run, mistake):
    run("distill card.json loans.csv --algorithm scorecard --n-rules 1 --label bad -o small.json")
    assert list(tr.predict(tr.load("small.json"), {"debt": [8, 0], "term": [0, 0]})) == ["bad", "good"]
    assert len(tr.rules(tr.load("small.json"))) == 1
    assert "--algorithm scorecard" in mistake("distill card.json loans.csv --n-rules 1")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-o same.json --page ./same.json", "another output"),
        ("-o tree.xlsx", "as JSON"),
        ("--holdout penguins.csv", "does not learn from"),
    ],
)
def test_fit_refuses_files_that_would_mislead(mistake, flags, message):
    assert message in mistake(f"fit penguins.csv --target species {flags}")
    assert not Path("same.json").exists()


def test_a_holdout_file_takes_the_flags_that_suit_it(run):
    pd.read_csv("penguins.csv").to_excel("birds.xlsx", sheet_name="May", index=False)
    line = (
        "fit birds.xlsx --sheet May --target sex --drop-missing-target --max-depth 2 --holdout penguins.csv"
    )
    assert "on 333 rows" in run(f"{line} -o sex.json").out
    assert tr.fingerprint(tr.load("sex.json")) in tr.load("sex.json").origin.notes


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_workbook_of_predictions_loses_no_text(run, ending):
    rows = pd.DataFrame(
        {
            "x": range(24),
            "phone": [f"+4479000{at:02}" for at in range(24)],
            "fee": [f"${at}.50" for at in range(24)],
            "count": [at if at % 2 else "N/A" for at in range(24)],
            "version": ["1.10", "1.1"] * 12,
            "y": ["a"] * 12 + ["b"] * 12,
        }
    )
    (rows.to_csv if ending == "csv" else rows.to_excel)(f"in.{ending}", index=False)
    run(f"fit in.{ending} --target y --ignore version --max-depth 1 --folds 0 -o tree.json")
    run(f"predict tree.json in.{ending} -o out.xlsx")
    _, *written = openpyxl.load_workbook("out.xlsx").active.values
    assert [list(row[:-1]) for row in written] == rows.to_numpy().tolist()


def test_what_a_spreadsheet_changes_is_named(run):
    Path("codes.csv").write_text("branch,rate,y\n" + "007,5.5%,a\n010,25.5%,b\n" * 5)
    run("fit codes.csv --target y --text branch --max-depth 1 --folds 0 -o codes.json")
    book = openpyxl.Workbook()
    for row in (["branch", "rate"], [7, 0.055]):
        book.active.append(row)
    book.active["B2"].number_format = "0.0%"
    book.save("codes.xlsx")
    warnings = run("predict codes.json codes.xlsx").err
    assert "a different category from '007'" in warnings
    assert "25% is 0.25" in warnings


def test_hand_written_rules_need_no_answers_and_no_one_letter_case(run):
    for name in ("body_mass_g", "BODY_MASS_G"):
        Path(f"{name.isupper()}.sql").write_text(f"CASE WHEN {name} < 4000 THEN 'light' ELSE 'heavy' END")
    assert "agree" in run("diff False.sql True.sql --dialect duckdb").out
    n_light = (pd.read_csv("penguins.csv").body_mass_g < 4000).sum()
    assert f" {n_light} " in run("import False.sql --dialect duckdb --data penguins.csv").out
