"""What `verify` found."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from attrs import field, frozen

if TYPE_CHECKING:
    from treerules.analysis.rules import Rule

MOST_KEPT = 1000
_MOST_SHOWN = 5


@frozen
class Mismatch:
    """A row on which `engine` gave `actual` for an `output`, where the model gives `expected`.

    `source` is "probe" or "data". `rule` is a tree's rule for the row, and None for an ensemble. `position`
    is the row's number in a table in memory, counted from 0.
    """

    engine: str
    source: str
    row: Mapping[str, Any] = field(hash=False)
    expected: Any = field(hash=False)
    actual: Any = field(hash=False)
    rule: "Rule | None"
    position: int | None = None
    output: str = "prediction"

    def __str__(self) -> str:
        which = f"{self.source} row" if self.position is None else f"{self.source} row {self.position}"
        model, what = "tree" if self.rule else "model", f" as {self.output}" * (self.output != "prediction")
        lines = [
            f"{self.engine} gives {self.actual!r}{what}, the {model} gives {self.expected!r}",
            f"{which}: {dict(self.row)!r}",
            *([f"rule {self.rule}"] if self.rule else []),
        ]
        return "\n  ".join(lines)


@frozen(repr=False)
class Report:
    """`checked` counts each row once per engine, and `failed` those that differ. It is true only when `ok`.

    `mismatches` holds the first 1,000 that differ. `problems` are other reasons not to trust the code, such
    as another model's fingerprint.
    """

    engines: tuple[str, ...]
    checked: int
    failed: int
    mismatches: tuple[Mismatch, ...]
    problems: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        return self.checked > 0 and self.failed == 0 and not self.problems

    def __bool__(self) -> bool:
        return self.ok

    def __str__(self) -> str:
        more = [f"... and {self.failed - _MOST_SHOWN:,} more"] if self.failed > _MOST_SHOWN else []
        return "\n".join([self._summary(), *self.problems, *map(str, self.mismatches[:_MOST_SHOWN]), *more])

    def __repr__(self) -> str:
        return f"<Report {self._summary()}>"

    def _repr_html_(self) -> str:
        from treerules.words.markup import html_table

        rows = [
            (each.engine, each.output, repr(each.actual), repr(each.expected), repr(dict(each.row)))
            for each in self.mismatches
        ]
        return html_table(
            self._summary(),
            ("engine", "output", "gives", "the model gives", "row"),
            rows,
            self.failed,
            self.problems,
        )

    def _summary(self) -> str:
        rows = f"{self.checked:,} {'row' if self.checked == 1 else 'rows'}"
        found = (
            f"ok: {rows} checked, 0 differ" if self.ok else f"FAILED: {rows} checked, {self.failed:,} differ"
        )
        return f"{found} ({', '.join(self.engines)})" if self.engines else found
