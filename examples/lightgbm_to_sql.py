"""From a LightGBM model to verified SQL. Needs LightGBM, scikit-learn and pandas."""

from pathlib import Path

import duckdb
import pandas as pd
from lightgbm import LGBMClassifier

import treerules as tr

X = pd.read_csv(
    Path(__file__).parent / "data" / "penguins.csv", dtype={"island": "category", "sex": "category"}
)
y = X.pop("species")
classifier = LGBMClassifier(n_estimators=10, verbose=-1).fit(X, y)

model = tr.from_lightgbm(classifier, data=X)
sql = tr.to_sql(model, "duckdb")
print(tr.verify(model, duckdb.connect(), sql=sql))
