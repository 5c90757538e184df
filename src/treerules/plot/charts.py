"""Charts of the tables that `learning_curve`, `cutoffs`, `pruning_path` and `importances` give."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, PercentFormatter

from treerules.analysis.edits.recounting import CountedRows
from treerules.errors import TreeRulesError, check_whole
from treerules.export.colours import class_colour
from treerules.learn.pruning import cost_complexity
from treerules.model.ensemble import Model
from treerules.model.scalars import Label
from treerules.model.tree import Tree
from treerules.plot.canvas import axes_for, set_ticks, text_properties
from treerules.scoring import predict
from treerules.scoring.cutoffs import cutoffs
from treerules.scoring.metrics import class_position

_DIGIT = 0.03  # about how much of the axis one digit covers
_MOST_MARKED = 40


def learning_curve(curve: Mapping[str, Sequence[Any]], *, ax: Axes | None = None) -> Axes:
    """The scores on training and held-out rows against the training size, from `treerules.learning_curve`."""
    try:
        sizes, train, test = (curve[name] for name in ("size", "train_score", "test_score"))
    except (KeyError, TypeError, IndexError):
        raise TreeRulesError(
            "The curve must be a table with the columns size, train_score and test_score. "
            "Get one from treerules.learning_curve(data, target, learner)."
        ) from None
    ax = axes_for(ax)
    ax.plot(sizes, train, "o-", color=class_colour(0), label="training rows")
    ax.plot(sizes, test, "s-", color=class_colour(5), label="held-out rows")
    ax.set(xlabel="training size", ylabel="score")
    ax.legend(frameon=False)
    return ax


def gains(
    model: Model,
    data: Any,
    *,
    label: Label | None = None,
    target: Any = None,
    weights: Any = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of `label` that is captured against the share of rows flagged, likeliest rows first.

    Each corner is a row of `cutoffs`. The grey lines are a perfect ranking and a random one.
    """
    sample = CountedRows.of(model, data, target, weights, None, None)
    table = cutoffs(model, sample.rows, label=label, target=target, weights=sample.weights)
    flagged = np.array([0, *table["flagged"]]) / table["flagged"][-1]
    ax = axes_for(ax)
    ax.plot(
        flagged,
        [0, *table["recall"]],
        "o-" if len(flagged) <= _MOST_MARKED else "-",
        color=class_colour(5),
        clip_on=False,
        label="model",
    )
    ax.plot([0, table["precision"][-1], 1], [0, 1, 1], "--", color="grey", label="perfect")
    ax.plot([0, 1], [0, 1], ":", color="grey", label="random")
    ax.set(xlabel="share of rows flagged, likeliest first", xlim=(0, 1), ylim=(0, 1.02))
    name = model.classes[class_position(model, label)]
    ax.yaxis.label.set(**text_properties(f"share of {name} captured"))
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.legend(frameon=False, loc="lower right")
    return ax


def pruning_path(tree: Tree, *, ax: Axes | None = None) -> Axes:
    """The impurity of the pruned tree against alpha. The numbers on the steps count its leaves."""
    path = cost_complexity.pruning_path(tree)
    alphas, impurity = np.array(path["alpha"]), np.array(path["impurity"])
    # Alphas span orders of magnitude, so the axis is logarithmic, and the step at 0 starts at its left end.
    left, right = (alphas[1] / 3, alphas[-1] * 3) if len(alphas) > 1 else (0.1, 1)
    edges = np.array([left, *alphas[1:], right])
    ax = axes_for(ax)
    ax.step(edges, [*impurity, impurity[-1]], where="post", color=class_colour(5))
    ax.set(xscale="log", xlim=(left, right), xlabel="alpha", ylabel=f"impurity ({tree.criterion})")
    if right / left < 100:  # too few powers of ten to read it by, and Matplotlib's labels between collide
        ax.locator_params(axis="x", subs=(1, 2, 5))
        ax.xaxis.set(major_formatter="{x:g}", minor_formatter=NullFormatter())
    ax.margins(y=0.1)
    free_until = np.inf
    for end, height, leaves in list(zip(edges[1:], impurity, path["leaves"]))[::-1]:
        if end < free_until:
            words = "1 leaf" if leaves == 1 else str(leaves)
            ax.annotate(words, (end, height), (-3, 3), textcoords="offset points", ha="right", size="small")
            free_until = end / (right / left) ** (_DIGIT * (len(str(leaves)) + 1))
    return ax


def importances(tree: Model, *, top: int = 20, ax: Axes | None = None) -> Axes:
    """A bar for each of the `top` features, with its share of the impurity that the model removes."""
    check_whole("top", top, 1)
    shares = predict.importances(tree)
    names = list(shares)[:top]
    ax = axes_for(ax)
    ax.barh(range(len(names)), [shares[name] for name in names], color=class_colour(1))
    set_ticks(ax.yaxis, names)
    ax.yaxis.set_inverted(True)
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    ax.xaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    hidden = f" (top {top} of {len(shares)} features)" if len(shares) > top else ""
    ax.set(xlabel=f"share of the impurity removed{hidden}", xlim=(0, None))
    return ax
