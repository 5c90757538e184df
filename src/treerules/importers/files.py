"""A saved model of any library, known by how its file begins and what it holds."""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from treerules.errors import Option, TreeRulesError
from treerules.importers import catboost, lightgbm, xgboost
from treerules.importers.offsets import GivenOffset
from treerules.importers.saved import read_saved
from treerules.importers.source import Source, import_source
from treerules.model.ensemble import Ensemble

# Each library's mark, its reader, and the options that this takes.
_FORMATS: dict[str, tuple[bytes, Any, tuple[str, ...]]] = {
    "LightGBM": (rb"\Atree\r?\n|%b" % lightgbm.DUMP, lightgbm.read, ("objective",)),
    "CatBoost": (rb'\A%b|"features_info"\s*:' % catboost.BINARY_FILE, catboost.read, ("objective",)),
    "XGBoost": (rb"learner_model_param", xgboost.read, ("missing", "iterations")),
}


def from_file(
    path: str | os.PathLike[str],
    *,
    data: Any = None,
    classes: Sequence[Any] | None = None,
    feature_names: Sequence[str] | None = None,
    target_name: str = "target",
    missing: float | None = None,
    objective: str | None = None,
    iterations: str | None = None,
    derived: Mapping[str, str] | None = None,
    offset: GivenOffset = None,
) -> Ensemble:
    """As `from_lightgbm`, `from_xgboost` or `from_catboost`, whichever suits the file."""
    options = {"missing": missing, "objective": objective, "iterations": iterations}

    def read(content: bytes) -> Source:
        for library, (mark, reader, own) in _FORMATS.items():
            if re.search(mark, content):
                for other in (name for name in options if name not in own and options[name] is not None):
                    raise TreeRulesError(Option(other, bare=True), f" is not for {library}. Leave it out.")
                source: Source = reader(content, **{name: options[name] for name in own})
                return source
        raise ValueError("No library's mark is in the file.")

    source = read_saved(path, "LightGBM, XGBoost or CatBoost", read)
    return import_source(source, data, classes, feature_names, target_name, derived, offset)
