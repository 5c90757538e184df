"""Each column's type, from a tree's feature or else from its cells, as the SQL that converts it."""

import re
from collections.abc import Iterator, Mapping

from attrs import field, frozen

from treerules.errors import TreeRulesError
from treerules.files.categories import as_levels, as_text, warn_about_look_alikes, warn_about_respelling
from treerules.files.cells import Cells, tidy, warn
from treerules.files.dates import as_dates, in_stated_format
from treerules.files.numbers import as_numbers
from treerules.files.options import ReadOptions
from treerules.files.shapes import DATES, NUMBERS, Shape, Survey, matches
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
class Typist:
    """Looks at a column only when asked, so one that is not needed may hold anything."""

    cells: Cells
    positions: Mapping[str, int]
    options: ReadOptions
    features: Mapping[str, Feature]
    _surveys: dict[str, Survey] = field(factory=dict, init=False)
    _conversions: dict[str, str] = field(factory=dict, init=False)

    def conversion(self, name: str) -> str:
        """SQL for the column's values. Raises if any cell does not fit their type."""
        if name not in self._conversions:
            convert = self._stored if self.cells.format == "parquet" else self._spelled
            self._conversions[name] = convert(name)
        return self._conversions[name]

    def surveys(self) -> Iterator[Survey]:
        return map(self._survey, self.positions)

    def _stored(self, name: str) -> str:
        column = f"c{self.positions[name]}"
        [(_, sql_type, *_)] = self.cells.workspace.run(f"DESCRIBE SELECT {column} FROM cells")
        for pattern, conversion in _STORED_TYPES.items():
            if re.fullmatch(pattern, sql_type):
                return conversion.format(column)
        raise self._unsupported(name, sql_type)

    def _unsupported(self, name: str, what: str) -> TreeRulesError:
        return TreeRulesError(
            f"Column {name!r} of {self.cells.name} holds {what}, which is not supported. Convert it to "
            f"numbers, text, booleans or dates, or leave it out with ignore={[name]}."
        )

    def _spelled(self, name: str) -> str:
        is_json_text = self.cells.format == "jsonl" and self._is_json_text(name)
        decimal = "." if self.cells.format == "jsonl" and not is_json_text else self.options.decimal
        if name in self.features:
            return self._as_feature(self.features[name], decimal)
        if name in self.options.text:
            return self._verbatim(name)
        survey = self._survey(name)
        if self._has_dates(survey):
            return as_dates(survey, self.options.date_format)
        if is_json_text:
            _warn_about_quoted_numbers(survey)
            return self._verbatim(name)
        if survey.shapes == {Shape.BOOLEAN}:
            return f"{survey.value}::BOOLEAN"
        if not _has_numbers(survey):
            _check_has_no_unit(survey)
            return self._compared(name, as_text(survey, self.cells.spelling(self.positions[name])))
        if stray := survey.first(survey.shapes - set(NUMBERS)):
            raise survey.error(
                stray,
                f"among numbers. Correct it, or read the file with na={[stray.value]} if it means missing, "
                f"or with text={[name]} for categories.",
            )
        return as_numbers(survey, decimal, self.surveys())

    def _as_feature(self, feature: Feature, decimal: str | None) -> str:
        if is_text(feature):
            return self._as_levels(feature)
        survey = self._survey(feature.name)
        if feature.kind in ("date", "timestamp"):
            return as_dates(survey, self.options.date_format)
        # Booleans may be written as 0 and 1, and a tree may take them for those numbers.
        has_booleans = survey.count([Shape.BOOLEAN]) > survey.count(NUMBERS)
        if stray := survey.first(survey.shapes - ({Shape.BOOLEAN} if has_booleans else set(NUMBERS))):
            wants_booleans = bool(feature.levels) and type(feature.levels[0]) is bool
            raise survey.error(
                stray,
                f"where the tree needs {'true or false' if wants_booleans else 'a number'}. Correct it, or "
                f"read the file with na={[stray.value]} if it means missing.",
            )
        if has_booleans:
            return f"{survey.value}::BOOLEAN"
        return as_numbers(survey, decimal, self.surveys())

    def _as_levels(self, feature: Feature) -> str:
        name = feature.name
        if name in self.options.text or self.cells.format == "jsonl":
            return self._verbatim(name)
        levels = as_levels(feature, self.cells, self.positions[name], self._text(name))
        warn_about_respelling(feature, self.cells, self.positions[name], levels)
        return self._compared(name, levels)

    def _compared(self, name: str, text: str) -> str:
        warn_about_look_alikes(self.cells, name, text, self.features.get(name))
        return text

    def _text(self, name: str) -> str:
        return self._unless_na(name, self.cells.tidied(self.positions[name]))

    def _verbatim(self, name: str) -> str:
        return self._unless_na(name, self.cells.spelling(self.positions[name]))

    def _unless_na(self, name: str, text: str) -> str:
        if not self.options.na:
            return text
        na = self.cells.workspace.constant("na", list(map(tidy, self.options.na)), "VARCHAR[]")
        is_na = f"list_contains({na}, {self.cells.tidied(self.positions[name])})"
        return f"CASE WHEN {is_na} THEN NULL ELSE {text} END"

    def _survey(self, name: str) -> Survey:
        if name not in self._surveys:
            self._surveys[name] = Survey.of(self.cells, name, self._text(name))
        return self._surveys[name]

    def _has_dates(self, survey: Survey) -> bool:
        dates = survey.count(DATES)
        if self.options.date_format is not None:
            stated = in_stated_format(survey, self.options.date_format)
            dates = max(dates, self.cells.count(f"{stated} IS NOT NULL"))
        return 2 * dates > survey.count(survey.shapes)

    def _is_json_text(self, name: str) -> bool:
        """Whether every value is in quotes. Raises if one is absent or nested."""
        column = f"c{self.positions[name]}"
        if absent := self.cells.first(f"{column} IS NULL", "NULL"):
            raise TreeRulesError(
                f"{self.cells.place(absent[0]).capitalize()} of {self.cells.name} has no key {name!r}. If "
                "the value is missing, give null."
            )
        kinds = {
            kind for (kind,) in self.cells.workspace.run(f"SELECT DISTINCT json_type({column}) FROM cells")
        }
        if kinds & {"OBJECT", "ARRAY"}:
            raise self._unsupported(name, "nested JSON")
        return kinds <= {"VARCHAR", "NULL"}


def is_text(feature: Feature) -> bool:
    return feature.has_levels and all(isinstance(level, str) for level in feature.levels)


def _has_numbers(survey: Survey) -> bool:
    """Whether the column is meant as numbers, even if some of its cells are not."""
    numbers = survey.shapes & set(NUMBERS)
    if not numbers or (Shape.CODE in numbers and not numbers & {Shape.POINT, Shape.COMMA}):
        return False
    if survey.count(numbers) >= survey.count(survey.shapes - numbers):
        return True
    # A word such as "unknown" may fill most of a column of numbers.
    [(distinct_numbers, distinct_values)] = survey.cells.workspace.run(
        f"""SELECT count(*) FILTER ({matches("value", NUMBERS)}), count(value)
        FROM (SELECT DISTINCT {survey.value} AS value FROM cells)"""
    )
    return bool(2 * distinct_numbers > distinct_values)


def _warn_about_quoted_numbers(survey: Survey) -> None:
    first = survey.first(NUMBERS)
    if first and survey.shapes <= set(NUMBERS) and _has_numbers(survey):
        warn(
            f"{survey.describe(first)}, a number in quotes, so the column is text. Remove the quotes or, if "
            f"these are categories, read it with text={[survey.name]}."
        )


def _check_has_no_unit(survey: Survey) -> None:
    """Amounts such as "$12" or "3.5 kg" would otherwise become a category each."""
    first = survey.first([Shape.WORD])
    if first is None or not any(map(str.isdigit, first.value)):
        return
    [(amounts, distinct, units, is_measured)] = survey.cells.workspace.run(
        f"""SELECT count(*), count(DISTINCT value),
        count(DISTINCT regexp_replace(value, '[-+0-9., ]', '', 'g')),
        bool_or(regexp_matches(value, '{_MEASURED}'))
        FROM (SELECT {survey.value} AS value FROM cells) WHERE regexp_full_match(value, '{_WITH_UNIT}')"""
    )
    is_quantity = is_measured or distinct > _MOST_CATEGORIES_WITH_A_UNIT
    if units == 1 and is_quantity and 2 * amounts > survey.count(survey.shapes):
        raise survey.error(
            first,
            f"a number with a unit. Remove the unit from the cells, or read it with text={[survey.name]} "
            "for categories.",
        )
