"""Where a model came from."""

from typing import Any

import attrs
from attrs import field, frozen
from attrs.converters import optional

from treerules.errors import check_whole
from treerules.model.scalars import as_finite, as_name
from treerules.model.schema import UNNAMED


def _as_count(value: Any) -> int:
    check_whole("rows", value, 0)
    return int(value)


def _text() -> Any:
    return field(default=None, converter=optional(as_name))


@frozen(kw_only=True, repr=False)
class Origin:
    """None is unknown, or unused. There is no clock time, so the same fit gives the same file."""

    learner: str | None = _text()  # with its options, as in "Cart(max_depth=3)"
    library: str | None = _text()  # of an imported model
    version: str | None = _text()
    rows: int | None = field(default=None, converter=optional(_as_count))
    weights: str | None = _text()
    exposure: str | None = _text()
    out_of_bag_score: float | None = field(default=None, converter=optional(as_finite))
    agreement: float | None = field(default=None, converter=optional(as_finite))  # on held-out rows
    notes: str | None = _text()

    def __repr__(self) -> str:
        return f"Origin({', '.join(f'{name}={value!r}' for name, value in known_facts(self).items())})"

    def __str__(self) -> str:
        library = " ".join(filter(None, (self.library, self.version)))
        phrases = [
            " from ".join(filter(None, (self.learner, library))),
            self.rows is not None and f"fitted on {self.rows:,} row{'s' * (self.rows != 1)}",
            self.weights == UNNAMED and "with weights",
            self.weights not in (None, UNNAMED) and f"weighted by {self.weights!r}",
            self.exposure == UNNAMED and "with exposure",
            self.exposure not in (None, UNNAMED) and f"with exposure {self.exposure!r}",
            self.out_of_bag_score is not None and f"out-of-bag score {self.out_of_bag_score:.3f}",
            self.agreement is not None and f"agreement with its teacher {self.agreement:.3f}",
        ]
        facts = ", ".join(phrase for phrase in phrases if phrase)
        return ". ".join(filter(None, (facts, self.notes))) or "unknown"


def known_facts(origin: Origin) -> dict[str, Any]:
    return attrs.asdict(origin, filter=lambda _, value: value is not None)


UNKNOWN = Origin()
