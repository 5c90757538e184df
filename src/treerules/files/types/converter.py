"""Each column's type, from a tree's feature or else from its cells, as the SQL that converts it."""

import re
from collections.abc import Iterator, Mapping

from attrs import field, frozen

from treerules.errors import TreeRulesError, warn
from treerules.files.options import ReadOptions
from treerules.files.raw import RawTable, tidy
from treerules.files.types.categories import as_levels, as_text, warn_about_look_alikes, warn_about_respelling
from treerules.files.types.dates import as_dates, in_stated_format
from treerules.files.types.numbers import as_numbers
from treerules.files.types.shapes import DATES, NUMBERS, Profile, Shape, matches
from treerules.model.schema import Feature

_AMOUNT = r"[-+]?\d[\d.,]*"
_WITH_UNIT = rf"-?\p{{Sc}} ?{_AMOUNT}|{_AMOUNT}[ \xa0]?[\p{{L}}\p{{Sc}}%°][^\d]{{0,7}}"
_MEASURED = r"\p{Sc}|%|\d[.,]\d"
_MOST_CATEGORIES_WITH_A_UNIT = 10  # such as "36 months" and "60 months"

_STORED_TYPES = {
    "BOOLEAN|VARCHAR|DATE|DOUBLE": "{}",
    'U?(TINYINT|SMALLINT|INTEGER)|BIGINT|"NULL"': "{}::BIGINT",
    "FLOAT|UBIGINT|U?HUGEINT": "{}::DOUBLE",
    r"DECIMAL\(.*\)": "{}::VARCHAR::DOUBLE",  # a direct cast may miss the nearest float64
    r"TIMESTAMP[\w ]*": "{}::TIMESTAMP",
    r"UUID|ENUM\(.*\)": "{}::VARCHAR",
}


@frozen(eq=False)
class Converter:
    """Looks at a column only when asked, so one that is not needed may hold anything."""

    raw: RawTable
    positions: Mapping[str, int]
    options: ReadOptions
    features: Mapping[str, Feature]
    _profiles: dict[str, Profile] = field(factory=dict, init=False)
    _conversions: dict[str, str] = field(factory=dict, init=False)

    def conversion(self, name: str) -> str:
        """SQL for the column's values. Raises if any cell does not fit their type."""
        if name not in self._conversions:
            convert = self._stored if self.raw.format == "parquet" else self._spelled
            self._conversions[name] = convert(name)
        return self._conversions[name]

    def profiles(self) -> Iterator[Profile]:
        return map(self._profile, self.positions)

    def _stored(self, name: str) -> str:
        column = f"c{self.positions[name]}"
        [(_, sql_type, *_)] = self.raw.workspace.run(f"DESCRIBE SELECT {column} FROM cells")
        for pattern, conversion in _STORED_TYPES.items():
            if re.fullmatch(pattern, sql_type):
                return conversion.format(column)
        raise self._unsupported(name, sql_type)

    def _unsupported(self, name: str, what: str) -> TreeRulesError:
        return TreeRulesError(
            f"Column {name!r} of {self.raw.name} holds {what}, which is not supported. Convert it to "
            f"numbers, text, booleans or dates, or leave it out with ignore={[name]}."
        )

    def _spelled(self, name: str) -> str:
        is_json_text = self.raw.format == "jsonl" and self._is_json_text(name)
        decimal = "." if self.raw.format == "jsonl" and not is_json_text else self.options.decimal
        if name in self.features:
            return self._as_feature(self.features[name], decimal)
        if name in self.options.text:
            return self._verbatim(name)
        profile = self._profile(name)
        if self._has_dates(profile):
            return as_dates(profile, self.options.date_format)
        if is_json_text:
            _warn_about_quoted_numbers(profile)
            return self._verbatim(name)
        if profile.shapes == {Shape.BOOLEAN}:
            return f"{profile.value}::BOOLEAN"
        if not _has_numbers(profile):
            _check_has_no_unit(profile)
            return self._compared(name, as_text(profile, self.raw.spelling(self.positions[name])))
        if stray := profile.first(profile.shapes - set(NUMBERS)):
            raise profile.error(
                stray,
                f"among numbers. Correct it, or read the file with na={[stray.value]} if it means missing, "
                f"or with text={[name]} for categories.",
            )
        return as_numbers(profile, decimal, self.profiles())

    def _as_feature(self, feature: Feature, decimal: str | None) -> str:
        if is_text(feature):
            return self._as_levels(feature)
        profile = self._profile(feature.name)
        if feature.kind in ("date", "timestamp"):
            return as_dates(profile, self.options.date_format)
        # Booleans may be written as 0 and 1, and a tree may take them for those numbers.
        has_booleans = profile.count([Shape.BOOLEAN]) > profile.count(NUMBERS)
        if stray := profile.first(profile.shapes - ({Shape.BOOLEAN} if has_booleans else set(NUMBERS))):
            wants_booleans = bool(feature.levels) and type(feature.levels[0]) is bool
            raise profile.error(
                stray,
                f"where the tree needs {'true or false' if wants_booleans else 'a number'}. Correct it, or "
                f"read the file with na={[stray.value]} if it means missing.",
            )
        if has_booleans:
            return f"{profile.value}::BOOLEAN"
        return as_numbers(profile, decimal, self.profiles())

    def _as_levels(self, feature: Feature) -> str:
        name = feature.name
        if name in self.options.text or self.raw.format == "jsonl":
            return self._verbatim(name)
        levels = as_levels(feature, self.raw, self.positions[name], self._text(name))
        warn_about_respelling(feature, self.raw, self.positions[name], levels)
        return self._compared(name, levels)

    def _compared(self, name: str, text: str) -> str:
        warn_about_look_alikes(self.raw, name, text, self.features.get(name))
        return text

    def _text(self, name: str) -> str:
        return self._unless_na(name, self.raw.tidied(self.positions[name]))

    def _verbatim(self, name: str) -> str:
        return self._unless_na(name, self.raw.spelling(self.positions[name]))

    def _unless_na(self, name: str, text: str) -> str:
        if not self.options.na:
            return text
        na = self.raw.workspace.constant("na", list(map(tidy, self.options.na)), "VARCHAR[]")
        is_na = f"list_contains({na}, {self.raw.tidied(self.positions[name])})"
        return f"CASE WHEN {is_na} THEN NULL ELSE {text} END"

    def _profile(self, name: str) -> Profile:
        if name not in self._profiles:
            self._profiles[name] = Profile.of(self.raw, name, self._text(name))
        return self._profiles[name]

    def _has_dates(self, profile: Profile) -> bool:
        dates = profile.count(DATES)
        if self.options.date_format is not None:
            stated = in_stated_format(profile, self.options.date_format)
            dates = max(dates, self.raw.count(f"{stated} IS NOT NULL"))
        return 2 * dates > profile.count(profile.shapes)

    def _is_json_text(self, name: str) -> bool:
        """Whether every value is in quotes. Raises if one is absent or nested."""
        column = f"c{self.positions[name]}"
        if absent := self.raw.first(f"{column} IS NULL", "NULL"):
            raise TreeRulesError(
                f"{self.raw.place(absent[0]).capitalize()} of {self.raw.name} has no key {name!r}. If "
                "the value is missing, give null."
            )
        kinds = {
            kind for (kind,) in self.raw.workspace.run(f"SELECT DISTINCT json_type({column}) FROM cells")
        }
        if kinds & {"OBJECT", "ARRAY"}:
            raise self._unsupported(name, "nested JSON")
        return kinds <= {"VARCHAR", "NULL"}


def is_text(feature: Feature) -> bool:
    return feature.has_levels and all(isinstance(level, str) for level in feature.levels)


def _has_numbers(profile: Profile) -> bool:
    """Whether the column is meant as numbers, even if some of its cells are not."""
    numbers = profile.shapes & set(NUMBERS)
    if not numbers or (Shape.CODE in numbers and not numbers & {Shape.POINT, Shape.COMMA}):
        return False
    if profile.count(numbers) >= profile.count(profile.shapes - numbers):
        return True
    # A word such as "unknown" may fill most of a column of numbers.
    [(distinct_numbers, distinct_values)] = profile.raw.workspace.run(
        f"""SELECT count(*) FILTER ({matches("value", NUMBERS)}), count(value)
        FROM (SELECT DISTINCT {profile.value} AS value FROM cells)"""
    )
    return bool(2 * distinct_numbers > distinct_values)


def _warn_about_quoted_numbers(profile: Profile) -> None:
    first = profile.first(NUMBERS)
    if first and profile.shapes <= set(NUMBERS) and _has_numbers(profile):
        warn(
            f"{profile.describe(first)}, a number in quotes, so the column is text. Remove the quotes or, if "
            f"these are categories, read it with text={[profile.name]}."
        )


def _check_has_no_unit(profile: Profile) -> None:
    """Amounts such as "$12" or "3.5 kg" would otherwise become a category each."""
    first = profile.first([Shape.WORD])
    if first is None or not any(map(str.isdigit, first.value)):
        return
    [(amounts, distinct, units, is_measured)] = profile.raw.workspace.run(
        f"""SELECT count(*), count(DISTINCT value),
        count(DISTINCT regexp_replace(value, '[-+0-9., ]', '', 'g')),
        bool_or(regexp_matches(value, '{_MEASURED}'))
        FROM (SELECT {profile.value} AS value FROM cells) WHERE regexp_full_match(value, '{_WITH_UNIT}')"""
    )
    is_quantity = is_measured or distinct > _MOST_CATEGORIES_WITH_A_UNIT
    if units == 1 and is_quantity and 2 * amounts > profile.count(profile.shapes):
        raise profile.error(
            first,
            f"a number with a unit. Remove the unit from the cells, or read it with text={[profile.name]} "
            "for categories.",
        )
