"""A column in a database, and the family of types that its own belongs to."""

import re

from attrs import frozen

from treerules.model.schema import Content

_FAMILIES = {
    "boolean": r"bool(ean)?",
    "whole": r"u?(tiny|small|medium|big|huge)?int(eger|\d+)?|(un)?signed",
    "decimal": r"(decimal|(big)?numeric)\d*( ?\(.*\))?",
    "float32": r"real|float(4|32)?",
    "float64": r"double( precision)?|float(8|64)",
    "date": r"date(32)?",
    "timestamp": r"(timestamp|datetime).*",
    "enum": r"enum.*",
    "text": r"(text|citext|bpchar|name|(fixed)?string|n?(var)?char(acter)?)\b.*",
    "nothing": r'"?null"?|void|nothing',
}
_CONTENT: dict[str, Content] = {
    "boolean": "booleans",
    "nothing": "nothing",
    **dict.fromkeys(["whole", "decimal", "float32", "float64"], "numbers"),
    **dict.fromkeys(["date", "timestamp"], "dates"),
    **dict.fromkeys(["enum", "text"], "text"),
}


@frozen
class SqlColumn:
    name: str
    type: str  # as the engine spells it
    cast: str | None = None  # a pattern that gives a value this type, where one is known
    session_zone: str | None = None  # if SQL reads its moments in this time zone, and not in UTC

    @property
    def zone_problem(self) -> str | None:
        return self.session_zone and (
            f"Column {self.name!r} is a TIMESTAMP, which this session reads in the time zone "
            f"{self.session_zone}, while the model counts in UTC. Run SET time_zone = '+00:00' first."
        )

    @property
    def family(self) -> str | None:
        """A key of `_FAMILIES`, or None for a type that no tree can test."""
        name = self.type.lower()
        if name.endswith("]"):  # an array
            return None
        return next((key for key, names in _FAMILIES.items() if re.fullmatch(names, name, re.DOTALL)), None)

    @property
    def content(self) -> Content | None:
        return _CONTENT.get(self.family or "")

    @property
    def is_zoned(self) -> bool:
        return re.search("with time zone|_l?tz", self.type.lower()) is not None

    @property
    def is_padded(self) -> bool:
        return re.match(r"bpchar|char\(|character($|\()|fixedstring", self.type.lower()) is not None
