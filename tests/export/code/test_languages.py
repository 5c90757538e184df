"""Every language gives the model's own answers, and passes its usual checks."""

import functools
import math
import re

import attrs
import pytest

import treerules as tr
from tests.model import samples
from tests.support.boosted import imported
from tests.support.languages import (
    FILES,
    HOSTILE,
    assert_clean,
    assert_exact,
    every_kind,
    examples,
    hostile_ensembles,
    hostile_trees,
    in_each_language,
    in_tables,
    large_ensemble,
)
from tests.support.shared import TABLES, table
from treerules.model.ensemble import Ensemble
from treerules.verification import runner
from treerules.verification.code.toolchains import TOOLCHAINS

TREE = every_kind(tr.Target("\\", classes=HOSTILE))
AMOUNTS = every_kind(tr.Target("y", "regression"))
ENSEMBLE = Ensemble(
    [AMOUNTS] * 3,
    target=tr.Target("y", classes=[1, 2**60]),
    start=[-0.0, 2.0**20],
    precision="float32",
    divisor=3,
    scale=1e-6,
    bias=[0.3, 0.1],
    link="softmax",
)
SAMPLES = [samples.CLASSIFIER, samples.RATES, samples.FOREST, samples.BOOSTED, samples.SOFTMAX]


@functools.cache
def drawn(count):
    return examples(hostile_trees(features=9, max_leaves=25), count) + examples(hostile_ensembles(), count)


@functools.cache
def chain():
    node = tr.Leaf(1)
    for cut in reversed(range(1499)):
        node = tr.Split(tr.Threshold("x", cut, cut % 2), [tr.Leaf(cut % 2), node])
    return tr.Tree(node)


@functools.cache
def fitted(name):
    frame, target = table(name)
    return tr.fit(frame, target, tr.Cart(max_leaf_nodes=200)), frame


@in_each_language(quick=("python", "javascript", "c"))
def test_a_tree_of_every_kind_of_test_and_hostile_text(language):
    assert_exact(TREE, language)


@in_each_language(quick=FILES)
@pytest.mark.slow
def test_an_ensemble_of_every_kind_of_test_and_step(language):
    assert_exact(ENSEMBLE, language)


@in_each_language(quick=("python", "javascript"))
def test_the_usual_checks_have_nothing_to_say(language, tmp_path):
    assert_clean(language, [TREE, ENSEMBLE], tmp_path)


@in_each_language()
def test_the_usual_checks_have_nothing_to_say_about_drawn_models(language, tmp_path):
    empty = Ensemble([samples.RATES] * 2)
    one_class = Ensemble([tr.Tree(tr.Leaf("a", tr.ClassStats([2])))], bias=[-0.5])
    assert_clean(language, [*SAMPLES, empty, one_class, *drawn(12), chain()], tmp_path)


@in_each_language()
def test_drawn_models(language):
    for number, model in enumerate(drawn(12)[:: 3 if language in ("java", "go") else 1]):
        if number % 3:
            assert_exact(model, language)
        else:
            with in_tables(language):
                assert_exact(model, language)


@in_each_language()
@pytest.mark.parametrize("name", TABLES)
def test_no_row_of_a_real_table_differs(name, language):
    tree, frame = fitted(name)
    assert_exact(tree, language, data=frame)


@in_each_language()
def test_a_chain_of_depth_1499(language):
    assert_exact(chain(), language)


@in_each_language()
@pytest.mark.parametrize(
    ("variant", "name"), [("lightgbm", "credit_data"), ("xgboost", "penguins"), ("forest", "penguins_adelie")]
)
def test_imports(variant, name, language):
    found = imported(variant, name)
    assert_exact(found.model, language, data=found.data)


@pytest.fixture(scope="module")
def large():
    return large_ensemble(500, 64)


@in_each_language()
def test_500_trees_of_64_leaves(large, language, monkeypatch):
    monkeypatch.setattr(runner, "_MOST_FRESH_PROBES", 500)
    assert_exact(large, language)


@pytest.mark.slow
@pytest.mark.parametrize("language", ["java"], indirect=True)
def test_java_compiles_past_each_of_its_limits(language):
    words = [f"level {at}" for at in range(20_000)]
    node = tr.Split(tr.Groups("c", [words[:3], ["é" * 40_000]]), [tr.Leaf("é" * 40_000), tr.Leaf("b")])
    features = [tr.Feature("c", "categorical", [*words, "é" * 40_000])]
    stumps = [
        tr.Tree(tr.Split(tr.Threshold(f"x{at}", 0), [tr.Leaf(0.5), tr.Leaf(1.5)])) for at in range(2500)
    ]
    with in_tables("java"), pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "_MOST_FRESH_PROBES", 5)
        assert_exact(Ensemble([tr.Tree(node, features)]), "java")
        assert_exact(Ensemble(stumps), "java")


FAULTY = tr.Tree(
    tr.Split(
        tr.Threshold("x", 0.25, 0),
        [
            tr.Split(
                tr.Groups("c", [["red", "green"], ["blue", "grey", "pink"]], 1), [tr.Leaf("p"), tr.Leaf("q")]
            ),
            tr.Leaf("r"),
        ],
    )
)
MUTANTS = {
    ">= for >": ("> 0.25", ">= 0.25"),
    "one ulp": ("> 0.25", f"> {math.nextafter(0.25, 1)}"),
    "missing goes the other way": (r"([\w.>-]+) > 0.25", r"\1 > 0.25 OR \1 != \1"),
    "leaves swapped": (r"return ([12])\b", lambda found: f"return {3 - int(found[1])}"),
    "category dropped": ('"green"', '"red"'),
    "case changed": ('"green"', '"Green"'),
    "probability": (r"0\.0, 0\.0, 1\.0", "0.0, 1e-300, 1.0"),
}


@pytest.mark.parametrize("kind", MUTANTS)
@in_each_language()
def test_verify_catches_the_usual_mutants(kind, language, tmp_path):
    code, count = re.subn(*MUTANTS[kind], tr.to_code(FAULTY, language))
    (file := tmp_path / FILES[language]).write_text(
        code.replace(" OR ", " or " if language == "python" else " || ")
    )
    assert count
    assert tr.verify(FAULTY, file=file).failed


@in_each_language()
def test_a_committed_file_passes_until_the_model_changes(language, tmp_path):
    penguins, target = table("penguins")
    old, new = (tr.fit(penguins, target, tr.Cart(max_depth=depth)) for depth in (1, 3))
    code = tr.to_code(old, language, name="Birds")
    (file := tmp_path / FILES[language]).write_text("package org.birds;\n" * (language == "java") + code)
    assert_exact(old, language, file=file)
    assert tr.verify(new, file=file).failed


@pytest.mark.parametrize("language", ["c"], indirect=True)
def test_a_fused_multiply_add_changes_no_score(language, monkeypatch):
    """A compiler fuses only for a processor that has the instruction."""
    tools = TOOLCHAINS["c"]
    eager = (*tools.build, "-O2", "-march=native", "-ffp-contract=fast")
    monkeypatch.setitem(TOOLCHAINS, "c", attrs.evolve(tools, build=eager))
    assert_exact(attrs.evolve(large_ensemble(3, 8), scale=0.3, bias=[0.1]), "c")
