"""Each column's type, as expected or else as its cells show, and the SQL that converts them to it."""

import functools
from collections.abc import Iterator, Mapping, Sequence

from attrs import field, frozen
from toolz import partition_all

from treerules.data.columns import Spellings
from treerules.errors import Option, Part, TreeRulesError, warn
from treerules.files.options import Expected, ReadOptions
from treerules.files.raw import RawTable, tidied, tidy
from treerules.files.types.categories import as_levels, as_text, check_json_text
from treerules.files.types.dates import as_dates, in_stated_format
from treerules.files.types.forms import DATES, NUMBERS, Form
from treerules.files.types.mixtures import Unit, check_words_are_no_strays, has_numbers, unit_of, without_unit
from treerules.files.types.numbers import are_long_ids, as_numbers
from treerules.files.types.profile import Profile, profile_columns
from treerules.files.types.stored import as_stored, unsupported

_BLOCK_CELLS = 200_000
_BLOCK_COLUMNS = 500
_MOST_SCANS = 12  # in one query, where each holds memory of its own


@frozen(eq=False)
class Converter:
    """Judges a column only when asked, so one that is not needed may hold anything."""

    raw: RawTable
    positions: Mapping[str, int]
    options: ReadOptions
    expected: Mapping[str, Expected]
    categorical: frozenset[str]
    _profiles: dict[str, Profile] = field(factory=dict, init=False)
    _spellings: dict[str, Spellings] = field(factory=dict, init=False)
    _conversions: dict[str, str] = field(factory=dict, init=False)

    @functools.cached_property
    def blocks(self) -> list[tuple[str, ...]]:
        """The columns that share a query: many in a short table, where a query's fixed cost counts."""
        size = min(_BLOCK_COLUMNS, _BLOCK_CELLS // max(1, self.raw.n_rows)) or 1
        return list(partition_all(size, self.positions))

    @functools.cached_property
    def _block_of(self) -> dict[str, tuple[str, ...]]:
        return {name: block for block in self.blocks for name in block}

    @functools.cached_property
    def _na(self) -> str | None:
        listed = list(map(tidy, self.options.na))
        return self.raw.workspace.constant("na", listed, "VARCHAR[]") if listed else None

    def conversion(self, name: str) -> str:
        """SQL for the column's values. Raises if any cell does not fit their type."""
        if name not in self._conversions:
            self._conversions[name] = self._convert(name)
        return self._conversions[name]

    def profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profile([self._block_of[name]])
        return self._profiles[name]

    def profile_all(self) -> None:
        """Is quicker than asking for each column in turn."""
        for blocks in partition_all(_MOST_SCANS, self.blocks if self.raw.syntax != "parquet" else ()):
            with self.raw.workspace.showing_progress("Typing"):
                self._profile(blocks)

    def _profile(self, blocks: Sequence[Sequence[str]]) -> None:
        spelled = [{name: self._spelling(name) for name in block} for block in blocks]
        self._profiles.update(profile_columns(self.raw, spelled, self._na))

    def profiles(self) -> Iterator[Profile]:
        return map(self.profile, self.positions)

    def is_plain(self, name: str) -> bool:
        """Whether it holds numbers whose conversion can neither fail nor warn."""
        if self.raw.syntax == "parquet":
            return self.raw.stored_types[self.positions[name]] in ("DOUBLE", "FLOAT", "BIGINT", "INTEGER")
        if self.raw.syntax == "jsonl" or self.options.decimal == "," or self.options.date_format:
            return False
        is_number = name not in self.expected or self.expected[name].value_type == "number"
        return is_number and not self.is_stated_text(name) and self.profile(name).is_plain

    def with_plain_neighbours(self, name: str) -> list[str]:
        return list(filter(self.is_plain, self._block_of[name])) if self.is_plain(name) else [name]

    def spellings(self, name: str) -> Spellings:
        """The cells of a column of text that are not read as they are written."""
        if self.raw.syntax != "csv":
            return ()
        if name not in self._spellings:
            is_as_written = not (self.raw.has_bare_na or self._na) and self.profile(name).is_tidy
            query = f"""SELECT DISTINCT {self.raw.verbatim(self.positions[name])} AS written,
                {self.conversion(name)} AS meant FROM cells
                WHERE written IS DISTINCT FROM meant ORDER BY ALL"""
            self._spellings[name] = () if is_as_written else tuple(self.raw.workspace.run(query))
        return self._spellings[name]

    def is_stated_text(self, name: str) -> bool:
        return name in self.options.text or self.positions[name] in self.raw.stated_text

    def _convert(self, name: str) -> str:
        expected = self.expected.get(name)
        needs_text = expected.value_type == "text" if expected else self.is_stated_text(name)
        if self.raw.syntax == "parquet":
            return as_stored(
                self.raw, name, self.positions[name], needs_numbers=bool(expected) and not needs_text
            )
        is_json = self.raw.syntax == "jsonl"
        is_json_text = is_json and self._is_json_text(name)
        decimal = "." if is_json and not is_json_text else self.options.decimal
        if needs_text and (is_json or self.is_stated_text(name)):
            return self._verbatim(name)
        profile = self.profile(name)
        if expected:
            return self._as_expected(profile, expected, decimal)
        if name in self.categorical and profile.shapes != {Form.BOOLEAN} and profile.shapes - set(NUMBERS):
            return self._verbatim(name) if is_json_text else as_text(profile, self._spelling(name))
        if self._has_dates(profile):
            return as_dates(profile, self.options.date_format)
        if is_json_text:
            _warn_about_quoted_numbers(profile)
            check_json_text(profile, self._spelling(name))
            return self._verbatim(name)
        return self._as_found(profile, decimal)

    def _as_found(self, profile: Profile, decimal: str | None) -> str:
        if profile.shapes == {Form.BOOLEAN}:
            return f"{profile.value}::BOOLEAN"
        if not has_numbers(profile):
            if (unit := unit_of(profile)) and unit.is_quantity:
                return self._as_amounts(profile, unit, decimal)
        elif profile.shapes - set(NUMBERS):
            check_words_are_no_strays(profile)
        elif not are_long_ids(profile):
            return as_numbers(profile, decimal, self.profiles())
        return as_text(profile, self._spelling(profile.name))

    def _as_expected(self, profile: Profile, expected: Expected, decimal: str | None) -> str:
        if expected.value_type == "text":
            return as_levels(profile, self._spelling(profile.name), expected, self.positions[profile.name])
        if expected.value_type in ("date", "timestamp"):
            return as_dates(profile, self.options.date_format)
        if expected.value_type == "number" and (unit := unit_of(profile)):
            return self._as_amounts(profile, unit, decimal)
        # Booleans may be written as 0 and 1, and a tree may take them for those numbers.
        has_booleans = profile.count([Form.BOOLEAN]) > profile.count(NUMBERS)
        if stray := profile.first(profile.shapes - ({Form.BOOLEAN} if has_booleans else set(NUMBERS))):
            raise profile.error(
                stray,
                "where the model needs "
                f"{'true or false' if expected.value_type == 'boolean' else 'a number'}. ",
                *("Correct it, or read the file with ", Option("na", [stray.value]), " if it means missing."),
            )
        return f"{profile.value}::BOOLEAN" if has_booleans else as_numbers(profile, decimal, self.profiles())

    def _as_amounts(self, profile: Profile, unit: Unit, decimal: str | None) -> str:
        name = profile.name
        [bare] = profile_columns(self.raw, [{name: without_unit(profile.value)}], None).values()
        odd = bare.first(bare.shapes - set(NUMBERS))
        or_text: tuple[Part, ...] = (
            () if name in self.expected else (" For categories, read it with ", Option("text", [name]), ".")
        )
        if stray := unit.stray or (odd and profile.first_where(f"rowid = {odd.number}")):
            raise profile.error(
                stray,
                f"among numbers with the unit {unit.symbol!r}. Write them all one way, or read the file ",
                *("with ", Option("na", [stray.value]), " if it means missing.", *or_text),
            )
        numbers = as_numbers(bare, decimal, self.profiles())
        warn(
            f"{profile.describe(profile.example(profile.shapes))}. Its numbers are read as written, without "
            f"the unit {unit.symbol!r}, and exports need them so too.",
            *or_text,
        )
        return numbers

    def _spelling(self, name: str) -> str:
        """R's bare NA is missing, unless the model was trained with it as a category."""
        expected = self.expected.get(name)
        is_category = (
            expected and self.raw.has_bare_na and not expected.had_missing and "NA" in expected.levels
        )
        return (self.raw.verbatim if is_category else self.raw.spelling)(self.positions[name])

    def _verbatim(self, name: str) -> str:
        cell = self.raw.verbatim(self.positions[name])
        return (
            f"CASE WHEN list_contains({self._na}, {tidied(cell)}) THEN NULL ELSE {cell} END"
            if self._na
            else cell
        )

    def _has_dates(self, profile: Profile) -> bool:
        dates = profile.count(DATES)
        if self.options.date_format is not None:
            stated = in_stated_format(profile, self.options.date_format)
            dates = max(dates, self.raw.count(f"{stated} IS NOT NULL"))
        return 2 * dates > profile.count(profile.shapes)

    def _is_json_text(self, name: str) -> bool:
        """Whether every value is in quotes. Raises if one is absent or nested."""
        found = dict(
            self.raw.workspace.run(
                f"SELECT json_type(c{self.positions[name]}), min(rowid) FROM cells GROUP BY 1"
            )
        )
        if None in found:
            raise TreeRulesError(
                f"{self.raw.place(found[None]).capitalize()} of {self.raw.name} has no key {name!r}. If the "
                "value is missing, give null."
            )
        if found.keys() & {"OBJECT", "ARRAY"}:
            raise unsupported(self.raw, name, "nested JSON")
        return found.keys() <= {"VARCHAR", "NULL"}


def _warn_about_quoted_numbers(profile: Profile) -> None:
    if profile.shapes <= set(NUMBERS) and has_numbers(profile) and Form.LONG not in profile.found:
        warn(
            f"{profile.describe(profile.example(NUMBERS))}, a number in quotes, so the column is text. "
            "Remove the quotes or, if these are categories, read it with ",
            Option("text", [profile.name]),
            ".",
        )
