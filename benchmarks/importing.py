"""Processor time and peak memory of a default forest of `credit_data`, from scikit-learn to each export.

Run: python benchmarks/importing.py [FILE]

With a FILE, it times the import of a LightGBM model with 2,000 trees of 255 leaves instead. The first run
only trains that model and saves it there, so that training does not count in the peak memory.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import lightgbm
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from workloads import reference_tables, synthetic

import treerules as tr


def timed(name, step):
    start = time.process_time()
    result = step()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {name} | {time.process_time() - start:.1f} s | {megabytes:.0f} MB |", flush=True)
    return result


def forest_to_exports():
    features, target = next(table[2:] for table in reference_tables() if table[0] == "credit_data")
    text = make_column_selector(dtype_exclude="number")
    encode = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
    forest = make_pipeline(encode, RandomForestClassifier(random_state=0)).fit(features, target)

    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "forest.json"
        model = timed("`from_sklearn`, with its check", lambda: tr.from_sklearn(forest))
        timed("`save`", lambda: tr.save(model, path))
        model = None  # so that the exports start from a model that has cached nothing
        model = timed("`load`", lambda: tr.load(path))
    timed("`to_python`", lambda: tr.to_python(model))
    timed("`to_select`", lambda: tr.to_select(model, "duckdb", "applicants"))
    print(repr(model))


def large_ensemble(path):
    x, y = synthetic(20_000)
    if not path.exists():
        options = {"objective": "binary", "num_leaves": 255, "min_data_in_leaf": 5, "learning_rate": 0.002}
        lightgbm.train(options | {"verbose": -1}, lightgbm.Dataset(x, y), 2000).save_model(path)
        return
    model = timed("`from_lightgbm`, 2,000 trees of 255 leaves", lambda: tr.from_lightgbm(path))
    timed("Its first `predict`, of 1,000 rows", lambda: tr.predict(model, x[:1000]))


if __name__ == "__main__":
    print("| Step | Time | Peak memory so far |\n|---|---|---|")
    large_ensemble(Path(sys.argv[1])) if sys.argv[1:] else forest_to_exports()
