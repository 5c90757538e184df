import sqlite3

import pytest

import treerules as tr
from tests.model.samples import CLASSIFIER, STEERED
from tests.support.languages import need

TREE = tr.Tree(
    tr.Split(tr.Threshold("x", 1.5, 0), [tr.Leaf("low"), tr.Leaf("high")]),
    [tr.Feature(each) for each in "xy"],
)


@pytest.fixture
def checked(tmp_path):
    def check(model, code, name="model.py", **options):
        (tmp_path / name).write_text(code, encoding="utf-8")
        return tr.verify(model, file=tmp_path / name, **options)

    return check


def test_a_file_is_checked_in_all_its_outputs_unless_one_is_picked(checked):
    edited = tr.to_python(STEERED).replace("(0.7, 0.3)", "(0.6, 0.4)")
    report = checked(STEERED, edited, data={"income": [200, 50]})
    assert str(report.mismatches[-1]).splitlines()[:2] == [
        "python gives [0.6, 0.4] as probability, the tree gives [0.7, 0.3]",
        "  data row 1: {'income': 50.0}",
    ]
    assert checked(STEERED, edited, output="rule_id")
    assert not checked(STEERED, edited, output="raw_score", label="good")


def test_a_test_that_only_the_file_has_is_caught(checked):
    extra = '    if 7 < _number(row, "y") <= 8:\n        return 2\n    if x '
    assert checked(TREE, tr.to_python(TREE))
    assert not checked(TREE, tr.to_python(TREE).replace("    if x ", extra))


def test_a_row_that_raises_is_a_mismatch(checked):
    [first, *_] = checked(TREE, tr.to_python(CLASSIFIER)).mismatches
    assert "KeyError" in str(first)


def test_code_that_does_not_build_is_an_error_with_the_compilers_words(checked):
    need("gcc")
    with pytest.raises(tr.TreeRulesError, match=r"(?s)gcc failed.*oops"):
        checked(TREE, tr.to_code(TREE, "c") + "oops", "model.c")


def test_code_that_prints_is_an_error(checked):
    need("node")
    with pytest.raises(tr.TreeRulesError, match="prints something of its own"):
        checked(TREE, tr.to_code(TREE, "javascript") + "console.log('n1');", "model.js")


@pytest.mark.parametrize(
    ("language", "program"), [("javascript", "node"), ("java", "JDK"), ("c", "gcc"), ("go", "golang")]
)
def test_an_absent_toolchain_is_named_with_its_cure(language, program, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(tr.TreeRulesError, match=f"on the PATH. Install.*{program}"):
        tr.verify(TREE, language=language)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"language": "cobol"}, "Choose from"),
        ({"language": "c", "dialect": "sqlite"}, "dialect is for checking SQL"),
        ({"file": "absent.py"}, "Cannot read 'absent.py'"),
        ({"file": "README.md"}, "Give language="),
        ({"file": "README.md", "language": "python"}, "not Python that to_code wrote"),
        ({"file": "def predict(row):\n    pass"}, "must be the path"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(tr.TreeRulesError, match=message):
        tr.verify(TREE, **options)


def test_no_rows_is_not_ok():
    assert not tr.Report(("sqlite",), 0, 0, ())

    class Silent(sqlite3.Cursor):
        def fetchall(self):
            return []

        def fetchmany(self, size=1):
            return []

    class Connection(sqlite3.Connection):
        def cursor(self):
            return super().cursor(Silent)

    assert not tr.verify(TREE, sqlite3.connect(":memory:", factory=Connection), dialect="sqlite")


def test_a_report_shows_in_a_notebook_as_text():
    shown = tr.verify(TREE, dialect="sqlite", sql="'<b>'")._repr_html_()
    assert ("FAILED" in shown, "<b>" in shown, "&lt;b&gt;" in shown) == (True, False, True)
