"""Processor time and peak memory of a default forest of `credit_data`, from scikit-learn to each export.

Run: python benchmarks/importing.py
"""

import resource
import tempfile
import time
from pathlib import Path

from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from workloads import reference_tables

import treerules as tr


def timed(name, step):
    start = time.process_time()
    result = step()
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"| {name} | {time.process_time() - start:.1f} s | {megabytes:.0f} MB |", flush=True)
    return result


features, target = next(table[2:] for table in reference_tables() if table[0] == "credit_data")
text = make_column_selector(dtype_exclude="number")
encode = make_column_transformer((OrdinalEncoder(), text), remainder="passthrough")
forest = make_pipeline(encode, RandomForestClassifier(random_state=0)).fit(features, target)

print("| Step | Time | Peak memory so far |\n|---|---|---|")
with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "forest.json"
    model = timed("`from_sklearn`, with its check", lambda: tr.from_sklearn(forest))
    timed("`save`", lambda: tr.save(model, path))
    model = None  # so that the exports start from a model that has cached nothing
    model = timed("`load`", lambda: tr.load(path))
timed("`to_python`", lambda: tr.to_python(model))
timed("`to_select`", lambda: tr.to_select(model, "duckdb", "applicants"))
print(repr(model))
