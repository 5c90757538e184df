"""The JSON format, which docs/model-format.md describes."""

import datetime as dt
import json
import math
import os
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import attrs

from treerules.errors import TreeRulesError, listing, warn
from treerules.model.constraints import Constraints
from treerules.model.criteria import CRITERIA
from treerules.model.ensemble import Cutoff, Ensemble, Model
from treerules.model.files import FilePath, replacing
from treerules.model.nodes import FlatNode, Groups, Leaf, Node, Threshold, assemble
from treerules.model.origin import Origin, known_facts
from treerules.model.scalars import Cut
from treerules.model.schema import Feature, Target
from treerules.model.stats import Stats
from treerules.model.tree import Tree, check_model, outline

VERSION = 2
T = TypeVar("T")
Record = dict[str, Any]

_dump = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_ARITHMETIC = ("start", "adds_to", "precision", "divisor", "scale", "bias", "link", "temperature")
_STATS = {each.stats: attrs.fields_dict(each.stats).keys() for each in CRITERIA.values()}
_ADDED_IN_VERSION_2: Record = {"constraints": None, "origin": {}}


def to_json(tree: Model) -> str:
    """A tree or an ensemble as strict JSON, with one feature or node on each line."""
    check_model(model := tree)
    header = {"format": "treerules", "version": VERSION} | (
        _tree_header(model) if isinstance(model, Tree) else _ensemble_header(model)
    )
    entries = [f'"{key}": {_dump(value)}' for key, value in header.items()]
    entries.append(f'"features": {_lines(map(_write_feature, model.features), "  ")}')
    if isinstance(model, Tree):
        entries.append(_write_nodes(model, "  "))
    else:
        trees = (f"{_dump(_tree_header(tree))[:-1]}, {_write_nodes(tree, '    ')}}}" for tree in model.trees)
        entries.append(f'"trees": {_lines(trees, "  ")}')
    return "{\n  " + ",\n  ".join(entries) + "\n}\n"


def _lines(records: Iterable[str], margin: str) -> str:
    return "[" + ",".join([f"\n{margin}  {record}" for record in records]) + f"\n{margin}]"


def _tree_header(tree: Tree) -> Record:
    constraints = tree.constraints
    return {
        "target": attrs.asdict(tree.target),
        "criterion": tree.criterion,
        "class_weight": tree.class_weight,
        "constraints": constraints and {"monotone": dict(constraints.monotone), "label": constraints.label},
        "origin": known_facts(tree.origin),
    }


def _ensemble_header(model: Ensemble) -> Record:
    return {
        "target": attrs.asdict(model.target),
        **{name: getattr(model, name) for name in _ARITHMETIC},
        "cutoff": model.cutoff and attrs.asdict(model.cutoff),
        "origin": known_facts(model.origin),
    }


def _write_feature(feature: Feature) -> str:
    def is_stated(field: Any, value: Any) -> bool:
        return not field.kw_only or value != field.default

    return _dump(attrs.asdict(feature, recurse=False, filter=is_stated))


def _write_nodes(tree: Tree, margin: str) -> str:
    plan = outline(tree)
    return f'"nodes": {_lines(map(_write_node, plan.nodes, plan.depths), margin)}'


def _write_node(node: Node, depth: int) -> str:
    record: Record = {"depth": depth}
    if isinstance(node, Leaf):
        record["value"] = node.value
        if node.probabilities is not None:
            record["probabilities"] = node.probabilities
    else:
        record |= attrs.asdict(node.test, recurse=False)
        if isinstance(node.test, Threshold):
            record["at"] = _write_cut(node.test.at)
    if node.stats is not None:
        record["stats"] = attrs.asdict(node.stats, recurse=False)
    return _dump(record)


def _write_cut(at: Cut) -> float | str:
    if isinstance(at, dt.date):
        return at.isoformat()
    return at if math.isfinite(at) else repr(at)


def from_json(text: str | bytes) -> Any:
    """The Tree or Ensemble that `to_json` wrote, in this release or an earlier one."""
    try:
        document = json.loads(text, object_pairs_hook=_without_repeats)
    except (ValueError, TypeError, RecursionError) as error:
        raise TreeRulesError(
            f"The model is damaged or is not JSON: {error}. Use what save() or to_json() wrote."
        ) from error
    if not isinstance(document, dict) or document.pop("format", None) != "treerules":
        raise TreeRulesError("This JSON is not a treerules model. Use what save() or to_json() wrote.")
    version = document.pop("version", None)
    if type(version) is int and version > VERSION:
        raise TreeRulesError(
            f"The model has format version {version}, which is newer than this treerules reads "
            f"({VERSION}). Upgrade treerules."
        )
    reader = _Reader()
    try:
        if type(version) is not int or version < 1:
            raise ValueError(f"{version!r} is not a format version")
        model = reader.model(_ADDED_IN_VERSION_2 | document if version == 1 else document)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise TreeRulesError(f"The model is damaged: {cause}. Restore the file or save it again.") from error
    if reader.unknown:
        warn(
            f"The model has keys that treerules does not know: {listing(sorted(reader.unknown))}. They have "
            "no effect and will not be saved. Correct their spelling, or keep remarks in the origin's notes."
        )
    return model


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated in one object")
    return record


class _Reader:
    """Builds values from records, and collects the keys that it had no use for."""

    def __init__(self) -> None:
        self.unknown: set[str] = set()

    def pick(self, record: Any, required: Iterable[str], optional: Iterable[str] = ()) -> Record:
        if not isinstance(record, Mapping):
            raise ValueError(f"{record!r:.40} should be an object")
        known = {key: record[key] for key in required} | {
            key: record[key] for key in optional if key in record
        }
        self.unknown |= record.keys() - known.keys()
        return known

    def value(self, kind: type[T], record: Any) -> T:
        """Only keyword fields may be left out."""
        fields = attrs.fields(kind)  # type: ignore[arg-type]
        return kind(**self.pick(record, (f.name for f in fields if not f.kw_only), (f.name for f in fields)))

    def model(self, document: Record) -> Model:
        features = tuple(self.value(Feature, record) for record in document.pop("features"))
        if "trees" not in document:
            return self.tree(document, features)
        parts = self.pick(document, ("trees", "target", *_ARITHMETIC, "cutoff", "origin"))
        return Ensemble(
            [self.tree(record, features) for record in parts["trees"]],
            features,
            self.value(Target, parts["target"]),
            **{name: parts[name] for name in _ARITHMETIC},
            cutoff=None if parts["cutoff"] is None else self.value(Cutoff, parts["cutoff"]),
            origin=self.value(Origin, parts["origin"]),
        )

    def tree(self, record: Any, features: tuple[Feature, ...]) -> Tree:
        parts = self.pick(record, ("nodes", "target", "criterion", "class_weight", "constraints", "origin"))
        tree = Tree(
            assemble(list(map(self.node, parts["nodes"]))),
            features,
            self.value(Target, parts["target"]),
            criterion=parts["criterion"],
            class_weight=parts["class_weight"],
            constraints=None
            if parts["constraints"] is None
            else self.value(Constraints, parts["constraints"]),
            origin=self.value(Origin, parts["origin"]),
        )
        if tuple(node["depth"] for node in parts["nodes"]) != outline(tree).depths:
            raise ValueError("the depths of its nodes do not match their order")
        return tree

    def node(self, record: Any) -> FlatNode:
        if sum(key in record for key in ("value", "groups", "at")) != 1:
            raise ValueError("each node needs just one of 'value', 'at' and 'groups'")
        if "value" in record:
            parts = self.pick(record, ("depth", "value"), ("stats", "probabilities"))
            return Leaf(parts["value"], self.stats(parts.get("stats")), parts.get("probabilities"))
        parts = self.pick(record, ("depth", "feature", "default"), ("stats", "groups", "at"))
        name, default, stats = parts["feature"], parts["default"], self.stats(parts.get("stats"))
        if "groups" in parts:
            return Groups(name, parts["groups"], default), stats
        return Threshold(name, _read_cut(parts["at"]), default), stats

    def stats(self, record: Any) -> Stats | None:
        """Each class of statistics is known by the names of its fields."""
        if record is None:
            return None
        kind = min(_STATS, key=lambda kind: len(_STATS[kind] ^ record))
        stats: Stats = self.value(kind, record)
        return stats


def _read_cut(at: float | str) -> Cut:
    if at in ("inf", "-inf"):
        return float(at)
    if isinstance(at, str):
        return dt.datetime.fromisoformat(at) if "T" in at else dt.date.fromisoformat(at)
    if at in (math.inf, -math.inf):
        raise ValueError('a threshold is too large for float64 (infinity is spelt "inf")')
    return at


def save(tree: Model, path: FilePath) -> None:
    """Writes the model as JSON. If that fails, a file already at `path` stays as it was."""
    content = to_json(tree).encode()
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(path: FilePath) -> Any:
    """Reads the Tree or Ensemble that `save` wrote."""
    try:
        return from_json(Path(path).expanduser().read_bytes())
    except OSError as error:
        raise TreeRulesError(f"Cannot read {os.fspath(path)!r}: {error.strerror}. Check the path.") from error
    except TreeRulesError as error:
        raise TreeRulesError(f"Cannot load {os.fspath(path)!r}. {error}") from error
