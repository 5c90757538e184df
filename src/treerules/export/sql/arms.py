"""A tree as one SQL CASE."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from attrs import frozen

from treerules.export.sql.dialect import Dialect
from treerules.export.sql.sums import SUBROUTINE_SIZE
from treerules.model.tree import Tree
from treerules.regions.conditions import Condition
from treerules.regions.ladder import ladder

When = tuple[int, str | None, int | None]
"""Its depth, its predicate unless it is an ELSE, and its leaf unless a CASE follows."""

_CALL_SIZE = 500
"""Calling a subroutine takes about as much code as a predicate of this many characters."""


@frozen
class Predicate:
    """True for some rows, and false or NULL for the others."""

    sql: str
    is_choice: bool = False  # whether its outermost operator is OR

    @property
    def enclosed(self) -> str:
        return f"({self.sql})" if self.is_choice else self.sql


def all_of(parts: Iterable[Predicate]) -> Predicate:
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    return Predicate(" AND ".join(part.enclosed for part in parts) or "1 = 1")


def any_of(parts: Iterable[Predicate]) -> Predicate:
    parts = list(parts)
    if len(parts) == 1:
        return parts[0]
    return Predicate(" OR ".join(part.sql for part in parts) or "1 = 0", bool(parts))


class ConditionWriter(Protocol):
    """`predicates.Writer`, which in turn needs a CASE for each look-up."""

    @property
    def dialect(self) -> Dialect: ...

    def predicate(self, condition: Condition) -> Predicate: ...


@frozen
class Case:
    """A tree's CASE, with a gap for each answer."""

    texts: list[str]  # before each gap, and after the last
    leaves: list[int]  # of each gap

    def filled(self, literals: Sequence[str]) -> str:
        return (
            "".join([text + literals[leaf] for text, leaf in zip(self.texts, self.leaves)]) + self.texts[-1]
        )


def case_of(tree: Tree, writer: ConditionWriter, margin: str = "") -> Case:
    arms = list(_arms(tree, writer))
    if len(arms) == 1:
        return Case(["", ""], [0])
    opening, _, closing = (writer.dialect.subroutine or "").partition("{0}")
    parted, cuts = _parts(arms) if opening else (set(), set())
    lines = [f"\n{margin}{'  ' * depth}" for depth in range(min(writer.dialect.nesting, len(arms)))]
    ends: list[str] = []  # of the chains that are open
    texts, leaves, text = [], [], ""
    for at, (depth, predicate, leaf) in enumerate(arms):
        line = lines[depth]
        if depth == len(ends):  # a chain starts. Each part of it gives NULL for the rows that it passes on.
            text += f"COALESCE({opening}CASE" if at in parted else "CASE"
            ends.append(f"{line}END{closing}, NULL)" if at in parted else f"{line}END")
        elif at in cuts:
            text += f"{line}END{closing}, {opening}CASE"
        text += f"{line}  WHEN {predicate} THEN " if predicate else f"{line}  ELSE "
        if leaf is not None:
            texts.append(text)
            leaves.append(leaf)
            text = "" if predicate else ends.pop()
    return Case([*texts, text], leaves)


def _parts(arms: Sequence[When]) -> tuple[set[int], set[int]]:
    """The first arms of chains that are too long to compile in place, and the arms where they are cut."""
    parted, cuts = set(), set()
    chains: list[list[tuple[int, int]]] = []  # that are open: the position and size of each WHEN
    for at, (depth, predicate, _) in enumerate(arms):
        if depth == len(chains):
            chains.append([])
        if predicate:
            chains[-1].append((at, len(predicate) + 40))
            continue
        chain = chains.pop()
        if (size := sum(own for _, own in chain)) > SUBROUTINE_SIZE:
            parted.add(chain[0][0])
            size, part = _CALL_SIZE, 0
            for position, own in chain:
                if part and part + own > SUBROUTINE_SIZE:
                    cuts.add(position)
                    size, part = size + _CALL_SIZE, 0
                part += own
        if chains:
            position, own = chains[-1][-1]
            chains[-1][-1] = position, own + size
    return parted, cuts


def _arms(tree: Tree, writer: ConditionWriter) -> Iterator[When]:
    """Where no CASE may open, arms repeat what leads to them."""
    deepest = writer.dialect.nesting - 1
    repeated: list[Condition] = []
    for arm in ladder(tree):
        if arm.depth < deepest:
            repeated.clear()
            yield arm.depth, None if arm.condition is None else writer.predicate(arm.condition).sql, arm.leaf
            continue
        del repeated[arm.depth - deepest :]
        conditions = repeated if arm.condition is None else [*repeated, arm.condition]
        if arm.leaf is None:
            repeated = conditions
        else:
            yield deepest, all_of(map(writer.predicate, conditions)).sql if conditions else None, arm.leaf
