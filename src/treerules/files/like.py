"""What a model needs of a file's columns. No other part of the reader knows about models."""

from collections.abc import Sequence

from treerules.files.options import Expected
from treerules.model.ensemble import Model
from treerules.model.schema import Feature


def like_features(features: Sequence[Feature], *, in_order: bool = True) -> dict[str, Expected]:
    """`in_order` says that these are all of a model's features, as a file with no header would have them."""
    return {
        feature.name: Expected(
            feature.value_type,
            tuple(level for level in feature.levels if isinstance(level, str)),
            position if in_order else None,
            bool(feature.had_missing),
        )
        for position, feature in enumerate(features)
    }


def like_model(model: Model, target: str | None = None) -> dict[str, Expected]:
    """The features, and the column of answers."""
    labels = tuple(label for label in model.classes if isinstance(label, str))
    are_booleans = any(isinstance(label, bool) for label in model.classes)
    answers = Expected("text" if labels else "boolean" if are_booleans else "number", labels)
    return {target or model.target.name: answers} | like_features(model.features)
