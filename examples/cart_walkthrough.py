"""CART: how to keep a tree small, and what trees do badly. Needs Matplotlib.

python examples/cart_walkthrough.py [folder for the pictures]
"""

import sys
from contextlib import contextmanager
from itertools import combinations
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

import treerules as tr
from treerules import plot

DATA = Path(__file__).parent / "data"
pictures = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
pictures.mkdir(parents=True, exist_ok=True)


@contextmanager
def panels(name, *titles):
    """Axes side by side, saved as one picture."""
    figure, axes = plt.subplots(1, len(titles), figsize=(4.4 * len(titles), 3.3), layout="constrained")
    for ax, title in zip(axes, titles):
        ax.set_title(title)
    yield axes
    figure.savefig(pictures / name, dpi=90)
    plt.close(figure)


print("1. With no limit, a tree fences in every stray point.")
moons = tr.read(DATA / "moons.csv")
trees = {"no limit": tr.fit(moons, "label", tr.Cart())}
limits = {"max_depth": 2, "min_samples_split": 10, "min_samples_leaf": 6, "max_leaf_nodes": 4}
for option, value in limits.items():
    trees[f"{option}={value}"] = tr.fit(moons, "label", tr.Cart(**{option: value}))
for limit, tree in trees.items():
    print(f"{limit}: {tree.n_leaves} leaves, training accuracy {tr.score(tree, moons):.2f}")
with panels("cart-moons.png", "no limit", "min_samples_leaf=6") as axes:
    for ax in axes:
        plot.decision_regions(trees[ax.get_title()], moons, ax=ax)

print("\n2. A regression tree predicts in steps. Held-out rows show when it has too many.")
penguins = tr.read(DATA / "penguins.csv")
weighed = [row for row, mass in enumerate(penguins["body_mass_g"]) if mass is not None]
birds = {name: [values[row] for row in weighed] for name, values in penguins.items()}
flippers = {name: birds[name] for name in ("flipper_length_mm", "body_mass_g")}
learners = {"no limit": tr.Cart(), "max_depth=3": tr.Cart(max_depth=3)}
with panels("cart-steps.png", *learners) as axes:
    for ax, learner in zip(axes, learners.values()):
        plot.regression_curve(tr.fit(flippers, "body_mass_g", learner), flippers, ax=ax)
with panels("cart-learning.png", *learners) as axes:
    for ax, (limit, learner) in zip(axes, learners.items()):
        curve = tr.learning_curve(birds, "body_mass_g", learner)
        print(f"{limit}: R² {curve['train_score'][-1]:.2f} trained, {curve['test_score'][-1]:.2f} held out")
        plot.learning_curve(curve, ax=ax).set(ylabel="R²", ylim=(0.5, 1.02))

print("\n3. Pruning removes the splits that gain least. Cross-validation says how many.")
full, pruned = (tr.fit(birds, "body_mass_g", tr.Cart(ccp_alpha=alpha)) for alpha in (0, "cv"))
print(f"{full.n_leaves} leaves before pruning, {pruned.n_leaves} after")
with panels("cart-pruning.png", "pruning path", "importances after pruning") as (left, right):
    plot.pruning_path(full, ax=left)
    plot.importances(pruned, ax=right)

print("\n4. Boundaries run parallel to the axes. Turn the data, and one split becomes a staircase.")
points = np.random.default_rng(0).uniform(-1, 1, (200, 2))
side = np.where(points[:, 0] > 0, "right", "left")
with panels("cart-rotated.png", "upright", "turned by 45°") as axes:
    for ax, angle in zip(axes, (0, np.pi / 4)):
        turned = points @ [[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]]
        tree = tr.fit(turned, side, tr.Cart())
        print(f"{ax.get_title()}: {tree.n_leaves} leaves")
        plot.decision_regions(tree, turned, side, ax=ax)

print("\n5. Trees are unstable. Two flowers fewer, and many of the others get another answer.")
iris = tr.read(DATA / "iris.csv")
sepals = {name: iris[name] for name in ("Sepal.Length", "Sepal.Width", "Species")}
fewer = {name: np.delete(values, [14, 15]) for name, values in sepals.items()}
shallow = tr.Cart(criterion="entropy", max_depth=2)
before, after = tr.fit(sepals, "Species", shallow), tr.fit(fewer, "Species", shallow)
print(f"{(tr.predict(before, sepals) != tr.predict(after, sepals)).sum()} of 150 predictions change")
with panels("cart-unstable.png", "150 flowers", "148 flowers") as (left, right):
    plot.decision_regions(before, sepals, ax=left)
    plot.decision_regions(after, fewer, ax=right)

print("\n6. A forest averages many trees, and a distilled tree imitates the forest. Are they steadier?")
samples = [np.random.default_rng(seed).permutation(150)[:120] for seed in range(8)]
learners = {
    "CART": tr.Cart(max_leaf_nodes=6),
    "forest": tr.Forest(),
    "distilled": tr.Distilled(max_leaf_nodes=6),
}
for name, learner in learners.items():
    tables = ({column: np.take(values, rows) for column, values in sepals.items()} for rows in samples)
    answers = [tr.predict(tr.fit(table, "Species", learner), sepals) for table in tables]
    changes = np.mean([one != other for one, other in combinations(answers, 2)])
    print(f"{name}: {changes:.0%} of predictions change")
