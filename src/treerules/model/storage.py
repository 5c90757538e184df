"""The JSON format, which docs/model-format.md describes."""

import json
import math
import os
from collections import Counter
from collections.abc import Iterable
from typing import Any

import attrs

from treerules.errors import TreeRulesError, listing, warn
from treerules.model.constraints import Constraints
from treerules.model.ensemble import Ensemble, Model
from treerules.model.files import FilePath, as_path, replacing
from treerules.model.inputs import lookup_tree
from treerules.model.origin import Origin, known_facts
from treerules.model.records import Record, dump, pick, read_nodes, write_nodes
from treerules.model.schema import UNNAMED, Cutoff, Feature, Target
from treerules.model.steps import Offset, Points, Step
from treerules.model.tree import Tree, check_model
from treerules.model.unchecked import collector_paused

VERSION = 3
_ARITHMETIC = ("start", "adds_to", "precision", "divisor", "scale", "bias", "link", "temperature")
_OPTIONAL = ("after_link", "offset", "points", "is_scorecard")


def to_json(tree: Model) -> str:
    """A tree or an ensemble as strict JSON, with one feature or node on each line."""
    check_model(model := tree)
    header = {"format": "treerules", "version": VERSION} | (
        _tree_header(model) if isinstance(model, Tree) else _ensemble_header(model)
    )
    entries = [f'"{key}": {dump(value)}' for key, value in header.items()]
    entries.append(f'"features": {_lines(map(_write_feature, model.features), "  ")}')
    if isinstance(model, Tree):
        entries.append(_write_nodes(model, "  "))
    else:
        trees = (f"{dump(_tree_header(tree))[:-1]}, {_write_nodes(tree, '    ')}}}" for tree in model.trees)
        entries.append(f'"trees": {_lines(trees, "  ")}')
    return "{\n  " + ",\n  ".join(entries) + "\n}\n"


def _lines(records: Iterable[str], margin: str) -> str:
    lines = f",\n{margin}  ".join(records)
    return f"[\n{margin}  {lines}\n{margin}]" if lines else f"[\n{margin}]"


def _write_feature(feature: Feature) -> str:
    record = _stated(feature)
    record.pop("lookup", None)  # it is written as nodes, below
    if feature.missing_between:  # strict JSON has no infinity
        record["missing_between"] = [
            [end if math.isfinite(end) else str(end) for end in pair] for pair in feature.missing_between
        ]
    if feature.lookup is None:
        return dump(record)
    return f'{dump(record)[:-1]}, "lookup": {_lines(write_nodes(lookup_tree(feature)), "    ")}}}'


def _optional_parts(model: Model) -> Record:
    """Those that the model has."""
    skipped = (each for each in attrs.fields(type(model)) if each.name not in _OPTIONAL)
    parts = attrs.asdict(model, filter=attrs.filters.exclude(*skipped))
    return {name: part for name, part in parts.items() if part}


def _tree_header(tree: Tree) -> Record:
    constraints = tree.constraints
    return {
        "target": _stated(tree.target),
        "criterion": tree.criterion,
        "class_weight": tree.class_weight,
        "constraints": constraints and {"monotone": dict(constraints.monotone), "label": constraints.label},
        "cutoff": tree.cutoff and attrs.asdict(tree.cutoff),
        **_optional_parts(tree),
        "origin": known_facts(tree.origin),
    }


def _ensemble_header(model: Ensemble) -> Record:
    return {
        "target": _stated(model.target),
        **{name: getattr(model, name) for name in _ARITHMETIC},
        "cutoff": model.cutoff and attrs.asdict(model.cutoff),
        **_optional_parts(model),
        "origin": known_facts(model.origin),
    }


def _stated(value: Feature | Target) -> Record:
    """Its fields, without the keywords that have their defaults."""
    return attrs.asdict(
        value, recurse=False, filter=lambda field, held: not field.kw_only or held != field.default
    )


def _write_nodes(tree: Tree, margin: str) -> str:
    return f'"nodes": {_lines(write_nodes(tree), margin)}'


@collector_paused()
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
    unknown: set[str] = set()
    try:
        if type(version) is not int or version < 1:
            raise ValueError(f"{version!r} is not a format version")
        for migrate in _MIGRATIONS[version - 1 :]:
            document = migrate(document)
        model = _read_model(document, unknown)
    except (KeyError, TypeError, ValueError, OverflowError, AttributeError) as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise TreeRulesError(f"The model is damaged: {cause}. Restore the file or save it again.") from error
    if unknown:
        warn(
            f"The model has keys that treerules does not know: {listing(sorted(unknown))}. They have "
            "no effect and will not be saved. Correct their spelling, or keep remarks in the origin's notes."
        )
    return model


def _to_version_2(document: Record) -> Record:
    return {"constraints": None, "origin": {}} | document


def _to_version_3(document: Record) -> Record:
    """Version 2 had weights and exposure only in the origin, and knew a boosted tree by its target's name."""

    def declared(model: Record, inherited: Record) -> Record:
        facts = inherited | {
            role: model["origin"][role] for role in ("weights", "exposure") if role in model["origin"]
        }
        if str(model["target"]["name"]).startswith("raw score"):
            facts = {"weights": UNNAMED} | facts
        members = {"trees": [declared(tree, facts) for tree in model["trees"]]} if "trees" in model else {}
        return {"cutoff": None} | model | {"target": model["target"] | facts} | members

    return declared(document, {})


_MIGRATIONS = (_to_version_2, _to_version_3)


def _without_repeats(pairs: list[tuple[str, Any]]) -> Record:
    record = dict(pairs)
    if len(record) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise ValueError(f"the key {key!r} is repeated in one object")
    return record


def _read_value(kind: Any, record: Any, unknown: set[str]) -> Any:
    """Only keyword fields may be left out."""
    fields = attrs.fields(kind)
    return kind(**pick(record, (f.name for f in fields if not f.kw_only), (f.name for f in fields), unknown))


def _read_parts(record: Any, keys: Iterable[str], unknown: set[str]) -> Record:
    parts = pick(record, ("target", "origin", *keys), _OPTIONAL, unknown)
    if "after_link" in parts:
        parts["after_link"] = [
            [_read_value(Step, step, unknown) for step in steps] for steps in parts["after_link"]
        ]
    for key, kind in {
        "target": Target,
        "origin": Origin,
        "constraints": Constraints,
        "cutoff": Cutoff,
        "offset": Offset,
        "points": Points,
    }.items():
        if parts.get(key) is not None or key == "target":
            parts[key] = _read_value(kind, parts[key], unknown)
    return parts


def _read_model(document: Record, unknown: set[str]) -> Model:
    def read_feature(record: Any) -> Any:
        lookup = {"lookup": read_nodes(record["lookup"], unknown)} if "lookup" in record else {}
        return _read_value(Feature, {**record, **lookup}, unknown)

    features = tuple(map(read_feature, document.pop("features")))

    def read_tree(record: Any) -> Tree:
        parts = _read_parts(record, ("nodes", "criterion", "class_weight", "constraints", "cutoff"), unknown)
        return Tree(read_nodes(parts.pop("nodes"), unknown), features, **parts)

    if "trees" not in document:
        return read_tree(document)
    parts = _read_parts(document, ("trees", *_ARITHMETIC, "cutoff"), unknown)
    return Ensemble(list(map(read_tree, parts.pop("trees"))), features, **parts)


def save(tree: Model, path: FilePath) -> None:
    """Writes the model as JSON. If that fails, a file already at `path` stays as it was."""
    content = to_json(tree).encode()
    with replacing(path) as draft:
        draft.write_bytes(content)


def load(path: FilePath) -> Any:
    """Reads the Tree or Ensemble that `save` wrote."""
    file = as_path(path)
    try:
        return from_json(file.read_bytes())
    except OSError as error:
        raise TreeRulesError(f"Cannot read {os.fspath(path)!r}: {error.strerror}. Check the path.") from error
    except TreeRulesError as error:
        raise TreeRulesError(f"Cannot load {os.fspath(path)!r}. {error}") from error
