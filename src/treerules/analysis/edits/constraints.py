"""Whether an edited tree still obeys its constraints."""

from attrs import evolve

from treerules.analysis.monotonicity import Violation, violations
from treerules.errors import warn
from treerules.model.tree import Tree


def broken_constraints(tree: Tree) -> dict[str, tuple[str, Violation]]:
    """For each feature in which the tree goes against them, the direction and a witness."""
    if tree.constraints is None:
        return {}
    return {
        name: (direction, witness)
        for name, direction in tree.constraints.monotone
        if (witness := next(violations(tree, name, direction, tree.constraints.label, None), None))
    }


def upheld(tree: Tree, cause: str) -> Tree:
    """The tree, with only the constraints that still hold. It warns of the others."""
    broken = broken_constraints(tree)
    if tree.constraints is None or not broken:
        return tree
    for name, (direction, witness) in broken.items():
        warn(f"{cause} broke the constraint that {name!r} is {direction}, so the tree drops it: {witness}.")
    kept = [pair for pair in tree.constraints.monotone if pair[0] not in broken]
    return evolve(tree, constraints=evolve(tree.constraints, monotone=kept) if kept else None)
