"""Risk segments that a credit committee can approve: python examples/segment_loans.py credit_data.csv"""

import sys

import pandas as pd

import treerules as tr

loans = pd.read_csv(sys.argv[1])
holdout = loans.sample(frac=0.3, random_state=0)
first = tr.Tree(tr.Split(tr.Groups("Records", [["no"], ["yes"]]), [tr.Leaf("good"), tr.Leaf("bad")]))
steps = dict.fromkeys(loans.select_dtypes("number"), 50) | {"Income": 10, "Seniority": 1, "Age": 5, "Time": 6}
risk = {"Income": "decreasing", "Debt": "increasing"}
learner = tr.Cart(monotone=risk, label="bad", thresholds=steps, min_samples_leaf=0.03, ccp_alpha="cv")
tree = tr.fit(loans.drop(holdout.index), "Status", learner, start=first)
print(pd.DataFrame(tr.rule_table(tree, holdout, label="bad", plain=True)).round(3).to_string(index=False))
print(tr.to_sql(tree, "duckdb", output="probability", label="bad"), tr.verify(tree, data=holdout), sep="\n")
