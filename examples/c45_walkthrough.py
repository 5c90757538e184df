"""What C4.5 adds to ID3. Needs Graphviz.

python examples/c45_walkthrough.py [folder for the pictures]
"""

import sys
from pathlib import Path

import treerules as tr

DATA = Path(__file__).parent / "data"
pictures = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
pictures.mkdir(parents=True, exist_ok=True)


def show(splits):
    columns = (splits[name] for name in ("feature", "gain", "gain_ratio", "reason"))
    for feature, gain, ratio, reason in zip(*columns):
        print(f"{feature}  gain {gain:6.3f}  ratio {ratio:6.3f}  {reason}")


print("1. Gain favours columns with many values. ID3 picks the row number, which predicts nothing.")
melons = tr.read(DATA / "watermelon_2.csv")
print(tr.best_split(melons, "好瓜", tr.Id3(), categorical=["编号"]).feature)

print("\n2. Gain ratio divides by the entropy of the branches. Only gains of at least the average compete.")
show(tr.split_table(melons, "好瓜", tr.C45(min_samples_leaf=1), categorical=["编号"]))

print("\n3. Swap 纹理 for a column that only sets two melons apart. Its ratio is best; the guard stops it.")
bruised = {**melons, "碰伤": [number in (16, 17) for number in melons["编号"]]}
show(tr.split_table(bruised, "好瓜", tr.C45(), ignore=["编号", "纹理"]))

print("\n4. A threshold pays for the number of cuts that were tried, so its gain is lower than in ID3.")
measured = tr.read(DATA / "watermelon_3.csv")
for learner in (tr.Id3(), tr.C45()):
    splits = tr.split_table({"含糖率": measured["含糖率"]}, measured["好瓜"], learner)
    print(f"{type(learner).__name__}: 含糖率 <= {splits['test'][0].at}, gain {splits['gain'][0]:.3f}")

print("\n5. At each node: the gain before and after that charge, and the average that it had to reach.")
learner = tr.C45(min_samples_leaf=1, prune=False)
tree = tr.fit(measured, "好瓜", learner, ignore=["编号"])
for path in sorted({rule.path[:depth] for rule in tr.rules(tree) for depth in range(len(rule.path))}):
    splits = tr.split_table(measured, "好瓜", learner, ignore=["编号"], tree=tree, at=path)
    best = {name: column[splits["chosen"].index(True)] for name, column in splits.items()}
    figures = (
        "gain {uncorrected_gain:.3f} then {gain:.3f}, average {average_gain:.3f}, ratio {gain_ratio:.3f}"
    )
    print(list(path), best["feature"], figures.format(**best))

print("\n6. A melon without a value is shared among the branches. Pruning drops what may be chance.")
gappy = tr.read(DATA / "watermelon_2_alpha.csv")
for name, learner in (("unpruned", tr.C45(prune=False)), ("pruned", tr.C45())):
    tree = tr.fit(gappy, "好瓜", learner, ignore=["编号"])
    print(f"{name}: {tree.n_leaves} leaves")
    tr.draw(tree).save(pictures / f"c45-{name}.png")
