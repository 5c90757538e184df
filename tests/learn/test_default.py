"""`fit` with no learner: its quality, its warnings and its progress bar."""

import runpy
import subprocess
import sys

import numpy as np
import pytest

import treerules as tr
from tests.support.shared import CLASSIFICATION, REGRESSION, ROOT, table


@pytest.mark.slow
@pytest.mark.parametrize(
    ("names", "task", "least_score", "most_leaves"),
    [(CLASSIFICATION, "classification", 0.870, 16), (REGRESSION, "regression", 0.60, 40)],
    ids=["accuracy", "r2"],
)
def test_the_default_tree_is_small_and_good(names, task, least_score, most_leaves, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    held_out = runpy.run_path(ROOT / "benchmarks" / "quality.py")["held_out"]
    results = [
        held_out(frame.drop(columns=target), frame[target], task) for frame, target in map(table, names)
    ]
    score, leaves = np.mean(results, axis=0)
    assert score >= least_score
    assert leaves <= most_leaves


@pytest.mark.parametrize("name", ["penguins", "boston", pytest.param("vehicle", marks=pytest.mark.slow)])
@pytest.mark.filterwarnings("ignore:.*looks like a row id")
def test_an_id_and_noisy_levels_cost_little(name, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    quality, (frame, target) = runpy.run_path(ROOT / "benchmarks" / "quality.py"), table(name)
    features, task = frame.drop(columns=target), "regression" if name in REGRESSION else "classification"
    clean, noisy = (
        quality["held_out"](x, frame[target], task)[0] for x in (features, quality["with_noise"](features))
    )
    assert noisy >= clean - 0.02


@pytest.mark.parametrize("seed", range(4))
def test_a_rare_class_is_ranked_better_than_by_a_pruned_gini_tree(seed):
    random = np.random.default_rng(seed)
    x = random.normal(size=(8000, 3))
    y = random.random(8000) < 0.012 * np.exp(x[:, 0])
    default, gini = (
        tr.score(tr.fit(x[:4000], y[:4000], learner), x[4000:], y[4000:], metric="auc")
        for learner in (None, tr.Cart(ccp_alpha="cv", min_samples_leaf=3, max_leaf_nodes=64))
    )
    assert default > max(gini, 0.6)


def test_noise_is_pruned_away_and_a_real_step_stays():
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(500, 3)), random.normal(size=500)
    assert tr.fit(x, noise).n_leaves == 1
    assert tr.fit(x, noise + 3 * (x[:, 1] > 0)).n_leaves == 2


@pytest.mark.parametrize(
    ("column", "problem"),
    [
        (lambda frame: range(1, len(frame) + 1), "row id"),
        (lambda frame: [f"bird {row}" for row in frame.index], "row id"),
        (lambda frame: frame["species"].str[0], "leak"),
        (lambda frame: frame["species"].factorize()[0], "leak"),
    ],
)
def test_a_suspect_column_earns_a_warning_at_the_callers_line(column, problem):
    frame, target = table("penguins")
    frame = frame.assign(extra=column)
    with pytest.warns(tr.TreeRulesWarning, match=rf"'extra'.*{problem}.*ignore=\['extra'\]") as caught:
        tr.fit(frame, target)
    assert [each.filename for each in caught] == [__file__]
    assert tr.fit(frame, target, ignore=["extra"]) == tr.fit(*table("penguins"))


@pytest.mark.parametrize(("progress", "is_shown"), [(True, True), (False, False), (None, False)])
def test_a_bar_shows_away_from_a_terminal_only_on_request(progress, is_shown, capsys):
    tr.fit(*table("iris"), progress=progress)
    printed = capsys.readouterr()
    assert (printed.out, "Growing" in printed.err) == ("", is_shown)


def test_importing_and_fitting_arrays_loads_no_heavy_package():
    code = "import sys, treerules as tr; tr.fit([[1], [2]], [0, 1]); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    heavy = {"click", "duckdb", "hypothesis", "jinja2", "matplotlib", "narwhals", "pandas", "sklearn", "tqdm"}
    assert heavy.isdisjoint(loaded)
