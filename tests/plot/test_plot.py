import datetime as dt
import io
import os
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib import dates, font_manager
from matplotlib import pyplot as plt
from matplotlib.colors import to_hex
from matplotlib.figure import Figure

import treerules as tr
from tests.support.boosted import imported
from tests.support.grid import FEWER
from tests.support.shared import table
from treerules import plot, testing
from treerules.export.colours import class_colour, tint
from treerules.model.ensemble import Ensemble

plt.switch_backend("agg")
PETALS = ["Petal.Length", "Petal.Width", "Species"]


@pytest.fixture
def ax():
    return Figure().subplots()


def rendered(ax):
    """Draws the figure. A letter that no font has would be a warning."""
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        ax.figure.savefig(io.BytesIO(), format="png", dpi=30)


def boxes(ax):
    return np.array([patch.get_bbox().extents for patch in ax.patches])


def assert_shows_the_predictions(ax, tree, points, rows):
    """Each point lies in one rectangle, which has the colour of the tree's answer for its row."""
    left, bottom, right, top = boxes(ax).T
    assert ((right - left) @ (top - bottom)) == pytest.approx(np.ptp(ax.get_xlim()) * np.ptp(ax.get_ylim()))
    for (x, y), answer in zip(points, tr.predict(tree, rows), strict=True):
        (inside,) = np.flatnonzero((left < x) & (x < right) & (bottom < y) & (y < top))
        assert to_hex(ax.patches[inside].get_facecolor()) == tint(
            class_colour(tree.classes.index(answer)), 0.5
        )


def test_regions_are_the_exact_rectangles_of_the_leaves(ax):
    data = table("iris")[0][PETALS]
    assert plot.decision_regions(tr.fit(data, "Species", tr.Cart(max_depth=2)), data, ax=ax) is ax
    (left, right), (bottom, top) = ax.get_xlim(), ax.get_ylim()
    expected = [[left, bottom, 2.45, top], [2.45, bottom, right, 1.75], [2.45, 1.75, right, top]]
    assert boxes(ax) == pytest.approx(np.array(expected))
    assert [ax.get_xlabel(), ax.get_ylabel(), ax.get_legend().get_title().get_text()] == PETALS
    for points, entry, (label, rows) in zip(
        ax.collections, ax.get_legend().get_texts(), data.groupby("Species"), strict=True
    ):
        assert entry.get_text() == label
        assert points.get_offsets().tolist() == rows[PETALS[:2]].to_numpy().tolist()
        assert points.zorder > ax.patches[0].zorder


@pytest.mark.parametrize("has_data", [True, False])
def test_regions_agree_with_predict_everywhere(ax, has_data):
    data, target = table("moons")
    tree = tr.fit(data, target, tr.Cart())
    plot.decision_regions(tree, data if has_data else None, ax=ax)
    points = np.random.default_rng(0).uniform(*zip(ax.get_xlim(), ax.get_ylim()), (500, 2))
    assert len(ax.patches) == tree.n_leaves
    assert_shows_the_predictions(ax, tree, points, points)


@pytest.mark.parametrize("learner", [tr.Cart(), tr.C45(prune=False)])
def test_other_features_are_held_and_the_plot_says_so(ax, learner):
    data = table("penguins")[0][["island", "bill_length_mm", "bill_depth_mm", "sex", "species"]]
    tree = tr.fit(data, "species", learner)
    plot.decision_regions(tree, data, features=["island", "bill_length_mm"], at={"sex": None}, ax=ax)
    islands = [label.get_text() for label in ax.get_xticklabels()]
    points = [(x, y) for x in range(3) for y in np.arange(33.003, 59, 0.25)]
    held = {"sex": None, "bill_depth_mm": 17.3}
    rows = [{"island": islands[x], "bill_length_mm": y, **held} for x, y in points]
    assert_shows_the_predictions(ax, tree, points, rows)
    assert "bill_depth_mm = 17.3" in ax.get_title("left")
    assert "not drawn: 2 of 344 rows" in ax.get_title("left")
    assert sum(len(points.get_offsets()) for points in ax.collections) == 342


def test_regression_regions_share_a_colour_bar_with_their_points(ax):
    x, y = np.array([[0, 0], [1, 1]]), [10.5, 20.5]
    plot.decision_regions(tr.fit(x, y, tr.Cart()), x, y, ax=ax)
    assert ax.figure.axes[1].get_ylim() == (10.5, 20.5)
    points = list(map(to_hex, ax.collections[0].get_facecolors()))
    assert [to_hex(patch.get_facecolor()) for patch in ax.patches] == points
    assert points[0] != points[1]


def test_the_regression_curve_steps_at_the_thresholds(ax):
    data = {"x": [1, 2, 3, 4], "y": [0, 2, 10, 12.5]}
    assert plot.regression_curve(tr.fit(data, "y", tr.Cart()), data, ax=ax) is ax
    x, y = ax.lines[0].get_data()
    assert list(x) == [ax.get_xlim()[0], 1.5, 1.5, 2.5, 2.5, 3.5, 3.5, ax.get_xlim()[1]]
    assert list(y) == [0, 0, 2, 2, 10, 10, 12.5, 12.5]
    assert ax.collections[0].get_offsets().T.tolist() == list(data.values())


def test_dates_lie_on_a_date_axis(ax):
    data = {"day": [dt.date(2024, 1, 1), dt.date(2024, 1, 31), None], "y": [0.5, 1.5, 1.5]}
    plot.regression_curve(tr.fit(data, "y", tr.Cart()), data, ax=ax)
    assert dates.num2date(ax.lines[0].get_xdata()[1]).date() == dt.date(2024, 1, 16)
    rendered(ax)


@pytest.mark.parametrize("features", [["bill_length_mm", "flipper_length_mm"], ["island", "bill_length_mm"]])
def test_an_ensembles_regions_agree_with_predict(ax, features):
    source = imported("lightgbm", "penguins", rounds=5)
    model, held = source.model, source.data.iloc[0].to_dict()
    [mesh, *_] = plot.decision_regions(model, features=features, at=held, ax=ax).collections
    corners = np.asarray(mesh.get_coordinates())
    x, y = (0.9 * corners[:-1, :-1] + 0.1 * corners[1:, 1:]).reshape(-1, 2).T
    x = np.array(["Biscoe", "Dream", "Torgersen"])[x.round().astype(int)] if features[0] == "island" else x
    answers = tr.predict(model, [held | dict(zip(features, point)) for point in zip(x.tolist(), y.tolist())])
    rendered(ax)
    assert len(set(answers)) > 1
    assert list(map(to_hex, mesh.get_facecolor())) == [
        tint(class_colour(model.classes.index(each)), 0.5) for each in answers
    ]


@pytest.mark.parametrize(
    "cuts",
    [
        (1, 2),
        (dt.date(2024, 1, 1), dt.date(2024, 1, 2)),
        (dt.datetime(2024, 1, 1, 1), dt.datetime(2024, 1, 1, 2)),
    ],
)
def test_an_ensembles_curve_steps_at_the_thresholds_of_all_its_trees(ax, cuts):
    stumps = [tr.Tree(tr.Split(tr.Threshold("x", at), map(tr.Leaf, [0.0, 1.5]))) for at in cuts]
    [line] = plot.regression_curve(Ensemble(stumps), ax=ax).lines
    assert line.get_ydata().tolist() == [0, 0, 1.5, 1.5, 3, 3]


def test_an_ensemble_with_too_many_thresholds_says_that_it_is_drawn_coarsely(ax):
    rows = {"x": range(300), "z": [0] * 300}
    model = Ensemble([tr.fit(rows, np.arange(300) / 2, tr.Cart())])
    assert "even grid" in plot.decision_regions(model, ax=ax).get_title("left")


@pytest.mark.parametrize("is_ensemble", [False, True])
def test_the_gains_curve_has_a_corner_at_each_cutoff(ax, is_ensemble):
    rows = {"x": [1] * 4 + [2] * 6, "y": ["$bad$"] * 3 + ["good"] * 6 + ["$bad$"]}
    tree = tr.fit(rows, "y", tr.Cart())
    curve, perfect, _ = plot.gains(
        Ensemble([tree]) if is_ensemble else tree, rows, label="$bad$", ax=ax
    ).lines
    assert curve.get_xydata().tolist() == [[0, 0], [0.4, 0.75], [1, 1]]
    assert perfect.get_xydata().tolist() == [[0, 0], [0.4, 1], [1, 1]]
    assert (ax.get_ylabel(), ax.yaxis.label.get_parse_math()) == ("share of $bad$ captured", False)


def test_the_learning_curve_shows_both_scores(ax):
    curve = tr.learning_curve(*table("iris"), tr.Cart(), sizes=[10, 100])
    assert plot.learning_curve(curve, ax=ax) is ax
    assert [line.get_xydata().T.tolist() for line in ax.lines] == [
        [[10, 100], curve[name]] for name in ("train_score", "test_score")
    ]


def test_the_pruning_path_steps_at_each_alpha(ax):
    tree = tr.fit({"x": [1, 2, 3, 4]}, [0, 2, 10, 12], tr.Cart(criterion="squared_error"))
    assert plot.pruning_path(tree, ax=ax) is ax
    assert ax.lines[0].get_xydata()[1:3].tolist() == [[0.5, 1], [25, 26]]
    assert [text.get_text() for text in ax.texts] == ["1 leaf", "2", "4"]


def test_a_short_pruning_path_has_labels_that_stay_apart(ax):
    plot.pruning_path(tr.fit({"x": [1, 2]}, ["a", "b"], tr.Cart()), ax=ax)
    rendered(ax)
    labels = {label.get_text() for label in ax.get_xticklabels(which="both")}
    assert {"0.2", "0.5", "1"} <= labels
    assert not any("times" in label for label in labels)


def test_importances_run_from_the_top_down(ax):
    tree = tr.fit(*table("iris"), tr.Cart())
    assert plot.importances(tree, top=3, ax=ax) is ax
    bars = [(label.get_text(), bar.get_width()) for label, bar in zip(ax.get_yticklabels(), ax.patches)]
    assert bars == list(tr.importances(tree).items())[:3]
    assert ax.yaxis_inverted()
    assert "top 3 of 4" in ax.get_xlabel()


@pytest.mark.parametrize(
    "chart", [plot.decision_regions, plot.regression_curve, plot.pruning_path, plot.importances]
)
def test_a_tree_of_one_leaf_gets_a_new_figure(chart):
    tree = tr.fit({"u": [1, 2], "v": [3, 4]}, [0.5, 0.5], tr.Cart())
    before = plt.get_fignums()
    ax = chart(tree)
    assert ax.figure.number not in before
    rendered(ax)
    plt.close(ax.figure)


def test_text_stays_text(ax):
    data = {r"$\nope$": ["$^$", "_b"], "$x_$": [1, 2], "$_$": ["_hidden", r"$\frac$"]}
    tree = tr.fit(data, "$_$", tr.Cart())
    plot.decision_regions(tree, data, ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == list(tree.classes)
    rendered(ax)
    rendered(plot.importances(tree, ax=Figure().subplots()))


def test_chinese_names_get_a_font(ax):
    fonts = (path for path in font_manager.findSystemFonts() if "emoji" not in path.lower())
    if not any(font_manager.get_font(path).get_char_index(ord("瓜")) for path in fonts):
        (pytest.fail if os.environ.get("TREERULES_NO_SKIPS") else pytest.skip)("no CJK font is installed")
    data, target = table("watermelon_3")
    tree = tr.fit(data, target, tr.Id3(), ignore=["编号"])
    rendered(plot.decision_regions(tree, data, ax=ax))
    rendered(plot.importances(tree, ax=Figure().subplots()))
    ax.set_title("瓜")
    with pytest.raises(UserWarning, match="missing from"):
        rendered(ax)


@settings(max_examples=FEWER.max_examples // 3)
@given(testing.tables(features=3, numbers=st.floats(-1e6, 1e6)))
def test_the_regions_of_any_table_fill_the_axes(data):
    ax = plot.decision_regions(tr.fit(data, "target", tr.Cart()), data, ax=Figure().subplots())
    left, bottom, right, top = boxes(ax).T
    assert ((right - left) / np.ptp(ax.get_xlim())) @ (
        (top - bottom) / np.ptp(ax.get_ylim())
    ) == pytest.approx(1)


@pytest.mark.parametrize(
    ("chart", "options", "message"),
    [
        (plot.decision_regions, {}, "also tests 'Sepal"),
        (plot.decision_regions, {"features": ["Petal.Length", "petal.width"]}, "Did you mean 'Petal.Width'"),
        (plot.decision_regions, {"features": "Petal.Length"}, "2 different features"),
        (plot.decision_regions, {"at": {"sepal": 1}}, "no feature 'sepal'"),
        (plot.decision_regions, {"target": "Species"}, "Pass data"),
        (plot.regression_curve, {}, "needs a regression tree"),
        (plot.learning_curve, {}, "size, train_score and test_score"),
        (plot.importances, {"top": 0}, "top must be"),
        (plot.importances, {"ax": [1]}, "one Matplotlib Axes"),
    ],
)
def test_bad_input_is_named_and_opens_no_figure(chart, options, message):
    before = plt.get_fignums()
    with pytest.raises(tr.TreeRulesError, match=message):
        chart(tr.fit(*table("iris"), tr.Cart()), **options)
    assert plt.get_fignums() == before


def test_says_how_to_install_matplotlib():
    code = "import sys; sys.modules['matplotlib'] = None; import treerules.plot"
    assert (
        b"pip install matplotlib" in subprocess.run([sys.executable, "-c", code], capture_output=True).stderr
    )
