"""What prediction, saving and loading cost, beside their peers, in CPU time on one thread.

Run: python benchmarks/predict.py [trees] [ensembles] [compiled] [forests] [files]
"""

import functools
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier
from workloads import reference_tables, synthetic

import treerules as tr
from treerules import from_lightgbm, from_xgboost


def show(seconds):
    return f"{seconds:.2f} s" if seconds >= 0.01 else f"{seconds * 1e6:,.0f} µs"


def race(title, ours, peer, theirs, *, calls=1, repeats=3, clock=time.process_time):
    """They take turns, so that both meet the same machine, and each keeps its best time."""
    times = [[], []]
    for _ in range(repeats):
        for found, run in zip(times, (ours, theirs)):
            start = clock()
            for _ in range(calls):
                run()
            found.append((clock() - start) / calls)
    own, other = map(min, times)
    print(f"| {title} | {show(own)} | {peer} {show(other)} | {other / own:.1f}× |", flush=True)


def race_to_predict(title, model, peer, source, rows, **options):
    assert (tr.predict(model, rows) == source.predict(rows)).all()
    race(title, lambda: tr.predict(model, rows, threads=1), peer, lambda: source.predict(rows), **options)


def trees():
    source = DecisionTreeClassifier(max_depth=8, random_state=0).fit(*synthetic(30_000))
    tree, (x, _) = tr.from_sklearn(source), synthetic(1_000_000, seed=1)
    race_to_predict("A tree of depth 8, 1,000,000 rows", tree, "scikit-learn", source, x)
    race_to_predict("The same, one row", tree, "scikit-learn", source, x[:1], calls=500)

    def one_row_among(count):
        levels = [f"level {level}" for level in range(count)]
        split = tr.Split(tr.Groups("town", [levels[::2], levels[1::2]]), [tr.Leaf("a"), tr.Leaf("b")])
        return functools.partial(tr.predict, tr.Tree(split), {"town": ["level 7"]})

    many, few = one_row_among(100_000), one_row_among(1000)
    race("One row, 100,000 levels", many, "1,000 levels", few, calls=500)


def ensembles():
    training, (x, _) = synthetic(20_000, missing=0.05), synthetic(100_000, missing=0.05, seed=1)
    leafwise = {"grow_policy": "lossguide", "max_leaves": 31, "max_depth": 0}
    for peer, source, importer in [
        ("LightGBM", lightgbm.LGBMClassifier(n_jobs=1, verbose=-1), from_lightgbm),
        ("XGBoost", xgboost.XGBClassifier(n_jobs=1, **leafwise), from_xgboost),
    ]:
        model = importer(source.fit(*training))
        race_to_predict("100 trees of 31 leaves, 100,000 rows", model, peer, source, x)
        race_to_predict("The same, one row", model, peer, source, x[:1], calls=100)
    source, model = large_booster()
    race_to_predict("500 trees of 64 leaves, 30,000 rows", model, "LightGBM", source, x[:30_000])
    two, one = (functools.partial(tr.predict, model, x, threads=count) for count in (2, 1))
    title = "The same, 100,000 rows on two threads, in elapsed time"
    race(title, two, "one thread", one, clock=time.perf_counter)


@functools.cache
def large_booster():
    source = lightgbm.LGBMClassifier(n_estimators=500, num_leaves=64, n_jobs=1, verbose=-1)
    return source.fit(*synthetic(20_000, missing=0.05)), from_lightgbm(source)


def compiled():
    """tl2cgen compiles the model with gcc, which is not timed."""
    import tl2cgen
    import treelite

    (source, model), (x, _) = large_booster(), synthetic(30_000, missing=0.05, seed=1)
    with tempfile.TemporaryDirectory() as folder:
        theirs, library = treelite.frontend.from_lightgbm(source.booster_), f"{folder}/model.so"
        tl2cgen.export_lib(theirs, "gcc", library, params={"parallel_comp": 8, "quantize": 1})
        peer = tl2cgen.Predictor(library, nthread=1)
        ours = functools.partial(tr.predict_proba, model, x, threads=1)
        assert np.allclose(ours()[:, 1], peer.predict(tl2cgen.DMatrix(x)).ravel())
        race("500 trees of 64 leaves, 30,000 rows", ours, "tl2cgen", lambda: peer.predict(tl2cgen.DMatrix(x)))


def forests():
    """A forest's default trees grow with its table, and the largest take another way through the code."""
    source, forest, x = credit_forest()
    race_to_predict(f"A forest of credit_data, {len(x):,} rows", forest, "scikit-learn", source, x)
    source = RandomForestClassifier(20, random_state=0).fit(*synthetic(20_000))
    forest, (x, _) = tr.from_sklearn(source), synthetic(100_000, seed=1)
    title = f"A forest of 20 trees of {forest.n_leaves // 20:,} leaves, 100,000 rows"
    race_to_predict(title, forest, "scikit-learn", source, x)


@functools.cache
def credit_forest():
    [(x, y)] = [(x, y) for name, _, x, y in reference_tables() if name == "credit_data"]
    x = pd.get_dummies(x, dtype=np.float64)
    source = RandomForestClassifier(random_state=0).fit(x, y)
    return source, tr.from_sklearn(source), x


def race_files(title, model, folder):
    """The peer only turns the same document into text and back, without checks, lines or a file."""
    path = Path(folder, "model.json")
    tr.save(model, path)
    text = path.read_text("utf-8")
    race(f"`load`, {title}", lambda: tr.load(path), "`json.loads`", lambda: json.loads(text), repeats=2)
    document = json.loads(text)
    race(
        f"`save`, {title}",
        lambda: tr.save(model, path),
        "`json.dumps`",
        lambda: json.dumps(document),
        repeats=2,
    )


def files():
    _, forest, _ = credit_forest()
    with tempfile.TemporaryDirectory() as folder:
        race_files(f"that forest's {forest.n_leaves:,} leaves", forest, folder)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10
        race_files("a tree of 100,000 leaves", tr.fit(*synthetic(100_000, n_classes=0), tr.Cart()), folder)
    print(f"\nPeak memory of the whole process, up to the forest's last load: {peak:.0f} MiB")


if __name__ == "__main__":
    print("| Work | treerules | Peer | Speed |\n|---|---|---|---|")
    for part in (trees, ensembles, compiled, forests, files):
        if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            part()
