"""How much of a figure may be chance."""

import math
from collections.abc import Sequence

import numpy as np
from attrs import frozen

from treerules.model.rates import stability_term

_Z = 1.959963984540054  # the normal distribution's 97.5th percentile
_LITTLE, _LARGE = 0.1, 0.25  # the customary marks for a population stability index
_MOST_DRAWS, _FEWEST_DRAWS, _MOST_TERMS = 400, 20, 50_000


def event_interval(events: float, exposure: float) -> tuple[float, float]:
    """Byar's 95% interval for a Poisson rate. Each end is k (1 - 1 / 9k ± z / 3√k)³ over the exposure."""

    def end(k: float, z: float) -> float:
        return max(0.0, k * (1 - 1 / (9 * k) + z / (3 * math.sqrt(k))) ** 3 / exposure) if k > 0 else 0.0

    return end(events, -_Z), end(events + 1, _Z)


@frozen
class Drift:
    psi: float  # the population stability index
    by_chance: tuple[float, float] | None  # its mean and standard deviation if nothing has moved

    @property
    def verdict(self) -> str:
        if self.by_chance is None:
            unknown = "may be chance or a shift: the rows are weighted, so the page cannot tell"
            return "little shift in the rules' shares" if self.psi < _LITTLE else unknown
        usual, spread = self.by_chance
        if self.psi <= usual + 3 * spread:
            return f"no sign of a shift in the rules' shares: chance alone gives about {usual:.3f}"
        beyond = self.psi - usual
        size = "little shift" if beyond < _LITTLE else "some shift" if beyond < _LARGE else "a large shift"
        return f"{size} in the rules' shares, beyond the {usual:.3f} that chance gives"


def psi_by_chance(trained: Sequence[float], n_rows: float) -> tuple[float, float]:
    """Simulates holdouts of `n_rows` from the population that gave each rule its `trained` rows.

    The usual χ² formula fails for small rules, which a holdout often misses altogether.
    """
    random, counts = np.random.default_rng(0), np.array(trained)
    n_draws = min(_MOST_DRAWS, max(_FEWEST_DRAWS, _MOST_TERMS // len(counts)))
    true_shares = random.dirichlet(np.maximum(counts, 1e-9), n_draws)
    drawn = random.multinomial(round(n_rows), true_shares) / n_rows
    old = (counts / counts.sum()).tolist()
    totals = [sum(map(stability_term, old, new)) for new in drawn.tolist()]
    return float(np.mean(totals)), float(np.std(totals))
