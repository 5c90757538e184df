"""The contributions of a large model, by joining each row to tables of the model's paths.

Each input becomes a small code, which tells all the conditions on it apart. Rows with the same codes have the
same contributions, so the packed codes are the key by which those are joined back, and a table needs no id.

Each leg is a bit, in a word of 30 bits that neighbouring leaves share. So a leaf is only its value and
the bits of its legs, and a row is tested once for each word. `templates/contributions.jinja` has the query.

A leg of k conditions takes k bits. The conditions that hold add 1, 1, 2, 4, ... to them, so only all together
reach the highest bit, which is the leg's own.
"""

import itertools
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from attrs import frozen
from toolz import groupby

from treerules.analysis.explanation.paths import Leg, Path, Paths, quadrature
from treerules.errors import TreeRulesError
from treerules.export.rendering import render
from treerules.export.sql.formulas import constant
from treerules.export.sql.predicates import Writer
from treerules.export.sql.stages import Chain
from treerules.model.scalars import Label
from treerules.regions.conditions import Condition, Levels, Ranges

_WORD = 29
"""Conditions in a word. Its lowest bit is always set, and twice its highest is still a 32-bit integer."""
_MOST_PACKED = 2**62

Run = tuple[int, int]
"""The first and the last of some codes in a row."""


class Joined(NamedTuple):
    """What the next stage needs to read the part of each player."""

    parts: dict[str, str]
    keys: list[str]  # columns that only the join needs
    join: str
    tables: str


@frozen
class _Coding:
    """A value has the number of the first of the `cells` that holds it, or else the next. Missing is 0."""

    cells: Sequence[Condition]
    runs: dict[Condition, list[Run]]  # the codes that each condition holds, apart from 0

    def sql(self, feature: str, writer: Writer) -> str:
        tests = [f"{writer.value(feature)} IS NULL", *(writer.predicate(each).sql for each in self.cells)]
        arms = "".join(f" WHEN {test} THEN {code}" for code, test in enumerate(tests))
        return f"CASE{arms} ELSE {len(tests)} END"


def add_path_tables(chain: Chain, writer: Writer, paths: Paths) -> Joined:
    """Adds the stages that give each row its key."""
    dialect = chain.dialect
    if (most := max(_width(path.legs) for path in paths.paths)) > _WORD:
        raise TreeRulesError(
            f"A path tests {most} features, and SQL explains paths of up to {_WORD}. Train "
            "shallower trees, or use to_code(..., reasons=True)."
        )
    conditions = dict.fromkeys(each for path in paths.paths for leg in path.legs for each in leg.conditions)
    codings = {
        name: _coding(name, own) for name, own in groupby(lambda each: each.feature, conditions).items()
    }
    numbers = {name: number for number, name in enumerate(codings, 1)}
    players = dict.fromkeys(leg.player for path in paths.paths for leg in path.legs)
    parts = {player: number for number, player in enumerate(players, 1)}
    codes = {f"c{numbers[name]}": coding.sql(name, writer) for name, coding in codings.items()}
    chain.add(codes)
    keys = _packed(chain, zip(codes, (len(coding.cells) + 2 for coding in codings.values())))
    chain.add(keys)

    tests: list[list[object]] = []
    leaves: list[list[object]] = []
    for word, (bits, own) in enumerate(_words(paths.paths), 1):
        for path in own:
            leaves.append(
                [len(leaves) + 1, word, sum(map(bits.__getitem__, path.legs)), dialect.literal(path.value)]
            )
        for leg, bit in bits.items():
            votes = [
                bit >> min(place, len(leg.conditions) - 1) for place in range(1, len(leg.conditions) + 1)
            ]
            shared = [word, bit, parts[leg.player], dialect.literal(leg.share)]
            for condition, vote in zip(leg.conditions, votes):
                for at, (low, high) in enumerate(codings[condition.feature].runs[condition] or [(1, 0)]):
                    missing = int(condition.missing and not at)
                    tests.append([*shared, numbers[condition.feature], low, high, missing, vote])

    def rows(cells: Iterable[Sequence[object]]) -> str:
        return dialect.rows([list(map(str, row)) for row in cells])

    points = zip(*(each.tolist() for each in quadrature(paths.longest)))
    tables = render(
        "contributions.jinja",
        prefix=chain.prefix.removesuffix("_") + "_",
        stage=chain.stages[-1].name,
        keys=[dialect.quote(chain.own(name)) for name in keys],
        codes=[dialect.quote(chain.own(name)) for name in codes],
        tests=rows(tests),
        leaves=rows(leaves),
        features=rows([number] for number in numbers.values()),
        players=parts.values(),
        slots=range(1, paths.longest + 1),
        points=[[constant(each, dialect) for each in (t, 1 - t, weight)] for t, weight in points],
        has=lambda bits, bit: f"{dialect.remainder.format(bits, f'(2 * {bit})')} >= {bit}",
        zero=constant(0.0, dialect),
        one=constant(1.0, dialect),
        types=dialect.types,
        fence=f" {dialect.sums.fence}".rstrip(),
    )
    matches = " AND ".join(f"e.treerules_key{at} = {chain.read(name)}" for at, name in enumerate(keys, 1))
    return Joined(
        {name: f"e.treerules_part{number}" for name, number in parts.items()},
        [*codes, *keys],
        f"\nLEFT JOIN {chain.prefix.removesuffix('_')}_explained AS e ON {matches}",
        tables,
    )


def _coding(feature: str, conditions: Sequence[Condition]) -> _Coding:
    """A feature's conditions are all of one kind."""
    ranges = [each for each in conditions if isinstance(each, Ranges)]
    if not ranges:
        return _coding_of_levels(feature, [each for each in conditions if isinstance(each, Levels)])
    cuts = sorted({cut for each in ranges for span in each.spans for cut in span if cut is not None})
    codes = {cut: code for code, cut in enumerate(cuts, 1)}
    runs: dict[Condition, list[Run]] = {
        each: [(codes.get(low, 0) + 1, codes.get(high, len(cuts) + 1)) for low, high in each.spans]
        for each in ranges
    }
    return _Coding([Ranges(feature, ((None, cut),), missing=False) for cut in cuts], runs)


def _coding_of_levels(feature: str, conditions: Sequence[Levels]) -> _Coding:
    """Categories that the same conditions list share a code."""
    listed_by: dict[Label, list[int]] = {}
    for at, condition in enumerate(conditions):
        for value in condition.values:
            listed_by.setdefault(value, []).append(at)
    alike = [
        values for _, values in sorted(groupby(lambda value: tuple(listed_by[value]), listed_by).items())
    ]
    runs: dict[Condition, list[Run]] = {}
    for condition in conditions:
        holds = [*(condition.holds(values[0]) for values in alike), condition.others]
        stretches = itertools.groupby(enumerate(holds, 1), lambda pair: pair[1])
        held = ([code for code, _ in stretch] for is_held, stretch in stretches if is_held)
        runs[condition] = [(codes[0], codes[-1]) for codes in held]
    return _Coding([Levels(feature, tuple(values), others=False, missing=False) for values in alike], runs)


def _packed(chain: Chain, sizes: Iterable[tuple[str, int]]) -> dict[str, str]:
    """The codes as the digits of a few whole numbers, which are quicker to group by."""
    keys: list[list[str]] = [[]]
    unit = 1
    for code, size in sizes:
        if unit * size > _MOST_PACKED:
            keys, unit = [*keys, []], 1
        keys[-1].append(f"CAST({chain.read(code)} AS {chain.dialect.types.whole}) * {unit}")
        unit *= size
    return {f"n{number}": " + ".join(digits) for number, digits in enumerate(keys, 1)}


def _width(legs: Iterable[Leg]) -> int:
    """The bits that they take."""
    return sum(len(leg.conditions) for leg in legs)


def _words(paths: Sequence[Path]) -> list[tuple[dict[Leg, int], list[Path]]]:
    """For each word, the bit of each leg, and the paths that it serves."""
    words: list[tuple[dict[Leg, int], list[Path]]] = [({}, [])]
    for path in paths:
        if _width(words[-1][0].keys() | path.legs) > _WORD:
            words.append(({}, []))
        bits, own = words[-1]
        own.append(path)
        for leg in path.legs:
            bits.setdefault(leg, 1 << _width([*bits, leg]))
    return words
