"""Derived columns, look-ups, calibrations, offsets and points give the model's answers in every export."""

import itertools
import math

import pytest

import treerules as tr
from tests.support.deployed import DERIVED, MODELS
from tests.support.languages import assert_clean, assert_exact, in_each_language, in_tables, language  # noqa: F401
from tests.support.sql import select
from treerules.model.outputs import outputs_of


@in_each_language(quick=["python"])
def test_in_each_language(language, tmp_path):  # noqa: F811
    for model in MODELS.values():
        assert_exact(model, language)
    with in_tables(language):
        assert_exact(DERIVED, language)
    assert_clean(language, MODELS.values(), tmp_path)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.slow
def test_on_each_engine(engine, name):
    model = MODELS[name]
    if name == "offset first" and type(engine).__name__ == "Hsqldb":  # which has no float32
        return
    outputs = [each.name for each in outputs_of(model)]
    sql = tr.to_select(model, engine.name, "loans", outputs=outputs)
    report = tr.verify(model, engine.connection, dialect=engine.name, sql=sql)
    assert report, str(report)


@pytest.mark.parametrize("name", MODELS)
def test_as_one_expression(name):
    report = tr.verify(MODELS[name], dialect="sqlite", sql=tr.to_sql(MODELS[name], "sqlite"))
    assert report, str(report)


def test_whole_number_columns_divide_as_floats(engine):
    model, numbers = MODELS["derived tree"], [None, -5, 0, 4, 5, 2**62]
    data = dict(zip(["loan", "price"], map(list, zip(*itertools.product(numbers, numbers)))))
    table = engine.load(data | {"n_": list(range(36))})
    found = select(engine, table, tr.to_sql(model, engine.name))

    def expected(loan, price):
        if loan is None or price is None or loan == price == 0:
            return -2.0
        return -0.5 if (loan / price if price else math.copysign(math.inf, loan)) <= 0.8 else 0.25

    assert list(found[0]) == list(map(expected, *data.values()))


@pytest.mark.parametrize("moved", ["0.8000000000000002", "0.7999999999999999"])
def test_probes_reach_both_sides_of_a_derived_threshold(moved):
    model = MODELS["derived tree"]
    assert not tr.verify(model, dialect="sqlite", sql=tr.to_sql(model, "sqlite").replace("0.8", moved))


def test_a_hand_written_ratio_of_whole_numbers_is_caught():
    sql = "CASE WHEN loan / price <= 0.8 THEN -0.5 WHEN loan / price > 0.8 THEN 0.25 ELSE -2.0 END"
    assert not tr.verify(MODELS["derived tree"], dialect="sqlite", sql=sql)


def test_a_missing_offset_gives_no_answer(engine):
    model, data = MODELS["offset last"], {"loan": [1.0], "price": [1.0], "start": [None], "n_": [0]}
    with pytest.raises(tr.TreeRulesError, match="offset 'start' is missing"):
        tr.predict(model, data)
    assert list(select(engine, engine.load(data), tr.to_sql(model, engine.name))[0]) == [None]
