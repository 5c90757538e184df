"""A statement as a chain of stages. Each is a common table expression that reads the one before it.

The first stage reads each input once. Each later one adds some columns, such as a running sum of some more
trees. So no expression is deep, and all outputs share the work. The stages' own columns are numbered:

    k  a kept column    s  a sum    o  whether a condition holds    c  an input's code    n  packed codes
    p  a contribution   u  a candidate for a reason                 r  a reason
"""

import math
import re
from collections.abc import Collection, Iterable, Mapping, Sequence

from attrs import define, field, frozen

from treerules.errors import TreeRulesError
from treerules.export.code.text import identifiers, snake_case
from treerules.export.sql.dialect import Dialect
from treerules.export.sql.formulas import Adder
from treerules.export.sql.predicates import Writer
from treerules.model.formula import Formula, Sum

ALIAS = "t"
STAGE = "treerules_stage"
MOST_READ = 1000
"""Nobody reads a model with more leaves, and notes and names bring it closer to an engine's limit on text."""
_TAKEN = re.compile(r"^(?=treerules|[ksocnpur]\d+$)")


@frozen
class Stage:
    name: str
    items: Sequence[str]
    joined: str = ""  # follows the stage before it, in FROM
    tables: str = ""  # common table expressions that only this stage reads


@define
class Chain:
    """Collects the stages. `kept` names columns of the source, and None keeps them all."""

    dialect: Dialect
    prefix: str  # of the stages' names
    kept: Sequence[str] | None
    stages: list[Stage] = field(factory=list)
    _carried: list[str] = field(factory=list)  # the stages' own columns, as the last one has them

    def own(self, name: str) -> str:
        """Among all the source's columns, whose names are unknown, ours need a prefix."""
        return f"treerules_{name}" if self.kept is None else name

    def read(self, name: str) -> str:
        """A column of the last stage. Unqualified, it could mean its own new value in ClickHouse."""
        return self.dialect.quote(ALIAS, self.own(name))

    def add(
        self, computed: Mapping[str, str], dropped: Collection[str] = (), joined: str = "", tables: str = ""
    ) -> None:
        """A stage with the `computed` columns, and with the earlier ones that are not `dropped`."""
        if not self.stages:
            kept = enumerate(self.kept or (), 1)
            computed = {f"k{at}": self.dialect.identifier(ALIAS, name) for at, name in kept} | dict(computed)
        gone = [name for name in self._carried if name in dropped or name in computed]
        carried = [name for name in self._carried if name not in gone]
        passed = self._all_but(gone) if self.kept is None else self._listed(carried)
        items = [f"{sql} AS {self._listed([name])}" for name, sql in computed.items()]
        listed = [passed, *items] if passed else items or ["0 AS treerules_nothing"]
        self.stages.append(Stage(f"{self.prefix}{len(self.stages)}", listed, joined, tables))
        self._carried = [*carried, *computed]

    def kept_items(self) -> list[str]:
        """For the final SELECT."""
        if self.kept is None:
            return [self._all_but(self._carried)]
        name_of = self.dialect.identifier
        return [
            f"{self.read(f'k{at}') if self.stages else name_of(ALIAS, name)} AS {name_of(name)}"
            for at, name in enumerate(self.kept, 1)
        ]

    def _listed(self, names: Iterable[str]) -> str:
        return ", ".join(self.dialect.quote(self.own(name)) for name in names)

    def _all_but(self, names: Sequence[str]) -> str:
        star = f"{self.dialect.quote(ALIAS)}.*"
        return f"{star} {self.dialect.all_but} ({self._listed(names)})" if names else star


def input_names(features: Sequence[str], n_leaves: int) -> dict[str, str]:
    """Close to the features' own, and apart from every name that the statement itself uses."""
    if n_leaves > MOST_READ:
        return {name: f"x{number}" for number, name in enumerate(features, 1)}
    taken = {ALIAS, "s", "v"}
    return identifiers(features, lambda words: _TAKEN.sub("x_", snake_case(words)), taken, unicode=False)


def add_inputs(chain: Chain, reader: Writer, names: Mapping[str, str], starts: Mapping[int, str]) -> Writer:
    """The first stage, in which the sums start too. Gives the writer of conditions on its columns."""
    inputs = {name: reader.value(feature) for feature, name in names.items()}
    chain.add(inputs | {f"s{score + 1}": start for score, start in starts.items()})
    return reader.prepared({feature: chain.own(name) for feature, name in names.items()})


def add_sums(
    chain: Chain, adder: Adder, cases: Mapping[int, Sequence[str]], inputs: Collection[str]
) -> dict[Formula, str]:
    """Stages that add the `cases` to each sum. The last one drops the `inputs`. Gives the sums' SQL."""
    n_stages = _n_stages(adder, list(cases.values())) if cases else 0
    for stage in range(n_stages):
        totals = {}
        for score, own in cases.items():
            first, stop = (len(own) * each // n_stages for each in (stage, stage + 1))
            totals[f"s{score + 1}"] = adder.total(chain.read(f"s{score + 1}"), own[first:stop])
        chain.add(totals, inputs if stage == n_stages - 1 else ())
    return {Sum(score): chain.read(f"s{score + 1}") for score in cases}


def _n_stages(adder: Adder, cases: Sequence[Sequence[str]]) -> int:
    way, longest = adder.dialect.sums, max(map(len, cases))
    if longest > (most := min(adder.most_terms * way.most_stages, way.most_trees)):
        raise TreeRulesError(
            f"{adder.dialect.name} can add up {most:,} trees for each score, and this model has "
            f"{longest:,}. Train fewer, shrink the model with distill(), or use to_code()."
        )
    by_count = sum(map(len, cases)) / min(way.stage_terms, adder.most_terms)
    by_size = sum(len(case) for own in cases for case in own) / way.stage_characters
    return max(min(math.ceil(max(by_count, by_size)), longest, way.most_stages), 1)
