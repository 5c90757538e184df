"""The bars that say which features matter."""

from typing import NamedTuple

from treerules.errors import TreeRulesError
from treerules.model.ensemble import Model
from treerules.regions.wording import show_text
from treerules.scoring.predict import importances


class Bar(NamedTuple):
    feature: str
    words: str
    share: float


def importance_bars(model: Model) -> list[Bar]:
    """Largest first. A model without statistics has none."""
    try:
        shares = importances(model)
    except TreeRulesError:
        return []
    return [Bar(name, show_text(name), share) for name, share in shares.items() if share]
