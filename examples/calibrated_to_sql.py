"""A calibrated pipeline as verified SQL: python examples/calibrated_to_sql.py credit_data.csv"""

import sys

import duckdb
import pandas as pd
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import treerules as tr

X = pd.read_csv(sys.argv[1], dtype=dict.fromkeys(["Home", "Marital", "Records", "Job"], "category"))
y = X.pop("Status")
ratio = FunctionTransformer(lambda loans: loans.assign(ltv=loans.Amount / loans.Price))
pipeline = make_pipeline(ratio, HistGradientBoostingClassifier(max_iter=20, max_depth=3))
source = CalibratedClassifierCV(pipeline, ensemble=False).fit(X, y)

model = tr.with_points(tr.from_sklearn(source, data=X, derived={"ltv": "Amount / Price"}), "good")
print(tr.to_select(model, "duckdb", "loans", outputs=["probability", "points"]))
print(tr.verify(model, duckdb.connect(), data=X, output="probability", label="bad"))
print(tr.verify(model, duckdb.connect(), data=X, output="points"))
