import runpy
import sys
from collections import Counter

import pytest

import treerules as tr
from tests.support.shared import ROOT, shared_path, table


@pytest.fixture
def output_of(tmp_path, monkeypatch, capfd):
    def run(name):
        monkeypatch.setattr(sys, "argv", [name, str(tmp_path)])
        runpy.run_path(str(ROOT / "examples" / name), run_name="__main__")
        return capfd.readouterr().out

    return run


def test_the_quickstart_prints_rules_and_sql(output_of):
    tree, printed = tr.fit(*table("penguins")), output_of("quickstart.py")
    assert [
        part
        for part in (*tr.rules(tree, plain=True), tr.to_sql(tree, "postgres"))
        if str(part) not in printed
    ] == []


def test_the_standalone_predictor_runs_by_itself(output_of):
    assert output_of("standalone_predictor.py") == "Chinstrap by rule 2\n"


def test_the_query_counts_what_predict_answers(output_of):
    frame, target = table("penguins")
    counts = Counter(tr.predict(tr.fit(frame, target, tr.Cart(max_depth=2)), frame))
    assert "".join(f"{label} {counts[label]}\n" for label in sorted(counts)) in output_of("embed_in_sql.py")


@pytest.mark.slow
def test_lightgbm_becomes_verified_sql(output_of):
    assert output_of("lightgbm_to_sql.py").startswith("ok")


@pytest.mark.slow
def test_a_calibrated_pipeline_with_a_ratio_becomes_verified_sql_in_ten_lines(monkeypatch, capsys):
    script = ROOT / "examples" / "calibrated_to_sql.py"
    monkeypatch.setattr(sys, "argv", [str(script), str(shared_path("data/tables/credit_data.csv"))])
    made, printed = runpy.run_path(str(script), run_name="__main__"), capsys.readouterr().out
    lines = script.read_text().splitlines()[1:]
    assert len([line for line in lines if line and not line.startswith(("import ", "from "))]) <= 10
    assert (tr.predict(made["model"], made["X"]) == made["source"].predict(made["X"])).all()
    assert all(word in printed for word in ("probability_bad", "points", "ltv"))
    assert printed.count(" 0 differ") == 2


def test_the_loan_segments_keep_every_promise_in_twelve_lines(monkeypatch, capsys):
    script = ROOT / "examples" / "segment_loans.py"
    monkeypatch.setattr(sys, "argv", [str(script), str(shared_path("data/tables/credit_data.csv"))])
    made = runpy.run_path(str(script), run_name="__main__")
    tree, printed = made["tree"], capsys.readouterr().out
    assert len([line for line in script.read_text().splitlines()[1:] if line]) <= 12
    assert tree.root.test.feature == "Records"
    assert min(tr.rule_table(tree)["share"]) >= 0.03
    assert not any(tr.monotone_violations(tree, *each, label="bad") for each in made["risk"].items())
    assert all(word in printed for word in ("rate_low", "psi", "CASE", "0 differ"))
