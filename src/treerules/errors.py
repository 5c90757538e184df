"""What users see when their input is at fault."""

import difflib
import inspect
import math
import numbers
import warnings
from collections.abc import Callable, Collection, Iterable
from typing import Any

from attrs import frozen


@frozen
class RowNumber:
    """A row in a message, counted from 0. The command names its line in the file instead."""

    number: int

    def __str__(self) -> str:
        return f"row {self.number}"


@frozen
class Option:
    """An option in a message: `ignore=`, `ignore=['id']` or a `bare` name. The command names its flag."""

    name: str
    value: object = None
    bare: bool = False

    def __str__(self) -> str:
        return self.name if self.bare else f"{self.name}={'' if self.value is None else repr(self.value)}"


Part = str | RowNumber | Option


class _Message(Exception):
    """Text in parts, so that its rows and options can be reworded without touching the user's own text."""

    def __init__(self, *parts: Part) -> None:
        super().__init__("".join(map(str, parts)))
        self._parts = parts

    @property
    def row(self) -> int | None:
        """The first row that the message names."""
        return next((int(part.number) for part in self._parts if isinstance(part, RowNumber)), None)

    @property
    def option(self) -> str | None:
        """The first option that the message names."""
        return next((part.name for part in self._parts if isinstance(part, Option)), None)


class TreeRulesError(_Message, ValueError):
    """Bad input. The message names the cause and the cure."""


class TreeRulesWarning(_Message, UserWarning):
    """Input that works but is probably not what was meant."""


def parts_of(message: BaseException, reword: Callable[[Part], Part] = lambda part: part) -> list[Part]:
    return list(map(reword, message._parts if isinstance(message, _Message) else [str(message)]))


def warn(*parts: Part) -> None:
    """Warns at the user's own line: the first on the stack that is outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _PASSED_OVER:
        frame, level = frame.f_back, level + 1
    warnings.warn(TreeRulesWarning(*parts), stacklevel=level)


_PASSED_OVER = ("treerules", "toolz", "contextlib", "functools")


def listing(values: Iterable[object], limit: int = 10) -> str:
    """The first few values, for a message."""
    shown = [repr(value) for value in values]
    more = f" and {len(shown) - limit} more" if len(shown) > limit else ""
    return ", ".join(shown[:limit]) + more


def suggestion(name: object, known: Collection[str]) -> str:
    """A sentence that points from a wrong name to the right one."""
    folded = {candidate.casefold(): candidate for candidate in known}
    nearest = difflib.get_close_matches(str(name).casefold(), folded, n=1)
    if nearest:
        return f"Did you mean {folded[nearest[0]]!r}?"
    return f"Choose from {listing(known, 20)}." if known else "There are none to choose from."


def _subject(option: str) -> Part:
    """The checks take an option's name, or a phrase such as "The kind of 'x'"."""
    return Option(option, bare=True) if option.isidentifier() else option


def check_choice(option: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise TreeRulesError(_subject(option), f" cannot be {value!r}. Choose from {listing(choices, 20)}.")


def check_whole(option: str, value: Any, least: int, aside: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Integral) or int(value) < least:
        raise TreeRulesError(
            _subject(option), f"{aside} must be a whole number of at least {least}, not {value!r}."
        )


def check_amount(option: str, value: Any, aside: str = "") -> None:
    if isinstance(value, bool) or not isinstance(value, numbers.Real) or not 0 <= float(value) < math.inf:
        raise TreeRulesError(
            _subject(option), f"{aside} must be a finite number of at least 0, not {value!r}."
        )
