import runpy

import duckdb
import pytest

import treerules as tr
from tests.support.shared import ROOT


@pytest.mark.slow
def test_a_credit_model_becomes_verified_sql_with_reasons_in_twelve_lines(capsys):
    script = ROOT / "examples" / "reasons_in_sql.py"
    made = runpy.run_path(str(script), run_name="__main__")
    assert len([line for line in script.read_text().splitlines()[1:] if line]) <= 12
    assert " 0 differ (duckdb)" in capsys.readouterr().out

    model, applicant = made["model"], made["X"][:1].assign(debt=9.0, arrears=7.0, income=0.1, tenure=0.1)
    [[decision, *reasons]] = duckdb.connect().register("X", applicant).execute(made["sql"]).fetchall()
    assert decision == "decline"
    assert set(reasons) == set(made["words"])
    assert reasons == [first for [first] in tr.reasons(model, applicant, groups=made["words"]).values()]
