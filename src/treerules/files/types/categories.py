"""The spelling of categories. Exports compare text exactly, so a change to it is reported."""

from collections.abc import Sequence

from treerules.errors import Option, warn
from treerules.files.options import Expected
from treerules.files.raw import PADDING, tidy
from treerules.files.types.forms import Form
from treerules.files.types.profile import Example, Profile
from treerules.model.scalars import MISSING_MARKERS, folded


def as_text(profile: Profile, spelling: str) -> str:
    """SQL for a column of text: as spelled if it only has regular padding at the end, and else tidied."""
    raw, tidied = profile.raw, profile.text
    _warn_about_look_alikes(profile, ())
    untidy = None if profile.is_tidy else raw.first(f"{spelling} <> {tidied}", spelling)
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
            f"{profile.describe(example)}, which is read {change}. If the spellings are different "
            "categories, read it with ",
            Option("text", [profile.name]),
            ".",
        )
    return tidied


def as_levels(profile: Profile, spelling: str, expected: Expected, position: int) -> str:
    """SQL for a column of text, in the spelling of the known levels wherever that differs only by tidying.

    A marker such as NA is missing, unless it may be one of the levels.
    """
    raw, text, levels = profile.raw, profile.text, expected.levels
    if untidy := [level for level in levels if level != tidy(level)]:
        known, constant = set(levels), raw.workspace.constant
        lone = [level for level in untidy if tidy(level) not in known]
        exact = constant(f"exact{position}", untidy, "VARCHAR[]")
        respelled = constant(f"levels{position}", lone, "VARCHAR[]")
        keys = constant(f"keys{position}", list(map(tidy, lone)), "VARCHAR[]")
        text = f"""CASE WHEN list_contains({exact}, {spelling}) THEN {spelling}
            ELSE coalesce({respelled}[list_position({keys}, {text})], {text}) END"""
    # An export that meets the file's own cells would answer otherwise. A space after a comma is layout.
    if text != spelling and (found := raw.first(f"{spelling} NOT IN ({text}, ' ' || {text})", spelling)):
        warn(
            f"{profile.describe(Example(*found))}, which is read tidied. Exports compare text exactly: to "
            "keep the spelling, read it with ",
            Option("text", [profile.name]),
            ".",
        )
    if "" in levels and (found := raw.first(f"{text} IS NULL")):
        warn(
            f"Column {profile.name!r} is empty in {raw.where(found[0])}, which is read as missing, not as "
            "the tree's category ''. To tell them apart, use Parquet or JSON Lines."
        )
    _warn_about_look_alikes(profile, levels)
    markers = sorted(set(MISSING_MARKERS) - {tidy(level).lower() for level in levels})
    if Form.MARKER not in profile.found or expected.takes_markers:
        return text
    listed = raw.workspace.constant(f"markers{position}", markers, "VARCHAR[]")
    return f"CASE WHEN NOT list_contains({listed}, lower({profile.text})) THEN {text} END"


def check_json_text(profile: Profile, spelling: str) -> None:
    """It is never tidied, so spellings that tidying would merge are look-alikes too."""
    _warn_about_look_alikes(profile, ())
    is_twin = f"{spelling} <> {profile.text} AND {profile.text} IN (SELECT {spelling} FROM cells)"
    if not profile.is_tidy and (twin := profile.raw.first(is_twin, spelling)):
        _warn_about_look_alike(profile, Example(*twin), tidy(twin[1]))


def _warn_about_look_alikes(profile: Profile, levels: Sequence[str]) -> None:
    """Such as "Dream", "DREAM" and "Dream.", which stay different categories."""
    known = set(map(tidy, levels))
    new = [word for word in profile.words if len(word.value) > 1 and word.value not in known]
    if codes := [folded(level) for level in known if level.isdigit() and folded(level) not in known]:
        listed = profile.raw.workspace.constant("codes", codes, "VARCHAR[]")  # a spreadsheet drops their 0s
        new += filter(None, [profile.first_where(f"list_contains({listed}, {profile.text})")])
    usual = {folded(level): level for level in sorted(known)} if new else {}
    for word in new:
        if (other := usual.setdefault(folded(word.value), word.value)) != word.value:
            _warn_about_look_alike(profile, word, other)
            return


def _warn_about_look_alike(profile: Profile, word: Example, other: str) -> None:
    warn(
        f"{profile.describe(word)}, a different category from {other!r}. Spell them alike or, if they "
        "differ, read it with ",
        Option("text", [profile.name]),
        ".",
    )
