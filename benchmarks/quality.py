"""Held-out score and size on 18 real tables, beside recorded results of the peers.

Run: python benchmarks/quality.py [default] [noise] [rare] [forest] [sizes]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from workloads import SHARED, reference_tables

import treerules as tr

FOLDS = 5
PEERS = {"rpart_min_xerror": "rpart", "sklearn_ccp_cv": "scikit-learn"}
TASKS = {"classification": "accuracy", "regression": "R²"}
SIZES = (8, 16, 32)
PICTURE = Path(__file__).parents[1] / "docs" / "img" / "score-by-leaves.png"


def fold_numbers(n_rows):
    """The folds that the peers had."""
    folds = np.empty(n_rows, int)
    folds[np.random.default_rng(0).permutation(n_rows)] = np.arange(n_rows) % FOLDS
    return folds


def held_out(features, target, task, learner=None):
    """The mean score and leaves over the folds."""
    folds, results = fold_numbers(len(target)), []
    for fold in range(FOLDS):
        model = tr.fit(features[folds != fold], target[folds != fold], learner, task=task, progress=False)
        results.append((tr.score(model, features[folds == fold], target[folds == fold]), model.n_leaves))
    return np.mean(results, axis=0)


def means(learner, task, change=lambda features: features):
    tables = [(x, y) for _, its_task, x, y in reference_tables() if its_task == task]
    return np.mean([held_out(change(x), y, task, learner) for x, y in tables], axis=0)


def print_row(name, results):
    print(f"| {name} |", *(f"{score:.4f} ({leaves:.1f}) |" for score, leaves in results), flush=True)


def recorded():
    return pd.read_csv(SHARED / "reference" / "baseline.csv", index_col=["name", "method"])


def default():
    print("| Table: score (leaves) | treerules |", *(f"{peer} |" for peer in PEERS.values()))
    print("|---" * (2 + len(PEERS)) + "|")
    by_task = {task: [] for task in TASKS}
    for name, task, features, target in reference_tables():
        peers = [recorded().loc[(name, peer), ["score", "leaves"]].tolist() for peer in PEERS]
        by_task[task].append([held_out(features, target, task), *peers])
        print_row(name, by_task[task][-1])
    for task, measure in TASKS.items():
        print_row(f"**Mean {measure}**", np.mean(by_task[task], axis=0))


def with_noise(features):
    """With a text id, and two columns of random levels that have 3 and 12 rows each."""
    random, n_rows = np.random.default_rng(0), len(features)
    levels = {f"noise_{size}": random.permutation(n_rows) // size for size in (1, 3, 12)}
    return features.assign(**{name: [f"v{level}" for level in each] for name, each in levels.items()})


def noise():
    print_row("The default tree, with an id and noise", [means(None, task, with_noise) for task in TASKS])


def rare():
    """AUC where the training rows of the rarer class are thinned out to 2%."""
    results = []
    for name, _, features, target in reference_tables():
        if name in ("adult", "credit_data", "spam", "attrition"):
            folds, is_rare = fold_numbers(len(target)), target == target.value_counts().idxmin()
            for fold in range(FOLDS):
                common, seldom = (target.index[(folds != fold) & (is_rare == each)] for each in (False, True))
                rows = [*common, *np.random.default_rng(fold).choice(seldom, len(common) // 49, False)]
                tree = tr.fit(features.loc[rows], target.loc[rows])
                auc = tr.score(tree, features[folds == fold], target[folds == fold], metric="auc")
                results.append((auc, tree.n_leaves))
    print_row("The default tree's AUC at 2% positives", [np.mean(results, axis=0)])


def forest():
    for learner in (tr.Forest(), tr.Forest(max_leaf_nodes=None)):
        print_row(
            f"Forest, max_leaf_nodes={learner.max_leaf_nodes}", [means(learner, task) for task in TASKS]
        )


def sizes():
    """Also draws the picture in the manual."""
    import matplotlib.pyplot as plt

    figure, axes = plt.subplots(1, 2, figsize=(8.8, 3.3), layout="constrained")
    for ax, (task, measure) in zip(axes, TASKS.items()):
        for kind, marker in ((tr.Distilled, "o"), (tr.Cart, "s")):
            results = [means(kind(max_leaf_nodes=size), task) for size in SIZES]
            print_row(f"{kind.__name__}, {measure}", results)
            ax.plot(SIZES, [score for score, _ in results], marker=marker, label=kind.__name__)
        ax.set(xscale="log", xlabel="most leaves", ylabel=f"mean {measure}")
        ax.set_xticks(SIZES, SIZES)
        ax.minorticks_off()
    j48 = recorded().xs("j48", level="method")[["score", "leaves"]].mean()
    axes[0].plot(j48["leaves"], j48["score"], "k^", label=f"J48, with {j48['leaves']:.0f} on average")
    axes[0].legend()
    figure.savefig(PICTURE, dpi=90)


if __name__ == "__main__":
    warnings.simplefilter("ignore", tr.TreeRulesWarning)
    for part in sys.argv[1:] or ["default"]:
        {"default": default, "noise": noise, "rare": rare, "forest": forest, "sizes": sizes}[part]()
