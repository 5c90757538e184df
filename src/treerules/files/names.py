"""The names of a file's columns."""

from collections import Counter
from collections.abc import Mapping

from treerules.errors import Option, TreeRulesError, listing
from treerules.files.options import Expected
from treerules.files.raw import RawTable, tidied, tidy


def numbered(position: int) -> str:
    return f"column_{position + 1}"


def column_positions(raw: RawTable, expected: Mapping[str, Expected], *, has_header: bool) -> dict[str, int]:
    """Each column's place in the file, by its tidied name or by the name that it is expected under."""
    in_order = {name: each.position for name, each in expected.items() if each.position is not None}
    if not has_header and len(in_order) == len(raw.header) and in_order.keys().isdisjoint(raw.header):
        return in_order
    names = _spelled_names(raw, expected) if raw.syntax == "csv" else dict(enumerate(raw.header))
    names = _without_copies(raw, names)
    if repeated := [name for name, count in Counter(names.values()).items() if count > 1]:
        raise TreeRulesError(
            f"The header of {raw.name} names {listing(repeated)} more than once. Rename them or, if other "
            "lines stand above the header, give their number as ",
            Option("skip"),
            ".",
        )
    respelled = _by_lower_case({*expected}) if raw.syntax == "csv" else {}
    renames = {
        name: respelled[key] for key, name in _by_lower_case({*names.values()}).items() if key in respelled
    }
    return {renames.get(name, name): position for position, name in names.items()}


def _without_copies(raw: RawTable, names: dict[int, str]) -> dict[int, str]:
    """A join often gives its key twice, under one name and with the same cells."""
    firsts = {name: position for position, name in reversed(names.items())}
    return {
        position: name
        for position, name in names.items()
        if firsts[name] == position
        or raw.count(f"{raw.spelling(position)} IS DISTINCT FROM {raw.spelling(firsts[name])}")
    }


def _spelled_names(raw: RawTable, expected: Mapping[str, Expected]) -> dict[int, str]:
    """A column with neither a name nor values is none."""
    known = {tidy(name): name for name in expected} | {name: name for name in expected}
    names = {}
    for position, spelling in enumerate(raw.header):
        if name := known.get(spelling) or known.get(tidy(spelling)) or tidy(spelling):
            names[position] = name
        elif raw.workspace.run(f"SELECT 1 FROM cells WHERE {tidied(raw.spelling(position))} <> '' LIMIT 1"):
            names[position] = numbered(position)
    return names


def _by_lower_case(names: set[str]) -> dict[str, str]:
    """The names that letter case alone does not make ambiguous."""
    counts = Counter(map(str.lower, names))
    return {name.lower(): name for name in names if counts[name.lower()] == 1}
