"""The reference tables and results in `../shared`, which are not part of the repository."""

import functools
import json
from pathlib import Path

import pandas as pd
import pytest

ROOT = Path(__file__).parents[2]
SHARED = ROOT.parent / "shared"

CLASSIFICATION = (
    *("iris", "penguins", "titanic", "vote", "diabetes", "segment", "ionosphere"),
    *("vehicle", "credit_data", "attrition", "spam", "mushroom", "adult"),
)
REGRESSION = ("ames", "diamonds", "hitters", "wage", "boston")
TABLES = CLASSIFICATION + REGRESSION


def shared_path(relative):
    """Skips the test if the folder is absent."""
    if not SHARED.is_dir():
        pytest.skip("the reference tables are not in ../shared")
    return SHARED / relative


@functools.cache
def _read(path):
    return pd.read_csv(path, keep_default_na=False, na_values=[""])


def table(name):
    """A table from `examples/data` or else from the shared folder, and the name of its target."""
    path = ROOT / "examples" / "data" / f"{name}.csv"
    frame = _read(path if path.exists() else shared_path(f"data/tables/{name}.csv")).copy()
    return frame, frame.columns[-1]


def reference(relative):
    return json.loads(shared_path(f"reference/{relative}").read_text(encoding="utf-8"))
