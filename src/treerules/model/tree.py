"""The tree: a root, with what it reads and what it answers."""

import functools
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

from attrs import frozen

from treerules.errors import TreeRulesError
from treerules.model import completion
from treerules.model.nodes import Leaf, Node, Split, preorder
from treerules.model.scalars import Label
from treerules.model.schema import Feature, Target, Task

T = TypeVar("T")


@frozen(init=False, repr=False, getstate_setstate=False)
class Tree:
    """A decision tree, as an immutable value. Whatever is left out is inferred from the nodes."""

    root: Node
    features: tuple[Feature, ...]
    target: Target
    criterion: str
    class_weight: tuple[float, ...] | None

    def __init__(
        self,
        root: Node,
        features: Iterable[Feature] | None = None,
        target: Target | str | None = None,
        *,
        criterion: str | None = None,
        class_weight: Mapping[Any, float] | Iterable[float] | None = None,
    ) -> None:
        if not isinstance(root, Node):
            raise TreeRulesError(f"A tree's root must be a Leaf or a Split, not {root!r}.")
        nodes = list(preorder(root))
        target = completion.complete_target(nodes, target, criterion)
        self.__attrs_init__(
            root,
            completion.complete_features(nodes, features),
            target,
            completion.complete_criterion(criterion, target.task),
            completion.complete_class_weight(class_weight, target),
        )

    @property
    def task(self) -> Task:
        return self.target.task

    @property
    def classes(self) -> tuple[Label, ...]:
        return self.target.classes

    @property
    def n_leaves(self) -> int:
        return len(outline(self).leaves)

    @property
    def depth(self) -> int:
        """The number of tests on the longest path."""
        return max(outline(self).depths)

    @functools.cached_property
    def _derived(self) -> dict[object, Any]:
        return {}

    def __reduce__(self) -> tuple[Any, ...]:
        build = functools.partial(Tree, criterion=self.criterion, class_weight=self.class_weight)
        return build, (self.root, self.features, self.target)

    def __repr__(self) -> str:
        leaves = "1 leaf" if self.n_leaves == 1 else f"{self.n_leaves} leaves"
        return f"<Tree: {self.task} of {self.target.name!r}, {leaves}, depth {self.depth}>"

    def __str__(self) -> str:
        return display(self)


@functools.singledispatch
def display(value: object) -> str:
    """What `print` shows. The text exporter registers itself here, as the model imports no exporter."""
    return repr(value)


def check_tree(tree: object) -> None:
    if not isinstance(tree, Tree):
        cure = "Wrap a node in Tree()." if isinstance(tree, Node) else "Get one from fit() or load()."
        raise TreeRulesError(f"Expected a Tree, not a {type(tree).__name__}. {cure}")


def once_per_tree(derive: Callable[[Tree], T]) -> Callable[[Tree], T]:
    """Keeps a function's result with the tree, which cannot change. Callers must not change it either."""

    @functools.wraps(derive)
    def cached(tree: Tree) -> T:
        check_tree(tree)
        if derive not in tree._derived:
            tree._derived[derive] = derive(tree)
        result: T = tree._derived[derive]
        return result

    return cached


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
    nodes: list[Node] = []
    parents: list[int] = []
    children: list[list[int]] = []
    depths: list[int] = []
    stack = [(tree.root, -1, 0)]
    while stack:
        node, parent, depth = stack.pop()
        position = len(nodes)
        nodes.append(node)
        parents.append(parent)
        children.append([])
        depths.append(depth)
        if parent >= 0:
            children[parent].append(position)
        if isinstance(node, Split):
            stack += [(child, position, depth + 1) for child in reversed(node.children)]
    leaves = tuple(position for position, node in enumerate(nodes) if isinstance(node, Leaf))
    return Outline(tuple(nodes), tuple(parents), tuple(map(tuple, children)), tuple(depths), leaves)


@once_per_tree
def leaves(tree: Tree) -> tuple[Leaf, ...]:
    """The leaves, in the order of their rule ids."""
    return tuple(node for node in outline(tree).nodes if isinstance(node, Leaf))


@once_per_tree
def leaves_below(tree: Tree) -> tuple[int, ...]:
    """For each node, how many leaves its subtree has."""
    plan = outline(tree)
    counts = [0 if children else 1 for children in plan.children]
    for position in range(len(counts) - 1, 0, -1):
        counts[plan.parents[position]] += counts[position]
    return tuple(counts)


@once_per_tree
def tested_features(tree: Tree) -> tuple[Feature, ...]:
    """The features that prediction needs."""
    names = {node.test.feature for node in outline(tree).nodes if isinstance(node, Split)}
    return tuple(feature for feature in tree.features if feature.name in names)
