"""LightGBM's `dump_model` JSON, rewritten as the text that `save_model` gives, so that one reader serves."""

import itertools
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from treerules.importers.saved import require
from treerules.importers.source import refusal

_WHAT = "a LightGBM dump"
_MISSING_TYPES = {"None": 0, "Zero": 1, "NaN": 2}
_CLIPPED = 1e300  # what a dump has in place of infinity

Json = Mapping[str, Any]


def as_model_text(dump: Mapping[str, Any]) -> str:
    """Takes what `Booster.dump_model()` returns, and returns the same model in LightGBM's text form."""
    try:
        parts = [_header(dump), *map(_tree, dump["tree_info"])]
        may_be_forest = len(dump["tree_info"]) > dump["num_tree_per_iteration"] and all(
            tree["shrinkage"] == 1 for tree in dump["tree_info"]
        )
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise refusal(_WHAT, "it is not a whole model. Write it again with dump_model().") from error
    if may_be_forest and "average_output" not in dump:
        raise refusal(
            _WHAT, "it does not say whether its trees are averaged. Write it with save_model('model.txt')."
        )
    lines = [f"{key}={value}" for part in parts for key, value in part.items()]
    lines += ["end of trees", "parameters:", "end of parameters"]
    if "pandas_categorical" in dump:
        lines.append(f"pandas_categorical:{json.dumps(dump['pandas_categorical'])}")
    return "\n".join(["tree", *lines, ""])


def _header(dump: Json) -> Json:
    """Early dumps have no objective, and say nothing of the columns' values."""
    names, infos = dump["feature_names"], dump.get("feature_infos", {})
    return {
        **{key: dump[key] for key in ("version", "num_tree_per_iteration", "max_feature_idx")},
        **({"objective": dump["objective"]} if "objective" in dump else {}),
        **({"average_output": ""} if dump.get("average_output") else {}),
        "feature_names": _spaced(names),
        "feature_infos": _spaced(_info(infos[name]) if name in infos else "none" for name in names),
    }


def _info(column: Json) -> str:
    ends = (_unclipped(column[key]) for key in ("min_value", "max_value"))
    return ":".join(map(str, column["values"])) or "[{}:{}]".format(*ends)


def _tree(tree: Json) -> Json:
    """The text numbers splits from 0, and leaves from -1 downwards."""
    splits: list[Json] = []
    leaves: list[Json] = []

    def numbered(node: Json) -> int:
        (splits if "split_feature" in node else leaves).append(node)
        return len(splits) - 1 if "split_feature" in node else -len(leaves)

    numbered(tree["tree_structure"])
    # The list grows while it is read.
    children = [(numbered(split["left_child"]), numbered(split["right_child"])) for split in splits]
    sets = [_words(split["threshold"]) for split in splits if _is_categorical(split)]
    set_numbers = itertools.count()
    return {
        "Tree": tree["tree_index"],
        "num_leaves": tree["num_leaves"],
        "split_feature": _spaced(split["split_feature"] for split in splits),
        "threshold": _spaced(
            next(set_numbers) if _is_categorical(split) else _unclipped(split["threshold"])
            for split in splits
        ),
        "decision_type": _spaced(
            _is_categorical(split) | split["default_left"] << 1 | _MISSING_TYPES[split["missing_type"]] << 2
            for split in splits
        ),
        "left_child": _spaced(left for left, _ in children),
        "right_child": _spaced(right for _, right in children),
        "leaf_value": _spaced(float(leaf["leaf_value"]) for leaf in leaves),
        "leaf_count": _spaced(leaf.get("leaf_count", 1) for leaf in leaves),
        "cat_boundaries": _spaced(itertools.accumulate(map(len, sets), initial=0)),
        "cat_threshold": _spaced(itertools.chain(*sets)),
        "is_linear": int(any("leaf_const" in leaf for leaf in leaves)),
    }


def _is_categorical(split: Json) -> bool:
    return {"<=": False, "==": True}[split["decision_type"]]


def _words(listed: object) -> Sequence[int]:
    """From codes such as "1||4||5", the 32-bit words that have those bits set."""
    codes = [int(code) for code in str(listed).split("||")]
    require(0 <= min(codes) <= max(codes) < 2**31, "its categories")
    words = [0] * (max(codes) // 32 + 1)
    for code in codes:
        words[code // 32] |= 1 << code % 32
    return words


def _unclipped(number: float) -> float:
    return math.copysign(math.inf, number) if abs(number) >= _CLIPPED else float(number)


def _spaced(values: Iterable[object]) -> str:
    return " ".join(map(str, values))
