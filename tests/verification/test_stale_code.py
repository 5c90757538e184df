"""Code and SQL that are not the model's never pass, however small the difference."""

import datetime as dt
import math
import shutil

import attrs
import pytest

import treerules as tr
from tests.model.samples import BOOSTED, STEERED
from tests.support.engines import on
from tests.support.languages import FILES, PROGRAMS, need
from tests.support.shared import table
from treerules.model.traversal import cut_at
from treerules.model.tree import outline
from treerules.verification.code.toolchains import TOOLCHAINS

LANGUAGES = [
    "python",
    "javascript",
    *(pytest.param(each, marks=pytest.mark.slow) for each in ("java", "c", "go")),
]
LOW, HIGH = tr.Leaf("low"), tr.Leaf("high")


@pytest.fixture
def checked(tmp_path):
    def check(model, code, language):
        need(*PROGRAMS[language])
        (tmp_path / FILES[language]).write_text(code, encoding="utf-8")
        return tr.verify(model, file=tmp_path / FILES[language])

    return check


def as_if_from(model, other, language):
    """The code of another model, under this one's fingerprint."""
    return tr.to_code(other, language).replace(tr.fingerprint(other), tr.fingerprint(model))


@pytest.mark.parametrize("language", LANGUAGES)
def test_code_that_also_splits_on_another_column(checked, language):
    new = tr.Tree(tr.Split(tr.Threshold("x", 1.5, 0), [LOW, HIGH]))
    old = tr.Tree(tr.Split(new.root.test, [LOW, tr.Split(tr.Threshold("z", 9, 0), [HIGH, LOW])]))
    assert checked(new, tr.to_code(new, language), language)
    assert not checked(new, tr.to_code(old, language), language)
    assert not checked(new, as_if_from(new, old, language), language)


@pytest.mark.parametrize("language", LANGUAGES)
def test_code_with_another_cut_off(checked, language):
    model, other = (tr.with_cutoff(BOOSTED, "good", at) for at in (0.3, 0.3001))
    assert checked(model, tr.to_code(model, language), language)
    assert tr.fingerprint(other) in str(checked(model, tr.to_code(other, language), language))
    assert not checked(model, as_if_from(model, other, language), language)


@pytest.mark.parametrize("model", [STEERED, BOOSTED], ids=["tree", "ensemble"])
def test_python_whose_classes_are_swapped(checked, model):
    code = tr.to_python(model) + "\nCLASSES = CLASSES[::-1]\n"
    assert not checked(model, code, "python")


@pytest.mark.parametrize("leaving", ["import sys; sys.exit(0)", "import os; os._exit(0)"])
def test_python_that_leaves_is_an_error(checked, leaving):
    with pytest.raises(tr.TreeRulesError):
        checked(STEERED, f"{tr.to_python(STEERED)}\n{leaving}\n", "python")


@pytest.fixture(scope="module")
def boosted():
    lightgbm = pytest.importorskip("lightgbm")
    frame, _ = table("iris")
    X, y = frame.iloc[:, :2], frame.iloc[:, -1] == frame.iloc[-1, -1]
    return tr.from_lightgbm(lightgbm.LGBMClassifier(n_estimators=6, num_leaves=4, verbose=-1).fit(X, y))


@on("sqlite", "duckdb", "postgres", "mysql")
@pytest.mark.slow
def test_a_moved_threshold_shows_in_the_sql_of_a_label(engine, boosted):
    def check(model):
        return tr.verify(boosted, engine.connection, sql=tr.to_sql(model, engine.name))

    assert check(boosted)
    for number, tree in enumerate(boosted.trees):
        for position, node in enumerate(outline(tree).nodes):
            if isinstance(node, tr.Split):
                moved = attrs.evolve(node, test=attrs.evolve(node.test, at=node.test.at + 0.1))
                trees = list(boosted.trees)
                trees[number] = attrs.evolve(tree, root=cut_at(tree, {position: moved}))
                assert not check(attrs.evolve(boosted, trees=trees))


def test_the_sql_of_another_cut_off(boosted):
    model, other = (tr.with_cutoff(boosted, True, at) for at in (0.3, 0.3001))
    assert tr.verify(model, dialect="sqlite", sql=tr.to_sql(model, "sqlite"))
    assert not tr.verify(model, dialect="sqlite", sql=tr.to_sql(other, "sqlite"))


@on("mysql")
def test_a_timestamp_that_the_session_shifts(engine):
    tree = tr.Tree(tr.Split(tr.Threshold("x", dt.datetime(2024, 1, 1, 12), 0), [LOW, HIGH]))
    with engine.configured("SET time_zone = '+00:00'"):
        name = engine.declare("TIMESTAMP NULL", ["2024-01-01 11:00:00", "2024-01-01 13:00:00"])
        assert tr.verify(tree, data=tr.SqlTable(engine.connection, name))
    with engine.configured("SET time_zone = '+09:00'"):
        report = tr.verify(tree, data=tr.SqlTable(engine.connection, name))
    assert not report
    assert "time_zone" in str(report)


def test_a_zero_that_counts_as_missing_can_break_a_trend():
    rest = tr.Split(tr.Threshold("x", -0.5, 0), [tr.Leaf(-0.1), tr.Leaf(1.2)])
    features = [tr.Feature("x", zero_as_missing=True)]
    tree = tr.Tree(tr.Split(tr.Threshold("x", math.inf, 1), [rest, tr.Leaf(7.0)]))
    model = tr.Ensemble([tree], features=features)
    assert tr.predict(model, {"x": [-1, 0, 1]}).tolist() == [-0.1, 7, 1.2]
    assert tr.monotone_violations(model, "x", "increasing")


@pytest.mark.parametrize(
    ("language", "ending", "old", "new"),
    [
        ("python", "py", 'FEATURES = ["a", "b"]', 'FEATURES = ["b", "a"]'),
        ("python", "py", "_ANSWERS[rule_id(row) - 1]\n", "_ANSWERS[rule_id(row) - 2]\n"),
        ("javascript", "mjs", 'freeze(["a", "b"])', 'freeze(["b", "a"])'),
        pytest.param("java", "java", 'List.of("a", "b")', 'List.of("b", "a")', marks=pytest.mark.slow),
        ("c", "c", '{"a", "b", NULL}', '{"b", "a", NULL}'),
        ("c", "c", "{NAN, NAN}", "{0, 0}"),
        pytest.param("go", "go", 'json:"a"', 'json:"b"', marks=pytest.mark.slow),
        pytest.param("go", "go", 'string{"a", "b"}', 'string{"b", "a"}', marks=pytest.mark.slow),
    ],
)
def test_an_edit_of_what_only_callers_use_is_caught(language, ending, old, new, tmp_path):
    if not all(map(shutil.which, TOOLCHAINS[language].programs)):
        pytest.skip(f"{language} is not on the PATH")
    tree = tr.fit({"a": [1, 2, 1, 2], "b": [1, 1, 2, 2], "y": [0.5, 1.5, 4.0, 8.0]}, "y", tr.Cart())
    code, file = tr.to_code(tree, language, reasons=True), tmp_path / f"Model.{ending}"
    assert old in code
    for text, is_ok in ((code, True), (code.replace(old, new), False)):
        file.write_text(text, encoding="utf-8")
        assert tr.verify(tree, file=file).ok == is_ok
