"""CatBoost's category statistics (CTRs), each reduced to a look-up from raw columns to its bin.

A CTR is a float32 formula over counts from training. CatBoost finds the counts under a key, which it makes
from the values v of the CTR's elements: categories, and the answers of some tests.

    key = M * (key + M * v)  modulo 2**64,  from 0, for each element in turn

So each raw column adds a term of its own to the key. Trying combinations of terms tells which values each
stored key stands for. Trees ask only between which of their borders a CTR lies, and that bin is all that is
kept.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from attrs import evolve, frozen
from toolz import groupby, unique

from treerules.arrays import Array
from treerules.errors import listing
from treerules.importers.builder import shapes_of
from treerules.importers.comparisons import Comparison, routes_of, unseen_category
from treerules.importers.data import ASK_FOR_DATA, Data
from treerules.importers.inputs import Block, Inputs, Lineage, dense, features_of
from treerules.importers.source import Conversion, Source, refusal
from treerules.importers.thresholds import LARGEST
from treerules.model.ensemble import Model
from treerules.model.inputs import computing
from treerules.model.nodes import Groups, Leaf, Node, Split, Threshold
from treerules.model.schema import Feature
from treerules.scoring import router

_M = 0x4906BA494954CB65
_EMPTY_SLOT = 2**64 - 1
_NO_HASH = 2**40  # stands for a category that training never saw, as real hashes have 32 bits
_MOST_COMBINATIONS = 2**22  # that are tried for the keys that no row of `data` has
_KINDS = {"Borders": "target rate", "Buckets": "class share", "Counter": "frequency"}

Json = Mapping[str, Any]
Element = int | Comparison
"""The position of a column of categories, or a test that counts 1 where it holds."""


@frozen(eq=False)
class Counts:
    """What training counted for each combination of the elements' values."""

    elements: Sequence[Element]
    keys: Array
    counts: Array  # a row for each key, then zeros for any other
    denominator: int

    @classmethod
    def of(cls, table: Json, elements: Sequence[Element]) -> "Counts":
        stride, flat = table["hash_stride"], table["hash_map"]
        keys = np.array([int(key) for key in flat[::stride]], np.uint64)
        counts = np.array([flat[at::stride] for at in range(1, stride)], np.float64).T[keys != _EMPTY_SLOT]
        counts = np.vstack([counts, np.zeros(stride - 1)])
        return cls(elements, keys[keys != _EMPTY_SLOT], counts, table["counter_denominator"])

    @property
    def columns(self) -> list[int]:
        """Of categories."""
        return [each for each in self.elements if isinstance(each, int)]

    def hashes(self) -> list[int]:
        """Those of the categories, if the one element is a column of them."""
        return [key * pow(_M, -2, 2**32) % 2**32 for key in self.keys.tolist()]


@frozen(eq=False)
class Ctr:
    counts: Counts
    bins: Array  # for each row of the counts, how many of the borders lie below the value
    kind: str
    details: str

    @classmethod
    def of(cls, record: Json, counts: Counts) -> "Ctr":
        kind, target, found = record["ctr_type"], record["target_border_idx"], counts.counts
        if kind in ("Counter", "FeatureFreq"):
            good, total = found[:, 0], np.full(len(found), counts.denominator)
        elif kind in ("BinarizedTargetMeanValue", "FloatTargetMeanValue"):
            good, total = found.T
        else:
            good = {"Borders": found[:, target + 1 :].sum(1), "Buckets": found[:, target]}[kind]
            total = found.sum(1)
        prior, weight, shift, scale = (
            np.float32(record[key]) for key in ("prior_numerator", "prior_denomerator", "shift", "scale")
        )
        with np.errstate(all="ignore"):
            values = ((good.astype(np.float32) + prior) / (total.astype(np.float32) + weight) + shift) * scale
        bins = (values[:, None] > np.array(record["borders"], np.float32)).sum(1)
        details = f"class {target}, " * (found.shape[1] > 2 or kind == "Buckets") + f"prior {prior:g}"
        return cls(counts, bins, _KINDS.get(kind, "target mean"), details)


@frozen(eq=False)
class _Column:
    """A raw column in pieces: its levels and any other category, or its ranges; then a missing value.

    Pieces that add the same term to the key are one case.
    """

    feature: Feature
    cuts: Sequence[float]
    terms: Array  # of each case
    case_of: Array  # each piece
    pieces_of: Mapping[int, Sequence[int]]  # each case

    def cases(self, values: Array) -> Array:
        """Of the router's prepared values."""
        pieces = values if self.feature.has_levels else np.searchsorted(self.cuts, values)
        return self.case_of[np.where(np.isnan(values), -1, pieces).astype(np.intp)]

    def wording(self) -> str:
        cuts = "/".join(f"{cut:.6g}" for cut in self.cuts)
        return f"{self.feature.name} > {cuts}" if cuts else self.feature.name


def with_ctrs(source: Source, ctrs: Sequence[Ctr]) -> Source:
    """The source's trees test the bin of each CTR, in a column after the source's own.

    Those columns are no inputs of the live model, so they are added only for building the trees.
    """
    prepared: list[tuple[Inputs, list[Feature]]] = []

    def prepare(inputs: Inputs, data: Data | None) -> Inputs:
        inputs = source.prepare(inputs, data)
        prepared.append((inputs, _lookups(ctrs, inputs, data, str(source.origin.learner))))
        return inputs

    def finish(draft: Conversion) -> Model:
        inputs, lookups = prepared.pop()
        formulas = {name: each.formula for name, each in inputs.derived.items()}
        features = (*draft.features, *(computing(each, formulas) for each in lookups))
        shapes = shapes_of(source.trees, _with_columns(inputs, [each.name for each in lookups]), features)
        return source.finish(evolve(draft, shapes=shapes, features=features))

    return evolve(source, trees=(), prepare=prepare, finish=finish)


def _with_columns(inputs: Inputs, names: Sequence[str]) -> Inputs:
    """More raw columns, which pass the steps as they are."""

    def run(block: Block) -> Block:
        return np.hstack([dense(inputs.run(block[:, : -len(names)])), block[:, -len(names) :]])

    return evolve(
        inputs, names=(*inputs.names, *names), columns=[*inputs.columns, *map(Lineage, names)], run=run
    )


def _lookups(ctrs: Sequence[Ctr], inputs: Inputs, data: Data | None, what: str) -> list[Feature]:
    """A feature for each CTR. Its value is the CTR's bin."""
    features = {each.name: each for each in features_of(inputs)}
    named: dict[Counts, tuple[list[_Column], list[tuple[int, ...]], Array]] = {}
    found: dict[str, Feature] = {}
    for ctr in ctrs:
        if ctr.counts not in named:
            columns = _columns(ctr.counts.elements, inputs, features)
            named[ctr.counts] = columns, *_combinations(ctr.counts, columns, data, what)
        columns, combinations, rows = named[ctr.counts]
        name = f"{ctr.kind} by {', '.join(each.wording() for each in columns[::-1])} ({ctr.details})"
        while name in found or name in features:
            name += "'"
        bins = dict(zip(combinations, ctr.bins[rows].tolist()))
        categories = unique(inputs.columns[at].name for at in ctr.counts.columns)
        found[name] = Feature(name, lookup=_tree(columns, bins, int(ctr.bins[-1])), stands_for=categories)
    return list(found.values())


def _columns(elements: Sequence[Element], inputs: Inputs, features: Mapping[str, Feature]) -> list[_Column]:
    """Those with most cases come last, where the look-up can merge most."""
    weighted = [(each, pow(_M, len(elements) + 1 - at, 2**64)) for at, each in enumerate(elements)]
    by_name = groupby(lambda pair: inputs.columns[_position(pair[0])].name, weighted)
    columns = [_column(features[name], own, inputs) for name, own in by_name.items()]
    return sorted(columns, key=lambda each: (each.feature.has_levels, len(each.terms)))


def _position(element: Element) -> int:
    return element if isinstance(element, int) else element.column


def _column(feature: Feature, weighted: Sequence[tuple[Element, int]], inputs: Inputs) -> _Column:
    """Runs a value of each piece through the steps before the model."""
    cuts: list[float] = []
    if feature.has_levels:
        missing = None if feature.name in inputs.missing_as_none else math.nan
        samples = [*feature.levels, unseen_category(feature), missing]
    else:
        tests = [each for each, _ in weighted if isinstance(each, Comparison)]
        routes: Iterable[Any] = routes_of(inputs, [feature], tests).values()
        edges = inputs.breaks.get(feature.name, ()) if len(tests) < len(weighted) else ()  # of its bins
        cuts = sorted({*edges, *(cut for route in routes for cut in route.cuts)})
        samples = [*cuts, LARGEST, math.nan]
    block = inputs.blank_rows(len(samples), object if feature.has_levels else np.float64)
    block[:, inputs.names.index(feature.name)] = samples
    seen, terms = (
        inputs.values(block, [_position(each) for each, _ in weighted]).T,
        np.zeros(len(samples), "u8"),
    )
    for (element, weight), values in zip(weighted, seen):
        if isinstance(element, Comparison):
            numbers = element.goes_left(values) == (element.codes is not None)
        else:
            if feature.name in inputs.codings:
                values[-2] = math.nan  # which stands for all other categories, and so has no hash of its own
            numbers = np.where(np.isnan(values), _NO_HASH, values - 2**32 * (values >= 2**31))
        terms += numbers.astype(np.int64).view(np.uint64) * np.uint64(weight)
    terms, case_of = np.unique(terms, return_inverse=True)
    return _Column(feature, cuts, terms, case_of, groupby(case_of.item, range(len(samples))))


def _combinations(
    counts: Counts, columns: Sequence[_Column], data: Data | None, what: str
) -> tuple[list[tuple[int, ...]], Array]:
    """The cases that make up the stored keys, and for each combination of them its row of the counts."""
    sizes = [len(each.terms) for each in columns]
    order = np.append(counts.keys.argsort(), -1)

    def rows_of(tried: Sequence[Array]) -> Array:
        keys = np.sum([each.terms[cases] for each, cases in zip(columns, tried)], axis=0, dtype=np.uint64)
        rows = order[counts.keys[order[:-1]].searchsorted(keys)]
        return np.where(np.append(counts.keys, np.uint64(0))[rows] == keys, rows, -1)

    def trials() -> Iterable[Array]:
        if data is not None and math.prod(sizes) > min(data.table.n_rows, _MOST_COMBINATIONS):
            values = router.prepare([each.feature for each in columns], data.table).columns
            yield np.array([each.cases(values[each.feature.name]) for each in columns])
        if math.prod(sizes) <= _MOST_COMBINATIONS:
            yield np.indices(sizes, np.int32).reshape(len(sizes), -1)

    for tried in trials():
        rows, first = np.unique(rows_of(list(tried)), return_index=True)
        if np.count_nonzero(rows >= 0) == len(counts.keys):
            return list(map(tuple, tried[:, first[rows >= 0]].T.tolist())), rows[rows >= 0]
    names = listing(each.feature.name for each in columns[::-1])
    cause = f"it keeps only hashes of the categories of {names}, and not all could be named. "
    raise refusal(what, cause, *ASK_FOR_DATA)


def _tree(columns: Sequence[_Column], bins: Mapping[tuple[int, ...], int], other: int) -> Node:
    """Tests the columns in turn. A combination that `bins` lacks gets the bin `other`.

    It is built from the leaves up. Equal subtrees get one number, so that the cases that lead to them merge.
    """
    nodes: list[Node] = [Leaf(each) for each in range(max([other, *bins.values()]) + 1)]
    below = {cases: node for cases, node in bins.items() if node != other}
    for column in reversed(columns):
        children: dict[tuple[int, ...], dict[int, int]] = defaultdict(dict)
        for cases, node in below.items():
            children[cases[:-1]][cases[-1]] = node
        numbers: dict[frozenset[tuple[int, int]], int] = {}
        below = {}
        for cases, own in children.items():
            if len(own) == len(column.terms) and len(set(own.values())) == 1:
                below[cases] = own[0]
                continue
            if (key := frozenset(own.items())) not in numbers:
                numbers[key] = len(nodes)
                split = _by_category if column.feature.has_levels else _by_range
                nodes.append(split(column, own, other, nodes))
            below[cases] = numbers[key]
    return nodes[below.get((), other)]


def _by_category(column: _Column, children: Mapping[int, int], other: int, nodes: Sequence[Node]) -> Node:
    levels = column.feature.levels
    default = children.get(column.case_of[-2], other)
    cases = children if default == other else column.pieces_of
    groups: dict[int, list[Any]] = defaultdict(list)
    for piece in sorted(piece for case in cases for piece in column.pieces_of[case]):
        if (child := children.get(column.case_of[piece], other)) != default:
            groups[child].append(levels[piece] if piece < len(levels) else None)
    test = Groups(column.feature.name, [*groups.values(), ()], len(groups))
    return Split(test, [nodes[each] for each in (*groups, default)])


def _by_range(column: _Column, children: Mapping[int, int], other: int, nodes: Sequence[Node]) -> Node:
    """A chain of thresholds. Where missing values go a way of their own, its last test asks for them."""
    *ranges, missing = (children.get(case, other) for case in column.case_of.tolist())
    ends = zip([*column.cuts, math.inf], ranges, [*ranges[1:], missing])
    steps = [(cut, child) for cut, child, after in ends if child != after]
    chain = nodes[steps.pop()[1] if missing in ranges and missing != ranges[-1] else missing]
    for cut, child in reversed(steps):
        chain = Split(Threshold(column.feature.name, cut, int(child != missing)), [nodes[child], chain])
    return chain
