"""Learns a tree from a real table, and prints its rules and SQL."""

from pathlib import Path

import treerules as tr

penguins = tr.read(Path(__file__).parent / "data" / "penguins.csv")
tree = tr.fit(penguins, "species")

print(tr.to_text(tree, plain=True), end="\n\n")
print(*tr.rules(tree, plain=True), sep="\n", end="\n\n")
print(tr.to_sql(tree, "postgres"), end="\n\n")
print(tr.verify(tree, data=penguins))
