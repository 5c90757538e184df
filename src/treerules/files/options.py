"""What a user can say about a file, and what a model needs of its columns."""

import io
from collections.abc import Iterable
from typing import Literal

from attrs import field, frozen

from treerules.errors import Option, TreeRulesError, check_choice, check_whole
from treerules.model.scalars import as_name, as_tuple


def _as_texts(given: str | Iterable[str] | None) -> tuple[str, ...]:
    if given is None:
        return ()
    texts = (given,) if isinstance(given, str) else as_tuple(given, "na and text")
    return tuple(as_name(str(text)) for text in texts)


@frozen(kw_only=True)
class ReadOptions:
    """The options of `read`. None leaves a choice to the file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    na: tuple[str, ...] = field(default=(), converter=_as_texts)
    skip: int | None = None
    date_format: str | None = None
    text: tuple[str, ...] = field(default=(), converter=_as_texts)
    header: bool = True
    header_lines: int | None = None
    sheet: str | int | None = None

    def __attrs_post_init__(self) -> None:
        try:
            io.TextIOWrapper(io.BytesIO(), self.encoding or "utf-8")
        except (LookupError, TypeError, ValueError):
            raise TreeRulesError(
                f"There is no encoding {self.encoding!r}. Name one of Python's, such as 'cp1252' or 'gbk'."
            ) from None
        if self.separator is not None and (
            not isinstance(self.separator, str) or len(self.separator) != 1 or self.separator in '"\r\n\0'
        ):
            raise TreeRulesError(
                Option("separator", bare=True),
                f" must be one character, such as ';', not {self.separator!r}.",
            )
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.skip is not None:
            check_whole("skip", self.skip, 0)
        if self.header_lines is not None:
            check_whole("header_lines", self.header_lines, 1)
        if self.date_format is not None and not (
            isinstance(self.date_format, str) and "%" in self.date_format
        ):
            raise TreeRulesError(
                Option("date_format", bare=True),
                f" must be a pattern such as '%d/%m/%Y', not {self.date_format!r}.",
            )
        if not isinstance(self.header, bool):
            raise TreeRulesError(
                f"header must be True or False, not {self.header!r}. For lines above it, give ",
                Option("skip"),
                ".",
            )
        if self.sheet is not None and not isinstance(self.sheet, str):
            check_whole("sheet", self.sheet, 0)


@frozen
class Expected:
    """How a column must be read, whatever its cells look like."""

    value_type: Literal["number", "text", "boolean", "date", "timestamp"]
    levels: tuple[str, ...] = ()  # the known spellings of text
    position: int | None = None  # in a file with no header that holds just the features
    had_missing: bool = False
    takes_markers: bool = False  # whether NA and its kin may be categories that `levels` leaves out
