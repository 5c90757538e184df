"""An edit next to a derived column shows, although the column and its operands cannot be set apart."""

import re
import sqlite3

import numpy as np
import pandas as pd
import pytest

import treerules as tr

FORMULAS = {"ltv": "amount / price", "net": "income - costs"}


def loans(seed):
    random = np.random.default_rng(seed)
    rows = pd.DataFrame(
        random.uniform(200, 2000, (1500, 4)).round(), columns=["amount", "price", "income", "costs"]
    )
    risk = (
        (rows.amount / rows.price > 0.8) * 1.0
        + (rows.income - rows.costs < 100)
        + (rows.price > 900)
        + rows.amount / 999
    )
    return rows.assign(is_bad=risk + random.normal(size=len(rows)) > 2.5)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("learner", [tr.Cart(max_depth=4), tr.Scorecard(n_rules=4)], ids=["tree", "card"])
def test_each_moved_threshold_that_changes_a_real_row_is_caught(learner, seed):
    rows, connection = loans(seed), sqlite3.connect(":memory:")
    rows.to_sql("t", connection)
    model = tr.fit(rows, "is_bad", learner, derived=FORMULAS)
    sql = tr.to_sql(model, "sqlite")

    def answers(expression):
        return connection.execute(f"SELECT {expression} FROM t").fetchall()

    edits = [
        sql[: found.start(1)] + repr(float(found[1]) * factor) + sql[found.end(1) :]
        for found in re.finditer(r" (?:<=|>) (-?\d[\d.e+-]*)", sql)
        for factor in (0.95, 1.05)
    ]
    wrong = [each for each in edits if answers(each) != answers(sql)]
    assert tr.verify(model, connection, sql=sql)
    assert len(wrong) > 4
    assert not [each for each in wrong if tr.verify(model, connection, sql=each)]
