"""The tree: a root, with what it reads and what it answers."""

import functools
from collections.abc import Callable, Iterable, Mapping
from itertools import compress
from operator import attrgetter
from typing import Any, TypeVar

import attrs
import numpy as np
from attrs import field, frozen

from treerules.errors import TreeRulesError
from treerules.model import completion
from treerules.model.constraints import Constraints, check_constraints
from treerules.model.nodes import Leaf, Node, Split, Test, preorder
from treerules.model.origin import UNKNOWN, Origin
from treerules.model.scalars import Label
from treerules.model.schema import Cutoff, Feature, Target, Task
from treerules.model.steps import Points, check_points

T = TypeVar("T")


class TreeModel:
    """What a tree and an ensemble share."""

    features: tuple[Feature, ...]
    target: Target
    origin: Origin

    @functools.cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def __attrs_post_init__(self) -> None:
        if not isinstance(self.origin, Origin):
            raise TreeRulesError(
                f"origin must be an Origin, not {self.origin!r}. For text, use with_notes()."
            )

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.classes

    @property
    def members(self) -> tuple["Tree", ...]:
        """An ensemble's trees, or a tree itself."""
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return functools.partial(type(self), **attrs.asdict(self, recurse=False)), ()  # type: ignore[arg-type]


M = TypeVar("M", bound=TreeModel)


@frozen(init=False, repr=False, getstate_setstate=False)
class Tree(TreeModel):
    """A decision tree, as an immutable value. Whatever is left out is inferred from the nodes."""

    root: Node
    features: tuple[Feature, ...]
    target: Target
    criterion: str
    class_weight: tuple[float, ...] | None
    constraints: Constraints | None = None
    cutoff: Cutoff | None = None  # on a probability; it decides the class of any leaf that an edit makes
    points: Points | None = None
    origin: Origin = field(default=UNKNOWN, eq=False)

    def __init__(
        self,
        root: Node,
        features: Iterable[Feature] | None = None,
        target: Target | str | None = None,
        *,
        criterion: str | None = None,
        class_weight: Mapping[Any, float] | Iterable[float] | None = None,
        constraints: Constraints | None = None,
        cutoff: Cutoff | None = None,
        points: Points | None = None,
        origin: Origin = UNKNOWN,
    ) -> None:
        if not isinstance(root, Node):
            raise TreeRulesError(f"A tree's root must be a Leaf or a Split, not {root!r}.")
        nodes = preorder(root)
        target = completion.complete_target(nodes, target, criterion)
        features = completion.complete_features(nodes, features)
        if constraints is not None:
            check_constraints(constraints, features, target)
        criterion = completion.complete_criterion(criterion, target.task, nodes)
        completion.check_statistics(nodes, target, criterion)
        class_weight = completion.complete_class_weight(class_weight, target)
        if cutoff is not None and not (
            isinstance(cutoff, Cutoff) and len(target.classes) == 2 and cutoff.label in target.classes
        ):
            raise TreeRulesError("cutoff must be None or a Cutoff for one of two classes. Use with_cutoff().")
        check_points(points, target.classes)
        self.__attrs_init__(
            root, features, target, criterion, class_weight, constraints, cutoff, points, origin
        )

    @property
    def n_leaves(self) -> int:
        return len(outline(self).leaves)

    @property
    def depth(self) -> int:
        """The number of tests on the longest path."""
        return max(outline(self).depths)

    @property
    def members(self) -> tuple["Tree", ...]:
        return (self,)

    def __repr__(self) -> str:
        leaves = "1 leaf" if self.n_leaves == 1 else f"{self.n_leaves} leaves"
        return f"<Tree: {self.task} of {self.target.name!r}, {leaves}, depth {self.depth}>"

    def __str__(self) -> str:
        from treerules.export.text import to_text  # exports import the model, so this cannot stand above

        return to_text(self)

    def _repr_html_(self) -> str:
        from treerules.export.text import tree_html

        return tree_html(self)


def check_model(model: object) -> None:
    if not isinstance(model, TreeModel):
        cure = "Wrap a node in Tree()." if isinstance(model, Node) else "Get one from fit() or load()."
        raise TreeRulesError(f"Expected a Tree, not a {type(model).__name__}. {cure}")


def check_tree(tree: object) -> None:
    if not isinstance(tree, Tree):
        check_model(tree)
        raise TreeRulesError(
            "This needs a single Tree, not an Ensemble. Pass one of its .trees, or learn a tree that "
            "imitates it with distill()."
        )


def with_notes(model: M, notes: str | None) -> M:
    """The model with your own `notes` in its origin. They are saved, and head generated files."""
    check_model(model)
    return attrs.evolve(model, origin=attrs.evolve(model.origin, notes=notes))  # type: ignore[misc]


def once_per_model(derive: Callable[[M], T], check: Callable[[M], None] = check_model) -> Callable[[M], T]:
    """Keeps a function's result with the model, which cannot change. Callers must not change it either."""

    @functools.wraps(derive)
    def cached(model: M) -> T:
        check(model)
        if derive not in model._derived:
            model._derived[derive] = derive(model)
        result: T = model._derived[derive]
        return result

    return cached


def once_per_tree(derive: Callable[[Tree], T]) -> Callable[[Tree], T]:
    return once_per_model(derive, check_tree)


@frozen
class Outline:
    """A tree's nodes in preorder. All else refers to a node by its position in `nodes`."""

    nodes: tuple[Node, ...]
    parents: tuple[int, ...]  # -1 for the root
    children: tuple[tuple[int, ...], ...]
    depths: tuple[int, ...]
    leaves: tuple[int, ...]  # rule id n is the leaf at leaves[n - 1]


@once_per_tree
def outline(tree: Tree) -> Outline:
    nodes, depths, waiting = preorder(tree.root), [], [0]
    for node in nodes:
        depths.append(depth := waiting.pop())
        if isinstance(node, Split):
            waiting += [depth + 1] * len(node.children)
    # Ordered by depth, the nodes after the root are the children of each split in turn.
    counts = np.array([len(node.children) if isinstance(node, Split) else 0 for node in nodes])
    by_depth = np.argsort(depths, kind="stable")
    parents, ends = np.full(len(nodes), -1), np.empty(len(nodes), np.intp)
    parents[by_depth[1:]] = by_depth.repeat(counts[by_depth])
    ends[by_depth] = counts[by_depth].cumsum() + 1
    order = tuple(by_depth.tolist())
    children = [order[first:end] for first, end in zip((ends - counts).tolist(), ends.tolist())]
    leaves = np.flatnonzero(counts == 0).tolist()
    return Outline(tuple(nodes), tuple(parents.tolist()), tuple(children), tuple(depths), tuple(leaves))


@once_per_tree
def leaves(tree: Tree) -> tuple[Leaf, ...]:
    """The leaves, in the order of their rule ids."""
    return tuple(node for node in outline(tree).nodes if isinstance(node, Leaf))


@once_per_tree
def split_tests(tree: Tree) -> tuple[Test, ...]:
    """The tests, in preorder."""
    shape = outline(tree)
    return tuple(map(attrgetter("test"), compress(shape.nodes, shape.children)))


@once_per_tree
def leaves_below(tree: Tree) -> tuple[int, ...]:
    """For each node, how many leaves its subtree has."""
    shape = outline(tree)
    counts = [0 if children else 1 for children in shape.children]
    for position in range(len(counts) - 1, 0, -1):
        counts[shape.parents[position]] += counts[position]
    return tuple(counts)


@once_per_model
def tested_features(model: TreeModel) -> tuple[Feature, ...]:
    """The features that prediction needs: those that a split tests, an offset, and what look-ups derive."""
    names = {test.feature for tree in model.members for test in split_tests(tree)}
    names |= {offset.feature} if (offset := getattr(model, "offset", None)) else set()
    names |= {name for each in model.features if each.name in names for name, _ in each.derived}
    return tuple(feature for feature in model.features if feature.name in names)
