"""ID3, step by step. Needs Graphviz.

python examples/id3_walkthrough.py [folder for the pictures]
"""

import sys
from pathlib import Path

import treerules as tr

DATA = Path(__file__).parent / "data"
pictures = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
pictures.mkdir(parents=True, exist_ok=True)

print("1. Entropy says how mixed the labels are, and gain how much of that a column removes.")
melons = tr.read(DATA / "watermelon_2.csv")
print(f"entropy {tr.entropy(melons['好瓜']):.3f}")
for name in ("色泽", "根蒂", "敲声", "纹理", "脐部", "触感"):
    print(f"gain of {name} {tr.information_gain(melons[name], melons['好瓜']):.3f}")

print("\n2. ID3 gives each level of the best column a branch, and repeats that in every branch.")
tree = tr.fit(melons, "好瓜", tr.Id3(), ignore=["编号"])
print(tree)
tr.draw(tree).save(pictures / "id3-watermelon.png")

print("\n3. split_table shows any node as training saw it, so each test has its reason.")
for path in sorted({rule.path[:depth] for rule in tr.rules(tree) for depth in range(len(rule.path))}):
    splits = tr.split_table(melons, "好瓜", tr.Id3(), ignore=["编号"], tree=tree, at=path)
    best = {name: column[splits["chosen"].index(True)] for name, column in splits.items()}
    branches = (f"{n:g} at {bits:.3f}" for n, bits in zip(best["branch_weights"], best["branch_entropies"]))
    tied = [name for name, reason in zip(splits["feature"], splits["reason"]) if reason.startswith("ties")]
    print(f"{list(path)} {best['feature']}: gain {best['gain']:.3f}, {', '.join(branches)}, ties {tied}")

print("\n4. No melon reached 色泽 = 浅白, so that leaf answers as its parent would.")
print(tr.predict(tree, [{"纹理": "清晰", "根蒂": "稍蜷", "色泽": "浅白", "触感": "硬滑"}])[0])

print("\n5. Plain lists work too, and small whole numbers are categories. Of equal gains the first wins.")
activity = tr.read(DATA / "activity.csv")
names = ["天气", "温度", "湿度", "风速"]
rows, labels = [list(row) for row in zip(*(activity[name] for name in names))], activity["活动"]
print(f"entropy {tr.entropy(labels):.4f}")
splits = tr.split_table(rows, labels, tr.Id3(), feature_names=names)
for name, gain, reason in zip(splits["feature"], splits["gain"], splits["reason"]):
    print(f"{name} {gain:.4f} {reason}")
tree = tr.fit(rows, labels, tr.Id3(), feature_names=names)
print("[1, 1, 1, 0] gives", tr.predict(tree, [[1, 1, 1, 0]])[0])
