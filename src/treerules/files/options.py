"""What a user can say about a file."""

import io
from collections.abc import Iterable

from attrs import field, frozen

from treerules.errors import TreeRulesError, check_choice, check_whole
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
            raise TreeRulesError(f"separator must be one character, such as ';', not {self.separator!r}.")
        if self.decimal is not None:
            check_choice("decimal", self.decimal, (".", ","))
        if self.skip is not None:
            check_whole("skip", self.skip, 0)
        if self.date_format is not None and not (
            isinstance(self.date_format, str) and "%" in self.date_format
        ):
            raise TreeRulesError(
                f"date_format must be a pattern such as '%d/%m/%Y', not {self.date_format!r}."
            )
