"""The spelling of categories. Exports compare text exactly, so a change to it is reported."""

import unicodedata

from treerules.errors import warn
from treerules.files.raw import PADDING, RawTable, tidy
from treerules.files.types.shapes import Example, Profile
from treerules.model.schema import Feature

_MOST_LEVELS_TO_COMPARE = 1000


def as_text(profile: Profile, spelling: str) -> str:
    """SQL for a column of text: as spelled if it only has regular padding at the end, and else tidied."""
    raw, tidied = profile.raw, profile.text
    untidy = raw.first(f"{spelling} <> {tidied}", spelling)
    if untidy is None:
        return tidied
    [(follows_a_space, is_padded_regularly)] = raw.workspace.run(
        f"""SELECT bool_and(spelling = ' ' || tidied),
        bool_and(rtrim(spelling) = tidied) AND count(DISTINCT spelling) = count(DISTINCT tidied)
        FROM (SELECT {spelling} AS spelling, {tidied} AS tidied FROM cells) WHERE tidied IS NOT NULL"""
    )
    if is_padded_regularly:
        return f"CASE WHEN {tidied} IS NOT NULL THEN {spelling} END"
    if not follows_a_space:
        example = Example(*untidy)
        change = "without padding" if example.value != example.value.strip(PADDING) else "with accents joined"
        warn(
            f"{profile.describe(example)}, which is read {change}. Exports compare text exactly: to keep the "
            f"spelling, read it with text={[profile.name]}."
        )
    return tidied


def as_levels(feature: Feature, raw: RawTable, position: int, tidied: str) -> str:
    """SQL for a column of text, in the tree's own spelling wherever that differs only by tidying."""
    untidy = [level for level in map(str, feature.levels) if level != tidy(level)]
    if not untidy:
        return tidied
    spelling, constant = raw.spelling(position), raw.workspace.constant
    lone = [level for level in untidy if tidy(level) not in feature.levels]
    exact = constant(f"exact{position}", untidy, "VARCHAR[]")
    levels = constant(f"levels{position}", lone, "VARCHAR[]")
    keys = constant(f"keys{position}", list(map(tidy, lone)), "VARCHAR[]")
    return f"""CASE WHEN list_contains({exact}, {spelling}) THEN {spelling}
        ELSE coalesce({levels}[list_position({keys}, {tidied})], {tidied}) END"""


def warn_about_respelling(feature: Feature, raw: RawTable, position: int, levels: str) -> None:
    """An export that meets the file's own cells would answer otherwise. A space after a comma is layout."""
    spelling, name = raw.spelling(position), feature.name
    if found := raw.first(f"{spelling} NOT IN ({levels}, ' ' || {levels})", spelling):
        warn(
            f"Column {name!r} has {found[1]!r} in {raw.place(found[0])} of {raw.name}, which is read "
            f"tidied. Exports compare text exactly: to keep the spelling, read it with text={[name]}."
        )
    if "" in feature.levels and raw.format == "csv" and (found := raw.first(f"{levels} IS NULL", "NULL")):
        warn(
            f"Column {name!r} is empty in {raw.place(found[0])} of {raw.name}, which is read as missing, "
            "not as the tree's category ''. To tell them apart, use Parquet or JSON Lines."
        )


def warn_about_look_alikes(raw: RawTable, name: str, text: str, feature: Feature | None) -> None:
    """Such as "Dream", "DREAM" and "Dream.", which stay different categories."""
    found = raw.workspace.run(
        f"""SELECT {text} AS text, min(rowid) FROM cells GROUP BY text HAVING length(text) > 1
        ORDER BY count(*) DESC, text LIMIT {_MOST_LEVELS_TO_COMPARE}"""
    )
    known = set(map(str, feature.levels)) if feature else set()
    usual = {_folded(level): level for level in sorted(known)}
    for level, number in found:
        other = usual.setdefault(_folded(level), level)
        if other != level and level not in known:
            warn(
                f"Column {name!r} has {level!r} in {raw.place(number)} of {raw.name}, a different "
                f"category from {other!r}. Spell them alike or, if they differ, read it with text={[name]}."
            )
            return


def _folded(text: str) -> str:
    visible = "".join(filter(str.isprintable, unicodedata.normalize("NFKC", text)))
    return visible.casefold().rstrip(". ")
