"""What `compare` gives, and how it is written out."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from attrs import field, frozen

from treerules.analysis.comparison.segments import Segment
from treerules.data.tables import Columns
from treerules.model.ensemble import Model
from treerules.model.fingerprint import fingerprint
from treerules.model.scalars import Label
from treerules.words.branches import describe_all
from treerules.words.markup import html_table, markdown_code, markdown_table
from treerules.words.numbers import counted, show_percent, show_rounded, show_share, show_value

_MOST_PRINTED = 20


@frozen
class _Section:
    """A table in words. Its first column may hold users' text, and the others hold figures."""

    title: str
    names: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def notes(self) -> list[str]:
        return [f"and {len(self.rows) - _MOST_PRINTED} more"] * (len(self.rows) > _MOST_PRINTED)

    def as_text(self) -> str:
        """The words come last, because a rule has no fixed width."""
        rows = [self.names, *self.rows[:_MOST_PRINTED]]
        widths = [max(map(len, column)) for column in zip(*rows)][1:]
        lines = ("  ".join([*map(str.rjust, figures, widths), words]) for words, *figures in rows)
        return "\n  ".join([f"{self.title}:", *lines, *self.notes])

    def as_html(self) -> str:
        rows = self.rows[:_MOST_PRINTED]
        return html_table(self.title, self.names, rows, len(rows), self.notes)

    def as_markdown(self) -> str:
        names = list(map(markdown_code, self.names))  # which may name a class
        rows = ([markdown_code(words), *figures] for words, *figures in self.rows[:_MOST_PRINTED])
        return "\n\n".join([f"{self.title}:", markdown_table(names, rows), *self.notes])


@frozen(repr=False)
class Comparison:
    """How model `b` differs from model `a` on a table of `n_rows`, of which so many `changed` their answer.

    `totals` is a table with a row for each direction of change, and `unchanged` has the same columns for the
    other rows. `scores` has a row for each class's probability, or one for the prediction. `segments` say
    where the changes are. Rates and shifts are those of the class `label`.
    """

    _models: tuple[Model, Model]
    n_rows: int
    changed: int
    label: Label | None
    totals: Columns = field(hash=False)
    unchanged: Columns = field(hash=False)
    scores: Columns = field(hash=False)
    segments: tuple[Segment, ...]

    @property
    def share(self) -> float:
        """The share of the rows whose answer changes."""
        return self.changed / self.n_rows

    def __bool__(self) -> bool:
        return self.changed > 0

    def _heading(self) -> str:
        if not self:
            return f"The models agree on all {counted(self.n_rows, 'row')}"
        return (
            f"The models differ on {self.changed} of {counted(self.n_rows, 'row')} ({show_share(self.share)})"
        )

    def _sections(self) -> Iterator[_Section]:
        if self:
            yield self._answers()
        if any(self.scores["largest"]):
            yield self._scores()
        if self.segments:
            yield self._segments()

    def _answers(self) -> _Section:
        rows = [*_records(self.totals), *_records(self.unchanged)]
        shown: dict[str, tuple[str, Callable[[Any], str]]] = {
            "support": ("rows", str),
            "share": ("share", show_share),
        }
        if any(row.get("known", row["support"]) < row["support"] for row in rows):
            shown["known"] = ("with outcome", str)
        if self.label is not None:
            shown["rate"] = (f"really {show_value(self.label)}", show_percent)
        else:
            shown |= {"a_right": ("a right", show_percent), "b_right": ("b right", show_percent)}
        shown |= {"mean_a": ("mean of a", show_rounded), "mean_b": ("mean of b", show_rounded)}
        shown |= {"mean_outcome": ("real mean", show_rounded)}
        figures = [(key, *how) for key, how in shown.items() if key in self.totals]
        cells = [
            [row["change"], *("-" if row[key] is None else show(row[key]) for key, _, show in figures)]
            for row in rows
        ]
        return _Section("Answers", ["from a to b", *(name for _, name, _ in figures)], cells)

    def _scores(self) -> _Section:
        cells = [
            [
                "prediction" if label is None else f"probability of {show_value(label)}",
                *map(show_rounded, rest),
            ]
            for label, *rest in zip(*self.scores.values())
            if self.label in (None, label)
        ]
        return _Section("Scores", ["score", "mean of a", "mean of b", "mean distance", "largest"], cells)

    def _segments(self) -> _Section:
        has_shifts = self.segments[0].shift is not None
        cells = [
            [
                f"{each.change} where {each.where}" if each.conditions else f"{each.change} anywhere",
                *(str(each.support), str(each.changed), show_share(each.rate)),
                *([] if each.shift is None else ["+" * (each.shift > 0) + show_rounded(each.shift)]),
            ]
            for each in self.segments
        ]
        held = sum(each.changed for each in self.segments)
        return _Section(
            f"Segments, with {held} of the {counted(self.changed, 'changed row')}",
            ["commonest change", "rows", "changed", "rate", *["shift"] * has_shifts],
            cells,
        )

    def __str__(self) -> str:
        return "\n\n".join([f"{self._heading()}.", *map(_Section.as_text, self._sections())])

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return "".join([html_table(self._heading(), (), (), 0), *map(_Section.as_html, self._sections())])

    def to_markdown(self) -> str:
        """The printed report, with both fingerprints, for a pull request."""
        old, new = map(fingerprint, self._models)
        heading = f"**{self._heading()}.** From `{old}` to `{new}`."
        return "\n\n".join([heading, *map(_Section.as_markdown, self._sections())]) + "\n"

    def to_json(self) -> str:
        """Both fingerprints and every figure. One that is infinite is null."""
        segments = {
            "conditions": [describe_all(each.conditions) for each in self.segments],
            **{
                name: [getattr(each, name) for each in self.segments]
                for name in ("change", "support", "changed", "shift")
            },
        }
        tables = {
            "totals": self.totals,
            "unchanged": self.unchanged,
            "scores": self.scores,
            "segments": segments,
        }
        document = {
            "fingerprints": list(map(fingerprint, self._models)),
            "rows": self.n_rows,
            "changed": self.changed,
            "share": self.share,
            "label": self.label,
            **{name: _records(table) for name, table in tables.items()},
        }
        return json.dumps(document, ensure_ascii=False, allow_nan=False, indent=1) + "\n"


def _records(table: Columns) -> list[dict[str, Any]]:
    """A dict for each row, with None for a figure that is not finite."""
    return [
        {
            name: None if isinstance(cell, float) and not math.isfinite(cell) else cell
            for name, cell in zip(table, row)
        }
        for row in zip(*table.values())
    ]
