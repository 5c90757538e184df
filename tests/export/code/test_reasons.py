import types

import pytest

import treerules as tr
from tests.model.samples import BOOSTED, FOREST, SOFTMAX
from tests.support.deployed import MODELS, STATUS
from tests.support.languages import (
    FILES,
    HOSTILE,
    assert_clean,
    assert_exact,
    every_kind,
    examples,
    hostile_ensembles,
    in_each_language,
    in_tables,
)

WORDED = {"label": "bad", "top": 1, "groups": {"Owes too much": ["amount"]}}
KINDS = every_kind(tr.Target("y", classes=HOSTILE[:3]), names=HOSTILE[:2])
HARD = {
    "every kind": KINDS,
    "offset": MODELS["offset first"],
    "looked up": MODELS["looked-up tree"],
    "look-ups of one column": MODELS["look-ups of one column"],
}


def module_of(model, **options):
    module = types.ModuleType("model")
    exec(tr.to_code(model, "python", **options), module.__dict__)
    return module


def written(folder, model, language, **options):
    path = folder / FILES[language]
    path.write_text(tr.to_code(model, language, reasons=True, **options), encoding="utf-8")
    return path


@pytest.mark.slow
@in_each_language()
@pytest.mark.parametrize("name", HARD)
def test_each_language_gives_the_contributions_and_reasons(language, name, tmp_path):
    model = HARD[name]
    groups = {" ".join(HOSTILE): [each.name for each in model.features[:2]]} if name == "every kind" else None
    label = "bad" if name == "offset" else None
    path = written(tmp_path, model, language, label=label, groups=groups)
    report = tr.verify(model, file=path)
    assert report.ok, str(report)


@pytest.mark.slow
@in_each_language()
def test_linters_accept_the_code(language, tmp_path):
    assert_clean(language, [FOREST, HARD["offset"], tr.Tree(tr.Leaf(2.5))], tmp_path, reasons=True)


@pytest.mark.slow
def test_generated_models():
    for model in [*examples(hostile_ensembles(), 4), MODELS["derived"], MODELS["folds"], SOFTMAX]:
        report = tr.verify(model, language="python", output="contributions")
        assert report.ok, str(report)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["c"], indirect=True)
def test_c_scores_many_rows_as_it_does_one(language, tmp_path):
    model = tr.Ensemble([KINDS, KINDS], divisor=2)
    with in_tables(language):
        assert_exact(model, language)
        code = tr.to_code(BOOSTED, language)
    (path := tmp_path / "model.c").write_text(code.replace("* at[k] + j]", "* 0 + j]"))
    assert "_many gives another answer" in str(tr.verify(BOOSTED, file=path))


def test_python_gives_what_the_library_does():
    module, row = module_of(BOOSTED, reasons=True, **WORDED), {"amount": 900.0, "home": "rent"}
    assert list(module.FEATURES) == [each.name for each in BOOSTED.features]
    assert module.contributions(row) == pytest.approx(tr.contributions(BOOSTED, [row], label="bad")[0])
    assert module.reasons(row) == tr.reasons(BOOSTED, [row], **WORDED)["reason_1"]


def test_code_has_reasons_only_on_request():
    assert "contributions" not in tr.to_code(BOOSTED, "python")
    with pytest.raises(tr.TreeRulesError, match="top is for reasons=True"):
        tr.to_code(BOOSTED, "python", top=2)
    with pytest.raises(tr.TreeRulesError, match="True or False"):
        tr.to_code(BOOSTED, "python", reasons=3)


def test_a_file_is_checked_with_its_own_options_unless_others_are_given(tmp_path):
    path = written(tmp_path, BOOSTED, "python", **WORDED)
    assert tr.verify(BOOSTED, file=path).ok
    report = tr.verify(BOOSTED, file=path, output="reasons", groups={"Rents": ["home"]})
    assert report.mismatches[0].output == "reasons"


def test_an_edited_path_is_found(tmp_path):
    path = written(tmp_path, BOOSTED, "python")
    head, paths = path.read_text().split('_PATHS = loads("""[\n')
    value, rest = paths.split(",", 1)
    path.write_text(f'{head}_PATHS = loads("""[\n{float(value) + 1e-6},{rest}')
    assert tr.verify(BOOSTED, file=path).mismatches[0].output == "contributions"


def test_a_file_without_reasons_cannot_show_them(tmp_path):
    (path := tmp_path / "model.py").write_text(tr.to_code(BOOSTED, "python"))
    with pytest.raises(tr.TreeRulesError, match="has no reasons"):
        tr.verify(BOOSTED, file=path, output="reasons")


def test_a_tie_goes_to_the_first_feature():
    def stump(name, value):
        return tr.Tree(tr.Split(tr.Threshold(name, 0), [tr.Leaf(-value), tr.Leaf(value)]))

    model = tr.Ensemble([stump("a", 0.3), stump("b", 0.1), stump("b", 0.2)], target=STATUS, link="sigmoid")
    assert module_of(model, reasons=True).reasons({"a": 1, "b": 1}) == ["a", "b"]


@pytest.mark.slow
@pytest.mark.parametrize("language", ["java"], indirect=True)
def test_java_takes_a_package(language, tmp_path):
    path = written(tmp_path, BOOSTED, language, package="com.example.risk")
    assert "\npackage com.example.risk;\n" in path.read_text()
    assert tr.verify(BOOSTED, file=path, output="raw_score").ok


@pytest.mark.parametrize(("language", "package"), [("java", "com.class"), ("java", "a;b"), ("go", "risk")])
def test_a_package_that_would_not_compile_is_refused(language, package):
    with pytest.raises(tr.TreeRulesError, match="package"):
        tr.to_code(BOOSTED, language, package=package)
