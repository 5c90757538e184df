"""What a scorecard's total of points means, in words and as a short table."""

import math

import numpy as np

from treerules.model.ensemble import Ensemble, summary, terms
from treerules.model.program import lower
from treerules.words.numbers import show_amount, show_percent, show_rounded, show_text, show_value

_MOST_TOTALS = 8


def total_notes(card: Ensemble) -> list[str]:
    """How a total becomes the answer."""
    if not any(term.values.any() for term in terms(card)) and not card.offset:
        show = show_percent if card.classes else show_amount
        return [f"The {_answer_name(card)} is always {show(_answers(card, [0.0])[0])}."]
    notes = ["Add up the points of the rules that hold."]
    if card.after_link or card.offset or card.link not in ("identity", "sigmoid", "exp") or not card.scale:
        return [*notes, *(f"{name}: {fact}" for name, fact in summary(card).items())]
    at_zero, slope = _answers(card, [0.0])[0], card.scale / card.temperature
    doubling = show_rounded(math.log(2) / abs(slope))
    if card.classes:
        notes.append(
            f"At a total of 0, the probability of {show_value(card.favoured_class)} is "
            f"{show_percent(at_zero)}. Every {doubling} points double the odds."
        )
        notes.append(_on_cutoff(card))
    elif card.link == "exp":
        change = "double" if slope > 0 else "halve"
        notes.append(
            f"At a total of 0, the {_answer_name(card)} is {show_rounded(at_zero)}. Every {doubling} points "
            f"{change} it."
        )
    else:
        total = "the total" if slope == 1 else f"{show_amount(slope)} times the total"
        notes.append(f"The predicted {show_text(card.target.name)} is {show_value(at_zero)} plus {total}.")
    if card.points:
        notes.append(f"points() gives another scale: {summary(card)['points']}.")
    return notes


def total_table(card: Ensemble) -> list[list[str]]:
    """Two rows: some round totals, and their answers. There are none where the total is just added."""
    values = [term.values for term in terms(card)]
    low, high = sum(each.min() for each in values), sum(each.max() for each in values)
    if card.link == "identity" or card.offset or low == high:
        return []
    if card.classes:  # probabilities beyond about 1% and 99% all look alike
        ends = sorted((raw - card.bias[0]) / card.scale for raw in (-5, 5))
        low, high = (
            (max(low, ends[0]), min(high, ends[1])) if ends[0] < high and low < ends[1] else (low, high)
        )
    power = 10.0 ** math.floor(math.log10((high - low) / _MOST_TOTALS))
    step = next(power * each for each in (1, 2, 5, 10, 20) if power * each * _MOST_TOTALS > high - low)
    totals = [step * count for count in range(math.ceil(low / step), math.floor(high / step) + 1)]
    show = show_percent if card.classes else show_rounded
    return [["total", *map(show_amount, totals)], [_answer_name(card), *map(show, _answers(card, totals))]]


def _answer_name(card: Ensemble) -> str:
    if card.classes:
        return f"probability of {show_value(card.favoured_class)}"
    return f"{'rate of' if card.target.exposure else 'predicted'} {show_text(card.target.name)}"


def _answers(card: Ensemble, totals: list[float]) -> list[float]:
    found = lower(card).evaluate("probability" if card.classes else "prediction", np.array(totals)[:, None])
    return list((found[:, int(card.scale > 0)] if card.classes else found).tolist())


def _on_cutoff(card: Ensemble) -> str:
    assert card.cutoff is not None
    label, border = card.favoured_class, (card.cutoff.at - card.bias[0]) / card.scale
    if abs(border) > sum(np.abs(term.values).max() for term in terms(card)):
        return f"The answer is always {show_value(card.classes[(border < 0) == (card.scale > 0)])}."
    if any((term.values % 1).any() for term in terms(card)):
        return f"The answer is {show_value(label)} at totals above {show_amount(border)}."
    near = round(border) + np.arange(-1.0, 2.0)
    least = near[lower(card).evaluate("prediction", near[:, None]) == label][0]
    answer = f"The answer is {show_value(label)} from a total of {least:.0f}."
    if math.isclose(share := _answers(card, [border])[0], 0.5):
        return answer
    return f"{answer} The cut-off is a probability of {show_percent(share)}."
