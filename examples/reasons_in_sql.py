"""A boosted credit model as verified SQL that gives the decision and four worded reasons. Needs LightGBM."""

import duckdb
import numpy as np
import pandas as pd
from lightgbm import LGBMClassifier

import treerules as tr

words = {"Debt is high": "debt", "Paid late": "arrears", "Low income": "income", "New in the job": "tenure"}
X = pd.DataFrame(np.random.default_rng(0).gamma(2, size=(2000, 4)), columns=list(words.values()))
y = np.where(X @ [1, 1, -1, -1] + np.random.default_rng(1).normal(size=2000) > 1, "decline", "accept")
model = tr.from_lightgbm(LGBMClassifier(n_estimators=20, num_leaves=8, verbose=-1).fit(X, y), data=X)
sql = tr.to_select(model, "duckdb", "X", outputs=["prediction", "reasons"], label="decline", groups=words)
print(duckdb.sql(sql).limit(5), tr.verify(model, duckdb.connect(), sql=sql, label="decline", groups=words))
