from collections.abc import Mapping
from datetime import date, datetime, timedelta
from math import exp, floor, inf, isnan, log, nan
from typing import Any

# ----------------------------------------------------------------------


def _add(sums: Any, first: int, leaf: Any) -> None:
    for position, value in enumerate(leaf, first):
        sums[position] += value


def _exp(z: float) -> float:
    try:
        return exp(z)
    except OverflowError:
        return inf


def _softmax(scores: tuple[float, ...]) -> tuple[float, ...]:
    top = max(scores)
    powers = [exp(score - top) for score in scores]
    total = sum(powers)
    return tuple(power / total for power in powers)


def _nonzero(value: float) -> float:
    """Zero counts as missing, and so does whatever LightGBM takes for zero."""
    return nan if abs(value) <= 1.0000000180025095e-35 else value


def _outside(value: float, low: float, high: float) -> float:
    return nan if low <= value <= high else value


def _required(offset: float) -> float:
    if isnan(offset):
        raise ValueError("The offset is missing, so the row has no score.")
    return offset


def _ratio(a: float, b: float) -> float:
    return a / b if b else a * inf


def _least(a: float, b: float) -> float:
    return a if a < b or isnan(a) else b


def _greatest(a: float, b: float) -> float:
    return a if a > b or isnan(a) else b


def _logit(share: float, least: float) -> float:
    return log(max(share, least) / max(1 - share, least))


def _interpolate(x: float, knots: tuple[float, ...]) -> float:
    """Along straight lines between the knots x0, y0, x1, y1, ..."""
    x = max(x, knots[0])
    for at in range(0, len(knots) - 2, 2):
        x0, y0, x1, y1 = knots[at : at + 4]
        if x < x1:
            return (y1 - y0) / (x1 - x0) * (x - x0) + y0
    return knots[-1]


def _leaf(nodes: list[Any], sets: list[int], x: list[float], at: int) -> int:
    """Walks down from a node. A negative way leads to the leaf ~way."""
    while at >= 0:
        slot, members, threshold, yes, no, missing = nodes[at]
        value = x[slot]
        if isnan(value):
            at = missing
        elif members < 0:
            at = yes if value <= threshold else no
        else:
            word, bit = divmod(int(value), 16)
            at = yes if sets[members + word] >> bit & 1 else no
    return ~at


def _shapley(
    nodes: list[Any], sets: list[int], x: list[float], paths: list[Any], legs: list[Any], points: list[float]
) -> list[float]:
    """Each slot's Shapley value, as in TreeSHAP. A leg is all that a leaf's path asks of one slot.
    A share z of the training rows pass it, and o is 1 if this row does. With f(t) = z (1 - t) + o t,
    the leg gets value * (o - z) * the integral from 0 to 1 of the product of the other legs' f(t).
    """
    tested = list(zip(legs[1::3], (_leaf(nodes, sets, x, root) for root in legs[::3]), legs[2::3]))
    parts, at = [0.0] * len(x), 0
    while at < len(paths):
        value, count, first = paths[at : at + 3]
        path = [tested[leg] for leg in paths[at + 3 : at + 3 + count]]
        for point in range(2 * first, 2 * first + count, 2):
            t, product = points[point], value * points[point + 1]
            for _, o, z in path:
                product *= z * (1 - t) + o * t
            for slot, o, z in path if product else ():
                parts[slot] += product * (o - z) / (z * (1 - t) + o * t)
        at += 3 + count
    return parts


def _spread(amounts: list[float], links: list[Any], count: int) -> list[float]:
    """Adds amounts into totals. A link is an amount's position, a total's position and a factor."""
    totals = [0.0] * count
    for amount, total, factor in zip(links[::3], links[1::3], links[2::3]):
        if factor:
            totals[total] += amounts[amount] * factor
    return totals


def _largest(pushes: list[float], grain: float, top: int) -> list[int]:
    """The positions of the largest pushes above 0. They count in whole grains, so rounding breaks no tie."""
    grains = [floor(min(max(push / grain + 0.5, 0), 1e308)) for push in pushes]
    return sorted((at for at, each in enumerate(grains) if each), key=lambda at: -grains[at])[:top]


def _codes(levels: list[Any]) -> dict[Any, int]:
    return {level: code for code, level in enumerate(levels)}


def _code(value: Any, codes: Mapping[Any, int]) -> float:
    """A category's position. All unseen ones come after the last."""
    return nan if _is_missing(value) else codes.get(value, len(codes))


def _flag(value: bool | None) -> float:
    return nan if value is None else float(value)


def _day(moment: date | None) -> float:
    """Days since 1970."""
    return nan if moment is None else moment.toordinal() - date(1970, 1, 1).toordinal()


def _time_of_day(moment: datetime | None) -> float:
    """Microseconds since midnight."""
    if moment is None:
        return nan
    return (moment - datetime.fromordinal(moment.toordinal())) // timedelta(microseconds=1)


def _is_missing(value: Any) -> bool:
    """None, pandas' NA, or NaN and NaT, which alone differ from themselves."""
    same = value
    return value is None or type(value).__name__ == "NAType" or value != same


def _value(row: Mapping[str, Any], name: str) -> Any:
    if name not in row:
        raise KeyError(f"The row has no {name!r}. If the value is missing, give None.")
    value = row[name]
    return None if _is_missing(value) else value


def _refusal(name: str, wanted: str, value: Any) -> ValueError:
    return ValueError(f"{name!r} must be {wanted}, not {value!r}.")


def _number(row: Mapping[str, Any], name: str) -> float:
    """The value as a float64. A missing one is NaN, which fails every comparison."""
    value = row.get(name, "")
    if type(value) is float:
        return value
    if type(value) is int:
        return value + 0.0
    if value is None:
        return nan
    if not isinstance(value, float):
        value = _value(row, name)
    if isinstance(value, (str, bytes)):
        raise _refusal(name, "a number", value)
    return nan if value is None else float(value)


def _boolean(row: Mapping[str, Any], name: str) -> bool | None:
    value = row.get(name, "")
    if value is None or type(value) is bool:
        return value
    value = _number(row, name)
    if value in (0, 1):
        return value == 1
    if _is_missing(value):
        return None
    raise _refusal(name, "a boolean", value)


def _text(row: Mapping[str, Any], name: str) -> str | None:
    value = row.get(name)
    if type(value) is str:
        return value
    value = _value(row, name)
    if value is None or isinstance(value, str):
        return value
    raise _refusal(name, "text", value)


def _timestamp(row: Mapping[str, Any], name: str) -> datetime | None:
    """The value to the microsecond, and in UTC if it has a time zone."""
    value = row.get(name)
    if type(value) is datetime and value.tzinfo is None:
        return value
    value = _value(row, name)
    if type(value).__name__ == "datetime64":
        value = value.astype("datetime64[us]").item()
    if isinstance(value, datetime):
        offset = value.utcoffset() or timedelta(0)
        return datetime.combine(value.date(), value.time()) - offset
    if isinstance(value, date):
        return datetime.fromordinal(value.toordinal())
    if value is None:
        return None
    raise _refusal(name, "a date or a datetime", value)


def _date(row: Mapping[str, Any], name: str) -> date | None:
    value = row.get(name)
    if type(value) is date:
        return value
    moment = _timestamp(row, name)
    return None if moment is None else moment.date()
