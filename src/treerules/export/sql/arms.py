"""A tree as one SQL CASE."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from treerules.export.ladder import ladder
from treerules.export.sql.predicates import Writer, all_of
from treerules.model.tree import Tree
from treerules.regions.conditions import Condition

Arm = tuple[int, str | None, int | None]
"""Its depth, its predicate unless it is an ELSE, and its leaf unless a CASE follows."""

SUBROUTINE_SIZE = 8_000
"""In characters. Trino failed to compile 49,000."""


@frozen
class Case:
    """A tree's CASE, with a gap for each answer."""

    texts: list[str]  # before each gap, and after the last
    leaves: list[int]  # of each gap

    def filled(self, literals: Sequence[str]) -> str:
        return (
            "".join([text + literals[leaf] for text, leaf in zip(self.texts, self.leaves)]) + self.texts[-1]
        )


def case_of(tree: Tree, writer: Writer, margin: str = "") -> Case:
    arms = list(_arms(tree, writer))
    if len(arms) == 1:
        return Case(["", ""], [0])
    opening, _, closing = (writer.dialect.subroutine or "").partition("{0}")
    cuts = _subroutine_starts(arms) if opening else set()
    texts, leaves, text, n_open = [], [], "CASE", [0] * (writer.dialect.nesting + 1)
    for at, (depth, predicate, leaf) in enumerate(arms):
        line = f"\n{margin}{'  ' * depth}"
        if at in cuts:
            text += f"{line}  ELSE {opening}CASE"
            n_open[depth] += 1
        text += f"{line}  WHEN {predicate} THEN " if predicate else f"{line}  ELSE "
        if leaf is None:
            text += "CASE"
            continue
        texts.append(text)
        leaves.append(leaf)
        text = ""
        if not predicate:
            text, n_open[depth] = f"{line}END" + f"{closing} END" * n_open[depth], 0
    return Case([*texts, text], leaves)


def _subroutine_starts(arms: Sequence[Arm]) -> set[int]:
    """The arms at which the rest of a chain moves to a subroutine, so that no part is too long to compile."""
    starts: set[int] = set()
    sizes: dict[int, int] = {}  # of what follows in the chain at each depth, and is in no subroutine yet
    for at, (depth, predicate, leaf) in reversed(list(enumerate(arms))):
        size = len(predicate or "") + 40 + (sizes[depth + 1] if leaf is None else 0)
        sizes[depth] = size + (sizes[depth] if predicate else 0)
        if predicate and sizes[depth] > SUBROUTINE_SIZE and at and (arms[at - 1][0] >= depth):
            starts.add(at)
            sizes[depth] = 0
    return starts


def _arms(tree: Tree, writer: Writer) -> Iterator[Arm]:
    """Where no CASE may open, arms repeat what leads to them."""
    deepest = writer.dialect.nesting - 1
    repeated: list[Condition] = []
    for rung in ladder(tree):
        del repeated[max(rung.depth - deepest, 0) :]
        conditions = repeated if rung.condition is None else [*repeated, rung.condition]
        if rung.leaf is None and rung.depth >= deepest:
            repeated = conditions
        else:
            predicate = all_of(map(writer.predicate, conditions)).sql if conditions else None
            yield min(rung.depth, deepest), predicate, rung.leaf
