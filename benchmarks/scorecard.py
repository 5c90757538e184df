"""Held-out scores of scorecards on the real tables, and the time and memory of a large fit.

Run: python benchmarks/scorecard.py [quality] [speed]
"""

import sys
import time
import tracemalloc
import warnings

import numpy as np
from sklearn.metrics import average_precision_score, r2_score, roc_auc_score
from workloads import reference_tables, synthetic

import treerules as tr

FOLDS = 5
WITH_RARE_CLASS = ("adult", "attrition", "credit_data", "spam")
RARE_SHARE = 0.03
LEARNERS = {"Default tree": None, "8 rules": tr.Scorecard(), "16 rules": tr.Scorecard(n_rules=16)}


def held_out(features, target, learner, metrics, shuffle):
    """The mean of each metric over the folds. A target of booleans is scored by the probability of True."""
    folds, results = np.empty(len(target), int), []
    folds[np.random.default_rng(shuffle).permutation(len(target))] = np.arange(len(target)) % FOLDS
    task = "classification" if target.dtype == bool else "regression"
    for fold in range(FOLDS):
        seen, unseen = folds != fold, folds == fold
        model = tr.fit(features[seen], target[seen], learner, task=task, progress=False)
        rows = features[unseen]
        answers = tr.predict_proba(model, rows)[:, 1] if model.classes else tr.predict(model, rows)
        results.append([metric(target[unseen], answers) for metric in metrics])
    return np.mean(results, axis=0)


def thinned(features, is_rare, shuffle):
    """The table with so few rows of the rarer class that they are 3% of it."""
    common, rare = np.flatnonzero(~is_rare), np.flatnonzero(is_rare)
    count = round(len(common) * RARE_SHARE / (1 - RARE_SHARE))
    rows = np.sort([*common, *np.random.default_rng(shuffle).choice(rare, count, replace=False)])
    return features.iloc[rows], is_rare.iloc[rows]


def scores(learner, shuffle=0, tasks=("classification", "regression")):
    """For each measure, its value on each table."""
    found = {"AUC": {}, "R²": {}, "Average precision": {}}
    for name, task, features, target in reference_tables():
        if task == "regression" and task in tasks:
            [found["R²"][name]] = held_out(features, target, learner, [r2_score], shuffle)
        elif target.nunique() == 2 and task in tasks:
            is_rare, metrics = (
                target == target.value_counts().idxmin(),
                [roc_auc_score, average_precision_score],
            )
            found["AUC"][name], precision = held_out(features, is_rare, learner, metrics, shuffle)
            if name in WITH_RARE_CLASS:
                [thin] = held_out(*thinned(features, is_rare, shuffle), learner, metrics[1:], shuffle)
                found["Average precision"] |= {name: precision, f"{name}, thinned": thin}
    return found


def quality():
    results = [scores(learner) for learner in LEARNERS.values()]
    print("| Measure | Table |", *(f"{name} |" for name in LEARNERS))
    print("|---" * (2 + len(LEARNERS)) + "|")
    for measure, tables in results[0].items():
        for table in tables:
            print(f"| {measure} | {table} |", *(f"{each[measure][table]:.3f} |" for each in results))
        print(
            f"| {measure} | **mean** |", *(f"{np.mean([*each[measure].values()]):.3f} |" for each in results)
        )


def speed():
    """On one thread, for 100,000 rows of 20 columns."""
    for n_classes in (2, 0):
        x, y = synthetic(100_000, n_classes=n_classes)
        for name in ("Default tree", "8 rules"):
            start = time.process_time()
            tr.fit(x, y, LEARNERS[name], threads=1, progress=False)
            print(f"{name}, {'classes' if n_classes else 'regression'}: {time.process_time() - start:.1f} s")
    for n_rows in (25_000, 100_000):
        x, y = synthetic(n_rows)
        tracemalloc.start()
        tr.fit(x, y, tr.Scorecard(), threads=1, progress=False)
        print(f"Peak memory at {n_rows:,} rows: {tracemalloc.get_traced_memory()[1] / x.nbytes:.1f} tables")
        tracemalloc.stop()


if __name__ == "__main__":
    warnings.simplefilter("ignore", tr.TreeRulesWarning)
    for part in sys.argv[1:] or ["quality"]:
        {"quality": quality, "speed": speed}[part]()
